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

enum data_source_part {
    DATA_SOURCE_OPERATION,
    DATA_SOURCE_LEVEL,
    DATA_SOURCE_SNOOP,
    DATA_SOURCE_TLB,
    DATA_SOURCE_LOCK,
    DATA_SOURCE_BLOCK,
    DATA_SOURCE_PARTS,
};

enum { DATA_SOURCE_TEXT_MAX = 256 };

/** One part of a data source, as in "L2 hit". Returns `buffer`. */
const char *data_source_text(uint64_t source, enum data_source_part part, char buffer[DATA_SOURCE_TEXT_MAX]);
