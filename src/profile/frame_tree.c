#include "profile/frame_tree.h"

struct in_context {
    uint32_t context, id;
};

struct walked_stack {
    struct in_context key;
    uint32_t node;
};

struct labelled_place {
    struct in_context key;
    uint32_t first, count; /* in labelled_frames, outermost first */
};

static struct labelled_place label_place(struct frame_tree *tree, uint32_t context, place_id place)
{
    bool is_new;
    struct in_context key = {context, place};
    struct labelled_place *labelled = precip_map_put(&tree->places, key, &is_new);
    if (!is_new)
        return *labelled;
    struct frames frames = names_frames_at(tree->names, place, tree->inlines);
    *labelled = (struct labelled_place){key, tree->labelled_frames.len, frames.len};
    for (size_t i = frames.len; i--;) {
        const struct frame *frame = &frames.items[i];
        uint32_t label = tree->label ? tree->label(tree->user, context, place, frame) : 0;
        precip_vec_push(&tree->labelled_frames, (struct tree_key){0, label, frame->function, frame->inlined});
    }
    return *labelled;
}

/* Returns the node of the place's innermost frame. */
static uint32_t descend(struct frame_tree *tree, uint32_t node, uint32_t context, place_id place, uint64_t own_period)
{
    struct labelled_place labelled = label_place(tree, context, place);
    for (uint32_t i = 0; i < labelled.count; i++) {
        struct tree_key key = tree->labelled_frames.items[labelled.first + i];
        key.parent = node;
        node = precip_map_intern(&tree->nodes, key, NULL);
        tree->nodes.items[node].own_period += i ? 0 : own_period;
    }
    return node;
}

static uint32_t node_of_stack(struct frame_tree *tree, uint32_t context, stack_id stack)
{
    const struct walked_stack *known = NULL;
    while (stack != STACK_EMPTY && !(known = precip_map_find(&tree->stacks, ((struct in_context){context, stack})))) {
        precip_vec_push(&tree->pending, stack);
        stack = names_stack(tree->names, stack).caller;
    }
    uint32_t node = known ? known->node : precip_map_intern(&tree->nodes, (struct tree_key){.label = context}, NULL);
    while (tree->pending.len) {
        stack = tree->pending.items[--tree->pending.len];
        node = descend(tree, node, context, names_stack(tree->names, stack).place, 0);
        precip_map_put(&tree->stacks, ((struct in_context){context, stack}), NULL)->node = node;
    }
    return node;
}

static void add_top(struct frame_tree *tree)
{
    if (!tree->nodes.len)
        precip_vec_extend(&tree->nodes, 1);
}

void frame_tree_add(struct frame_tree *tree, uint32_t context, const struct hit *hit)
{
    add_top(tree);
    uint32_t node = descend(tree, node_of_stack(tree, context, hit->callers), context, hit->place, hit->period);
    tree->nodes.items[node].self_period += hit->period;
}

static void forget_lookups(struct frame_tree *tree)
{
    precip_index_fini(&tree->nodes.index);
    precip_map_fini(&tree->stacks);
    precip_map_fini(&tree->places);
    precip_vec_fini(&tree->labelled_frames);
    precip_vec_fini(&tree->pending);
}

void frame_tree_finish(struct frame_tree *tree)
{
    add_top(tree);
    for (uint32_t id = tree->nodes.len - 1; id != TREE_TOP; id--) {
        struct tree_node *node = &tree->nodes.items[id], *parent = &tree->nodes.items[node->key.parent];
        node->total_period += node->self_period;
        parent->total_period += node->total_period;
        node->next_sibling = parent->first_child;
        parent->first_child = id;
    }
    forget_lookups(tree);
}

void frame_tree_fini(struct frame_tree *tree)
{
    forget_lookups(tree);
    precip_map_fini(&tree->nodes);
}

void frame_tree_walk(const struct frame_tree *tree, void (*enter)(void *user, uint32_t node),
                     void (*leave)(void *user, uint32_t node), void *user)
{
    const struct tree_node *nodes = tree->nodes.items;
    for (uint32_t node = nodes[TREE_TOP].first_child; node != TREE_TOP;) {
        enter(user, node);
        uint32_t next = nodes[node].first_child;
        for (; next == TREE_TOP && node != TREE_TOP; node = nodes[node].key.parent) {
            if (leave)
                leave(user, node);
            next = nodes[node].next_sibling;
        }
        node = next;
    }
}
