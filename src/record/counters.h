/* A list of events, open for counting on every target. Where the kernel refuses, the proc PMU stands in. */
#pragma once

#include "precip/event.h"
#include "record/counts.h"
#include "record/targets.h"

struct counter_plan {
    struct precip_event_list *events;  /* opening may change its specs, and adds proc's own to the default ones */
    size_t first_default, end_default; /* the positions of those that the user did not name */
    bool per_cpu, per_thread;
    bool unscaled;  /* leave partial counts as they are */
    bool delayed;   /* nothing counts before counters_enable, not even the command */
    bool denied;    /* set once perf_event_open has been found denied */
    bool lacks_pmu; /* set once the machine has been found to have no hardware counters */
};

struct counters;

/** An event that this machine lacks is no error, but a row that says so. Notes go to `counts`. */
PRECIP_MUST_USE struct precip_error *counters_open(struct counter_plan *plan, struct targets *targets,
                                                   struct counts *counts, struct counters **counters);
void counters_free(struct counters *counters);
PRECIP_DEFINE_AUTO(counters)

/** Starts those that the command's exec does not start. */
PRECIP_MUST_USE struct precip_error *counters_enable(struct counters *counters);

/** Whether some count is lost if its task ends long after the last counters_read. */
bool counters_need_polling(const struct counters *counters);

PRECIP_MUST_USE struct precip_error *counters_read(struct counters *counters);

/** Adds what has been read since the last call to the means of the rows, which it creates if there are none. */
void counters_report(struct counters *counters, struct counts *counts);
