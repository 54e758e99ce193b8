/* Which hits a view counts. */
#pragma once

#include "profile/profile.h"

/** Lists are comma-separated; NULL or a zeroed filter lets all through. */
struct hit_filter {
    const char *comms, *dsos, *symbols;
    const char *symbol_part; /* what a function's name must hold */
    bool named_only;
    bool one_thread;
    int32_t tid;
};

bool hit_filter_accepts(const struct hit_filter *filter, struct profile *profile, const struct hit *hit);

/* Its two halves. */
bool hit_filter_accepts_thread(const struct hit_filter *filter, struct profile *profile, thread_id thread);
bool hit_filter_accepts_function(const struct hit_filter *filter, struct profile *profile, function_id function);

bool name_list_holds(const char *list, const char *name);

/** The length of a function's name without what a compiler adds to a clone's, as in `sort.isra.0`. */
size_t function_name_stem(const char *name);

/** Fails, with the nearest name, if one of the filter's lists matches nothing that the profile has. */
PRECIP_MUST_USE struct precip_error *hit_filter_check(const struct hit_filter *filter, struct profile *profile);
