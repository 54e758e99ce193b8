/* The tables of one thread in the Firefox Profiler's processed format. */
#pragma once

#include "view/export/export.h"

/** Positions in the profile's list of categories. */
enum firefox_category { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_COUNT };

struct firefox_sample {
    uint64_t time_ns; /* from the start of the profile */
    uint64_t period;
    place_id place;
    stack_id callers;
};

typedef PRECIP_VEC(struct firefox_sample) firefox_samples;

/** Writes the members that hold tables, each after a comma. Weights count samples of `mean_period`. */
void firefox_write_tables(FILE *out, struct names *names, const firefox_samples *samples, bool inlines,
                          double mean_period);
