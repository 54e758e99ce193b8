/* The counter values that a sample carries with PERF_SAMPLE_READ. */
#pragma once

#include "perfdata/record.h"

/** Where the values lie for a read_format, in words. */
struct counts_layout {
    size_t first;  /* the first value */
    size_t stride; /* from one value to the next */
    size_t id;     /* from a value to its id; 0 if there is none */
};

static inline struct counts_layout counts_layout_of(uint64_t read_format)
{
    size_t times = !!(read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t id = !!(read_format & PERF_FORMAT_ID), lost = !!(read_format & PERF_FORMAT_LOST);
    if (read_format & PERF_FORMAT_GROUP)
        return (struct counts_layout){1 + times, 1 + id + lost, id};
    return (struct counts_layout){0, 1 + times + id + lost, id ? 1 + times : 0};
}

/** Steps over the values. */
static inline struct precip_bytes counts_take(struct precip_cursor *cursor, uint64_t read_format)
{
    struct counts_layout layout = counts_layout_of(read_format);
    struct precip_cursor start = *cursor, peek = *cursor;
    uint64_t count = read_format & PERF_FORMAT_GROUP ? precip_cursor_u64(&peek) : 1;
    precip_cursor_take(cursor, layout.first, sizeof(uint64_t));
    precip_cursor_take(cursor, count, layout.stride * sizeof(uint64_t));
    return (struct precip_bytes){start.at, start.left - cursor->left};
}
