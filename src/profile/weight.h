#pragma once

#include <stdint.h>

/** Percentages come from the period, and sampling error from the count of samples. */
struct weight {
    uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->period += more.period;
}
