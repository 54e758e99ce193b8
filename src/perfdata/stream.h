/* Cuts the data of one file into records, in file order, and inflates those that are compressed. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/order.h"

/** Bytes on their way to becoming records, in a block of the queue. */
struct window {
    uint8_t *block;
    size_t at, filled;
    bool astray; /* `at` is in damaged data, not at a record */
};

struct stream {
    const struct input_file *file;
    struct order *blocks;
    bool swapped;
    bool inflates; /* otherwise compressed records are yielded as they are */

    uint64_t read_bytes; /* of the file's data */
    struct window plain;
    struct inflater *inflater;
    struct perf_event_header *realigned;

    /* Of the last record: */
    void *block;                 /* that holds it; NULL if it is valid only until the next */
    struct file_section payload; /* the bytes after it that its size leaves out */

    /* At the end: */
    bool ends_in_record;
    uint64_t skipped_bytes; /* that were no records */
    const char *damage;     /* why it ended early, or NULL */
};

/** The next record, aligned and with a native header; NULL at the end. */
struct perf_event_header *stream_next(struct stream *stream);

/** What follows a record's header, in the file's byte order. */
struct precip_cursor stream_body(const struct stream *stream, const struct perf_event_header *record);

/** Plain samples that follow each other in one block. They are most of a file, so they go without a call each. */
struct sample_run {
    void *block;
    const uint8_t *at;
    size_t left;
};

/** Where the stream stands, for sample_run_next. Its end is told to stream_skip_run before the stream is used again. */
struct sample_run stream_sample_run(struct stream *stream);
void stream_skip_run(struct stream *stream, struct sample_run run);

/** NULL where the next record is anything but a whole sample. */
static inline const struct perf_event_header *sample_run_next(struct sample_run *run)
{
    const struct perf_event_header *header = (const void *)run->at;
    if (run->left < sizeof(*header) || header->type != PERF_RECORD_SAMPLE || !header->size || header->size % WORD ||
        header->size > run->left)
        return NULL;
    run->at += header->size;
    run->left -= header->size;
    return header;
}

void stream_fini(struct stream *stream);
