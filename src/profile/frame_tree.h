/*
 * Stacks merged from the root, frame by frame. Each stack is walked once however many hits share it, so totals with
 * callees, call trees and flame graphs cost what the distinct stacks cost, and not what the samples do.
 */
#pragma once

#include "profile/profile.h"

/** As a node, the top of the tree; as a link, none. */
enum { TREE_TOP = 0 };

struct tree_node {
    struct tree_key {
        uint32_t parent;
        uint32_t label; /* the context, for the nodes under the top */
        function_id function;
        uint32_t inlined;
    } key;
    uint32_t first_child, next_sibling;
    uint64_t self_period; /* of samples whose innermost frame this is */
    uint64_t own_period;  /* of samples in this function's own code, with what was inlined into it */
    uint64_t total_period;
};

/** Set the first four members and leave the rest zero. */
struct frame_tree {
    struct names *names;
    bool inlines;
    /** Frames with different labels stay apart. NULL labels all alike. */
    uint32_t (*label)(void *user, uint32_t context, place_id place, const struct frame *frame);
    void *user;

    PRECIP_MAP(struct tree_node) nodes; /* a node comes after its parent */
    PRECIP_MAP(struct walked_stack) stacks;
    PRECIP_MAP(struct labelled_place) places;
    PRECIP_VEC(struct tree_key) labelled_frames;
    PRECIP_VEC(stack_id) pending;
};

/** Hits of different contexts go under different nodes below the top. */
void frame_tree_add(struct frame_tree *tree, uint32_t context, const struct hit *hit);

/** Sets the totals and the links. Nothing is added afterwards. */
void frame_tree_finish(struct frame_tree *tree);
void frame_tree_fini(struct frame_tree *tree);

static inline bool tree_node_is_frame(const struct frame_tree *tree, uint32_t node)
{
    return node != TREE_TOP && tree->nodes.items[node].key.parent != TREE_TOP;
}

/** Visits every node below the top, depth first: `enter` before its descendants, and `leave`, unless NULL, after. */
void frame_tree_walk(const struct frame_tree *tree, void (*enter)(void *user, uint32_t node),
                     void (*leave)(void *user, uint32_t node), void *user);
