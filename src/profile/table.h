/* A profile's hits grouped by sort keys, and the call trees behind the rows. */
#pragma once

#include "profile/filter.h"
#include "profile/keys.h"

struct table_spec {
    struct key_list keys;
    uint32_t event;
    struct hit_filter filter;
    bool children;      /* give callers rows and totals too */
    bool inlines;       /* with children and in call trees, inlined functions are frames */
    bool branches;      /* count branch records instead of samples */
    bool by_latency;    /* weigh samples by their recorded weight instead of their period */
    bool by_samples;    /* weigh all samples alike */
    bool raw;           /* group by the address as recorded */
    bool relative;      /* the totals are of what the filter accepts */
    bool visits;        /* count each row's visits, which costs a replay */
    uint64_t max_stack; /* only this many of each stack's innermost addresses count; 0 for all */
};

struct row {
    const uint64_t *values; /* one for each key */
    uint64_t samples, period;
    uint64_t total_period; /* with callees; equal to `period` without `children` */
    uint64_t visits;       /* stretches of one thread's samples that all fall in the row */
    place_id place;        /* one of the row's places */
    bool inlined;          /* the row's function was met only as an inline frame */
    uint32_t id;           /* from 0, whatever the order of the rows */
};

struct table {
    struct profile *profile;
    struct table_spec spec;
    PRECIP_VEC(struct row) rows; /* heaviest first, by total_period; the caller may reorder them */
    uint64_t samples, period;    /* of the whole event, unless `relative` */
    struct table_state *state;
};

PRECIP_MUST_USE struct precip_error *table_build(struct profile *profile, const struct table_spec *spec,
                                                 struct table **table);
void table_free(struct table *table);
PRECIP_DEFINE_AUTO(table)

/** The row with these values of the keys, or NULL. The rows must be in the order in which they were built. */
const struct row *table_find_row(const struct table *table, const uint64_t *values);

/** Whether there are call trees behind its rows. */
static inline bool table_has_stacks(const struct table *table)
{
    return table->profile->options.stacks && table->profile->events.items[table->spec.event].has_stacks;
}

/** The first of its keys' remedies, or NULL. The caller frees. */
char *table_remedy(const struct table *table);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

enum call_direction { CALLS_TO_CALLEES, CALLS_TO_CALLERS };

/** A node of a call tree, which is expanded only where it is looked at. It lives as long as its table. */
struct call_node {
    function_id function;
    bool inlined;
    bool is_group; /* it has no function, and its children are the functions that it stands for */
    uint64_t period;
};

struct call_nodes {
    struct call_node *const *items; /* heaviest first */
    size_t len;
};

/** The row's own function, or a group if the keys do not name one. Below it are its callees or its callers. */
struct call_node *table_call_tree(struct table *table, const struct row *row, enum call_direction direction);
/** A group of the outermost frames of the row's stacks, with callees below: perf's `-g caller` without children. */
struct call_node *table_call_roots(struct table *table, const struct row *row);
struct call_nodes table_call_children(struct table *table, struct call_node *node);
