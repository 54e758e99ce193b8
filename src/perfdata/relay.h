/*
 * Hands a scanner's records on in batches. For a large recording a second thread fills them, so that reading, inflating
 * and ordering overlap with the work done on the records. The records and their order are the same either way.
 */
#pragma once

#include "perfdata/gist.h"
#include "perfdata/scanner.h"

enum { BATCH_RECORDS = 4096 };

struct batch {
    size_t count; /* 0 at the end */
    const struct perf_event_header *records[BATCH_RECORDS];
    struct gist *gists;        /* one for each record; NULL unless they were asked for */
    struct reader_stats stats; /* the scanner's, once it had yielded these */
    block_list blocks;         /* that were finished with these, and must not be reused before them */
};

struct relay;

/** The arguments outlive it, but for `stats`, which it copies. */
struct relay *relay_new(const struct input *input, const struct container *container, const struct reader_stats *stats);
void relay_free(struct relay *relay);

/** Before the first batch. */
void relay_want_gists(struct relay *relay, struct flag_watch watch);

/** Valid until the next call. None follows an empty batch. */
const struct batch *relay_next(struct relay *relay);

/** See scanner_deferred_frames. The sample is one of the latest batch. */
struct precip_bytes relay_deferred_frames(struct relay *relay, int32_t tid, uint64_t cookie);
