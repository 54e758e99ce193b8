/* Reads perf.data in any of its forms, as one stream of records in time order. Knows no symbols. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/gist.h"

struct reader;

struct event_counts {
    uint64_t samples, exact_samples; /* its SAMPLE records, and those with EXACT_IP */
    uint64_t derived_samples;        /* from another event's group reads, or from AUX data */
};

/** What has been met since the last rewind. */
struct reader_stats {
    uint64_t bytes_read, bytes_total;
    uint64_t unknown_records, unknown_features, damaged_records;
    bool unfinished;           /* the writer has not closed the file */
    const char *damage;        /* why part of the file could not be read, or NULL */
    const char *skipped_trace; /* the name of a hardware trace that was passed over, or NULL */
    uint64_t records_by_type[RECORD_USER_END_KNOWN];
    struct event_counts *events; /* one for each event */
};

/** `path` is a file, a `--threads` folder, or "-". The events are known once it returns. */
PRECIP_MUST_USE struct precip_error *reader_open(const char *path, struct reader **reader);
/** The same for an open file or pipe, which stays the caller's. `name` is for messages. */
PRECIP_MUST_USE struct precip_error *reader_open_fd(int fd, const char *name, struct reader **reader);
void reader_free(struct reader *reader);
PRECIP_DEFINE_AUTO(reader)

const struct recording *reader_recording(const struct reader *reader);
const struct reader_stats *reader_stats(const struct reader *reader);

/**
 * The next kernel-type record, valid until the next call; NULL at the end, or where damage stops the reading. A
 * sample that reads its group arrives as one sample for each member, and AUX data as the samples decoded from it.
 */
const struct record *reader_next(struct reader *reader);

/** Before the first record of a pass, for a caller that will skip most samples after a look at their gists. */
void reader_want_gists(struct reader *reader, struct flag_watch watch);

struct gists {
    const struct gist *items;
    size_t len;
};

/** Of up to `most` records that come next; often none. Valid until they have been read or skipped. */
struct gists reader_gists(const struct reader *reader, size_t most);
/** One of those whose gist was read, whole, and valid until the next call; and a hint that it will be asked for. */
const struct record *reader_peek(struct reader *reader, size_t distance);
void reader_prefetch(const struct reader *reader, size_t distance);
/** Passes over so many of them, which the statistics of their events then lack. */
void reader_skip_gists(struct reader *reader, size_t count);

/** Reads the rest, for the sake of the statistics. */
void reader_skip_to_end(struct reader *reader);

/** Whether all records have been yielded. */
bool reader_has_ended(const struct reader *reader);

/** Whether `path` names a file that is being read, under any name. */
bool reader_reads_file(const struct reader *reader, const char *path);

/** Starts again, and yields the same records even if the file has grown. Works on pipes too. */
void reader_rewind(struct reader *reader);

/** A guess at the ip of the sample `distance` records on, for prefetching. Any number if there is none. */
uint64_t reader_guess_ip(const struct reader *reader, size_t distance);
