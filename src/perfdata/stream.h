/* Cuts the data of one file into records, in file order, and inflates those that are compressed. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/order.h"

/** Bytes on their way to becoming records, in a block of the queue. */
struct window {
    uint8_t *block;
    size_t at, filled;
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
    const char *damage;
};

/** The next record, aligned and with a native header; NULL at the end. */
struct perf_event_header *stream_next(struct stream *stream);

/** What follows a record's header, in the file's byte order. */
struct precip_cursor stream_body(const struct stream *stream, const struct perf_event_header *record);

void stream_fini(struct stream *stream);
