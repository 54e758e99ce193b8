/* The whole of `stat` but for its output: chooses the events, runs the command, and counts. */
#pragma once

#include "record/counts.h"
#include "record/targets.h"

struct precip_event_list;

struct counting_options {
    struct target_options targets;
    unsigned detail; /* 1 to 3 add cache events */
    bool no_events;  /* only time the command */
    bool per_cpu, per_thread, unscaled;
    uint64_t runs; /* 0 for until a signal */
    uint64_t delay_ms, timeout_ms;
    uint64_t interval_ms, max_intervals;
    /** Gets each interval's counts in turn, and returns false to end the measurement. */
    bool (*on_interval)(void *context, const struct counts *counts);
    void *context;
};

/**
 * Counts `events`, to which it adds the default ones if there are none. `argv` may be empty. `counts` starts zeroed,
 * and ends with the means of the runs, or with the last interval. `status` is the command's, or its first failure.
 */
PRECIP_MUST_USE struct precip_error *counting_run(const struct counting_options *options,
                                                  struct precip_event_list *events, char *const *argv,
                                                  struct counts *counts, int *status);
