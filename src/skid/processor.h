/* How processors differ in where an interrupt lands. */
#pragma once

#include "perfdata/recording.h"

struct processor {
    const char *cpu_id; /* how perf's cpu id starts */
    /* After a slow instruction some samples land further on: at most these parts of its peak, this far. */
    float near_spill, far_spill;
    unsigned spill_reach;
    float store_spill;  /* the same for each instruction in the burst after a store that misses */
    bool retires_fused; /* no interrupt can come between a compare and its branch */
    /* A mispredicted branch's samples land after the first instruction of an arm, even one that could be slow. */
    bool refill_measured;
};

/** Never NULL: a processor that is not listed gets cautious values. */
const struct processor *processor_of(const struct recording *recording);
