/* Measures the correction on this machine: profiles loops whose slow instruction is known. */
#pragma once

#include "record/options.h"

struct trial_row {
    const char *name;
    uint64_t samples;
    double raw_percent, corrected_percent; /* of the loop's samples that name the slow instruction */
    bool raw_on_top, corrected_on_top;     /* no other instruction has more */
};

struct trial {
    char *event, *cpu;
    PRECIP_VEC(struct trial_row) rows;
};

/** Takes about five seconds, in a child process. Samples the first of `options->events`, or the default event. */
PRECIP_MUST_USE struct precip_error *trial_run(const struct record_options *options, struct trial *trial);
void trial_fini(struct trial *trial);
