/* The stacks of one event merged from the root, by function: what folded stacks and flame graphs show. */
#pragma once

#include "profile/table.h"

struct flame_node {
    const char *name;     /* a command at depth 0, and a function below; not yet safe to show */
    function_id function; /* below depth 0 */
    uint32_t depth;
    bool inlined;
    uint64_t self_period, total_period;
};

/** Each node is followed by its descendants. Siblings are in order of name. */
struct flame {
    PRECIP_VEC(struct flame_node) nodes;
    uint64_t period;
};

struct flame flame_of(struct profile *profile, uint32_t event, const struct hit_filter *filter, bool inlines);
void flame_fini(struct flame *flame);
