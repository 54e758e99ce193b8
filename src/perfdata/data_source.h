/* PERF_SAMPLE_DATA_SRC: building it from what other hardware reports, and putting it into perf's words. */
#pragma once

#include "perfdata/record.h"

#define DATA_SOURCE_NO_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))
#define DATA_SOURCE_NONE                                                                                               \
    (PERF_MEM_S(OP, NA) | DATA_SOURCE_NO_LEVEL | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA))

/** `level` is a PERF_MEM_LVLNUM_*. */
static inline uint64_t data_source_hit(uint64_t level)
{
    return PERF_MEM_S(LVL, HIT) | level << PERF_MEM_LVLNUM_SHIFT;
}

static inline uint64_t data_source_miss(uint64_t level)
{
    return PERF_MEM_S(LVL, MISS) | level << PERF_MEM_LVLNUM_SHIFT;
}
