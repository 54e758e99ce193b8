/* One event's samples by function and instruction, both as blamed and as recorded. Listings are made from it. */
#pragma once

#include "profile/table.h"
#include "profile/weight.h"

/** The samples that were recorded at one address and are blamed on another, or on the same. */
struct move {
    place_id blamed, raw;
    struct weight weight;
    uint64_t estimated_samples; /* for which several paths fitted */
    double confidence;          /* the mean, from 0 to 1 */
};

/** A symbol that has samples, blamed or recorded. Code without a symbol counts as a function of one instruction. */
struct hot_function {
    function_id id; /* local functions of one name share it */
    const char *name;
    struct binary *binary; /* NULL outside all mappings */
    bool has_symbol;
    uint64_t start, end;
    struct weight blamed, recorded;
    PRECIP_VEC(struct move) moves; /* those with either end in it */
};

struct heat {
    struct profile *profile;
    uint32_t event;
    struct weight total;                       /* of the whole event, filtered or not */
    PRECIP_VEC(struct hot_function) functions; /* heaviest first */
};

/** `filter` may be NULL. */
struct heat *heat_build(struct profile *profile, uint32_t event, const struct hit_filter *filter);
void heat_free(struct heat *heat);
PRECIP_DEFINE_AUTO(heat)

/** NULL if the function that holds this code has no samples. */
const struct hot_function *heat_function_at(const struct heat *heat, struct code code);

/** The function that holds this code, without any samples. It owns nothing. */
struct hot_function heat_cold_function(struct profile *profile, struct code code);

bool hot_function_holds(const struct hot_function *function, struct code code);

/** For a function without a symbol that has samples: its heaviest call, or the heaviest code that it was inlined as. */
bool heat_find_site(const struct heat *heat, function_id function, struct code *site);

/** The sampled functions that are clones of one of `names`, or have it inlined, as a list; or NULL. The caller frees.
 */
char *heat_hosts_of(const struct heat *heat, const char *names);
