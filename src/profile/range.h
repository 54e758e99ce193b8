/* Which samples the user asked for: by time, process, thread and CPU. */
#pragma once

#include "profile/profile.h"

struct interval {
    uint64_t first, last;
};

/** Empty lets everything through. */
typedef PRECIP_VEC(struct interval) interval_list;

struct sample_range {
    interval_list times, pids, tids, cpus;
    bool limited;
};

/** Times in percent read the recording once, and rewind it. `reader` is NULL for a live profile. */
PRECIP_MUST_USE struct precip_error *sample_range_parse(struct sample_range *range,
                                                        const struct profile_options *options, struct reader *reader);
void sample_range_fini(struct sample_range *range);

bool sample_range_holds(const struct sample_range *range, const struct record *record);
