/* What counts in place of the kernel's events where those are refused, and the notes that tell the user. */
#pragma once

#include "record/counters.h"

bool stand_in_is_proc(const struct precip_event_spec *spec);

/** Gives every kernel event to proc, which will refuse most. `denial` is from access_perf_denial. */
PRECIP_MUST_USE struct precip_error *stand_ins_for_denial(struct counter_plan *plan, const struct targets *targets,
                                                          const char *denial, struct counts *counts);

/** For after the events were opened. Says if only user mode is counted, and returns true if it has changed a spec. */
bool stand_ins_for_user_mode(struct counter_plan *plan, const struct targets *targets, struct counts *counts);

/** Says why a row is not supported: once for all the events of a PMU that the machine lacks. */
void stand_ins_note_missing(struct counter_plan *plan, struct counts *counts, const struct count_row *row,
                            const struct precip_error *error);
