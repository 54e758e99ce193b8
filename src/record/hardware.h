/* What the machine offers for sampling, and which of it to prefer. */
#pragma once

#include "record/options.h"

/** What sysfs says. Whether this user may have any of it shows only when it is opened. */
struct hardware {
    unsigned max_precise;  /* Intel's PEBS level; 0 without it */
    unsigned branch_depth; /* entries of the last branch record */
    unsigned spe_count;    /* Arm's PMUs arm_spe_0 and up */
    bool has_ibs;          /* AMD's ibs_op */
    bool ibs_filters;      /* it can leave out the kernel, so ordinary users can have it */
};

/** Reads $SYSFS_PATH, or /sys. */
struct hardware hardware_probe(void);

typedef PRECIP_VEC(char *) event_choices;

/** The events to try when the user names none, most precise first. */
event_choices hardware_default_events(const struct hardware *hardware, const struct record_options *options,
                                      bool takes_aux);
void event_choices_fini(event_choices *choices);

/** A phrase for the kind of sampling that one of those events gives, as it was opened. */
const char *hardware_describe(const struct hardware *hardware, const struct precip_event_spec *spec);

bool spec_writes_aux(const struct precip_event_spec *spec);

/** False for a CPU that its PMU does not serve. Every spec allows PRECIP_ANY_CPU. */
bool spec_allows_cpu(const struct precip_event_spec *spec, int cpu);
