/* Call trees: views of the table's frame tree, in which all nodes of one function at one depth are merged. */
#include "profile/table_state.h"

/* A node of the frame tree, and the weight that reached it. */
struct member {
    uint32_t node;
    uint64_t period;
};

struct merged_node {
    struct call_node shown; /* first, so that the two convert */
    enum call_direction direction;
    struct member *members;
    size_t member_count;
    struct call_nodes children;
    bool expanded;
};

typedef PRECIP_VEC(struct member) member_list;

static struct call_node *merge(struct table *table, const struct member *members, size_t count,
                               enum call_direction direction)
{
    struct table_state *state = table->state;
    struct merged_node *merged = precip_arena_alloc(&state->arena, sizeof(*merged));
    merged->direction = direction;
    merged->members = precip_arena_copy(&state->arena, members, count * sizeof(*members));
    merged->member_count = count;
    merged->shown.inlined = count;
    for (size_t i = 0; i < count; i++) {
        const struct tree_key *key = &state->tree.nodes.items[members[i].node].key;
        merged->shown.function = key->function;
        merged->shown.inlined &= key->inlined;
        merged->shown.period += members[i].period;
    }
    return &merged->shown;
}

struct call_node *table_call_tree(struct table *table, const struct row *row, enum call_direction direction)
{
    table_need_tree(table);
    const struct table_state *state = table->state;
    precip_scoped(precip_vec_fini) member_list members = {0};
    for (uint32_t node = state->first_node[row->id]; node != TREE_TOP; node = state->next_node[node]) {
        const struct tree_node *frame = &state->tree.nodes.items[node];
        uint64_t period = !table->spec.children       ? frame->own_period
                          : state->is_outermost[node] ? frame->total_period
                                                      : 0;
        if (period)
            precip_vec_push(&members, (struct member){node, period});
    }
    struct call_node *root = merge(table, members.items, members.len, direction);
    root->is_group = !key_list_holds(&table->spec.keys, &key_symbol);
    if (!members.len)
        root->function = names_function_at(table->profile->names, row->place);
    return root;
}

struct call_node *table_call_roots(struct table *table, const struct row *row)
{
    table_need_tree(table);
    const struct table_state *state = table->state;
    uint32_t node = state->first_node[row->id];
    while (tree_node_is_frame(&state->tree, node))
        node = state->tree.nodes.items[node].key.parent;
    const struct tree_node *nodes = state->tree.nodes.items;
    precip_scoped(precip_vec_fini) member_list roots = {0};
    for (uint32_t root = nodes[node].first_child; node != TREE_TOP && root != TREE_TOP; root = nodes[root].next_sibling)
        precip_vec_push(&roots, (struct member){root, nodes[root].total_period});
    struct call_node *group = merge(table, roots.items, roots.len, CALLS_TO_CALLEES);
    group->is_group = true;
    return group;
}

/* Without `children` the tree below a frame holds other samples of the row too; only inlined code is its own. */
static void add_neighbours(const struct table *table, const struct merged_node *merged, struct member member,
                           member_list *found)
{
    const struct frame_tree *tree = &table->state->tree;
    const struct tree_node *nodes = tree->nodes.items;
    if (merged->shown.is_group) {
        precip_vec_push(found, member);
        return;
    }
    if (merged->direction == CALLS_TO_CALLERS) {
        if (tree_node_is_frame(tree, nodes[member.node].key.parent))
            precip_vec_push(found, (struct member){nodes[member.node].key.parent, member.period});
        return;
    }
    bool is_whole = member.period == nodes[member.node].total_period;
    for (uint32_t child = nodes[member.node].first_child; is_whole && child != TREE_TOP;
         child = nodes[child].next_sibling)
        precip_vec_push(found, (struct member){child, nodes[child].total_period});
}

static int compare_members(const void *left, const void *right, void *tree_nodes)
{
    const struct tree_node *nodes = tree_nodes;
    uint32_t a = ((const struct member *)left)->node, b = ((const struct member *)right)->node;
    return PRECIP_COMPARE(nodes[a].key.function, nodes[b].key.function);
}

static int compare_weights(const void *left, const void *right)
{
    const struct call_node *a = *(struct call_node *const *)left, *b = *(struct call_node *const *)right;
    return PRECIP_COMPARE(b->period, a->period) ?: PRECIP_COMPARE(a->function, b->function);
}

struct call_nodes table_call_children(struct table *table, struct call_node *node)
{
    struct merged_node *merged = (struct merged_node *)node;
    if (merged->expanded)
        return merged->children;
    struct tree_node *nodes = table->state->tree.nodes.items;
    precip_scoped(precip_vec_fini) member_list found = {0};
    precip_autovec(struct call_node *) children = {0};
    for (size_t i = 0; i < merged->member_count; i++)
        add_neighbours(table, merged, merged->members[i], &found);
    if (found.len)
        qsort_r(found.items, found.len, sizeof(*found.items), compare_members, nodes);
    for (size_t first = 0, end = 0; first < found.len; first = end) {
        while (end < found.len && !compare_members(&found.items[first], &found.items[end], nodes))
            end++;
        precip_vec_push(&children, merge(table, &found.items[first], end - first, merged->direction));
    }
    precip_vec_sort(&children, compare_weights);
    merged->children.items = precip_arena_copy(&table->state->arena, children.items, children.len * sizeof(node));
    merged->children.len = children.len;
    merged->expanded = true;
    return merged->children;
}
