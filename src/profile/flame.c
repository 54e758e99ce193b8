#include "profile/flame.h"

#include "profile/frame_tree.h"

struct flattening {
    struct frame_tree tree;
    struct precip_strings comms; /* by context */
    struct flame flame;
    uint32_t depth;
};

static const char *name_of(const struct flattening *work, uint32_t node)
{
    const struct tree_key *key = &work->tree.nodes.items[node].key;
    if (!tree_node_is_frame(&work->tree, node))
        return names_intern(work->tree.names, work->comms.texts.items[key->label]);
    struct function function = names_function(work->tree.names, key->function);
    return function.name;
}

static int compare_names(const void *left, const void *right, void *work)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return strcmp(name_of(work, a), name_of(work, b)) ?: PRECIP_COMPARE(a, b);
}

static void sort_siblings(struct flattening *work)
{
    precip_autovec(uint32_t) siblings = {0};
    precip_vec_each (parent, &work->tree.nodes) {
        siblings.len = 0;
        for (uint32_t child = parent->first_child; child != TREE_TOP;
             child = work->tree.nodes.items[child].next_sibling)
            precip_vec_push(&siblings, child);
        if (siblings.len < 2)
            continue;
        qsort_r(siblings.items, siblings.len, sizeof(*siblings.items), compare_names, work);
        uint32_t *link = &parent->first_child;
        precip_vec_each (child, &siblings) {
            *link = *child;
            link = &work->tree.nodes.items[*child].next_sibling;
        }
        *link = TREE_TOP;
    }
}

static void enter(void *user, uint32_t id)
{
    struct flattening *work = user;
    const struct tree_node *node = &work->tree.nodes.items[id];
    precip_vec_push(&work->flame.nodes, (struct flame_node){name_of(work, id), node->key.function, work->depth++,
                                                            node->key.inlined, node->self_period, node->total_period});
}

static void leave(void *user, __attribute__((unused)) uint32_t id)
{
    ((struct flattening *)user)->depth--;
}

struct flame flame_of(struct profile *profile, uint32_t event, const struct hit_filter *filter, bool inlines)
{
    struct flattening work = {.tree = {.names = profile->names, .inlines = inlines}};
    precip_autofree uint32_t *contexts = precip_alloc(names_thread_count(profile->names), sizeof(*contexts));
    for (thread_id thread = 0; thread < names_thread_count(profile->names); thread++)
        contexts[thread] = precip_string_id(&work.comms, names_thread(profile->names, thread).comm);
    precip_vec_each (hit, &profile->hits)
        if (hit->event == event && hit_filter_accepts(filter, profile, hit))
            frame_tree_add(&work.tree, contexts[hit->thread], hit);
    frame_tree_finish(&work.tree);
    sort_siblings(&work);
    frame_tree_walk(&work.tree, enter, leave, &work);
    work.flame.period = work.tree.nodes.items[TREE_TOP].total_period;
    frame_tree_fini(&work.tree);
    precip_strings_fini(&work.comms);
    return work.flame;
}

void flame_fini(struct flame *flame)
{
    precip_vec_fini(&flame->nodes);
}
