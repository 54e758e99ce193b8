/* What table.c and call_tree.c share. */
#pragma once

#include "profile/frame_tree.h"
#include "profile/table.h"

/** The label of a frame that has no row. */
static const uint32_t NO_ROW = UINT32_MAX;

/** Interned arrays of one value for each key. */
struct value_sets {
    PRECIP_VEC(const uint64_t *) sets;
    struct precip_index index;
};

struct table_state {
    struct precip_arena arena;
    struct value_sets rows;
    struct value_sets contexts;     /* the values of the keys that a whole stack shares */
    PRECIP_VEC(uint32_t) last_rows; /* by thread, for `visits`: the id of its last row, plus one */
    uint32_t *positions;            /* by row id */
    struct frame_tree tree;         /* labelled with row ids; empty until it is needed */
    /* The tree's nodes of each row, as linked lists. */
    uint32_t *first_node, *next_node;
    bool *is_outermost; /* by node: no frame above it has its row */
};

/** Builds the tree, unless `children` has. */
void table_need_tree(struct table *table);
