#include "profile/table_state.h"

static uint32_t find_values(const struct value_sets *known, const uint64_t *values, size_t size, uint32_t hash)
{
    precip_index_each (id, &known->index, hash)
        if (!memcmp(known->sets.items[id], values, size))
            return id;
    return NO_ROW;
}

static uint32_t intern_values(struct table *table, struct value_sets *known, const uint64_t *values)
{
    size_t size = table->spec.keys.len * sizeof(*values);
    uint32_t hash = precip_hash(values, size), id = find_values(known, values, size, hash);
    if (id != NO_ROW)
        return id;
    precip_index_add(&known->index, hash, known->sets.len);
    precip_vec_push(&known->sets, precip_arena_copy(&table->state->arena, values, size));
    return known->sets.len - 1;
}

static void evaluate(const struct table *table, const struct key_input *input, bool code, uint64_t *values)
{
    for (size_t i = 0; i < table->spec.keys.len; i++)
        if (table->spec.keys.items[i]->is_code == code)
            values[i] = table->spec.keys.items[i]->value(input);
}

/* `values` holds those of the keys that are not code. Rows are in order of id until the table is built. */
static uint32_t row_of(struct table *table, const struct key_input *input, uint64_t *values)
{
    evaluate(table, input, true, values);
    uint32_t id = intern_values(table, &table->state->rows, values);
    if (id == table->rows.len)
        precip_vec_push(&table->rows, (struct row){.values = table->state->rows.sets.items[id],
                                                   .place = input->place,
                                                   .inlined = true,
                                                   .id = id});
    return id;
}

static uint32_t label_frame(void *user, uint32_t context, place_id place, const struct frame *frame)
{
    struct table *table = user;
    if (!table->spec.children)
        return frame->inlined ? NO_ROW : context;
    if (!hit_filter_accepts_function(&table->spec.filter, table->profile, frame->function) ||
        names_cut_reason(table->profile->names, place))
        return NO_ROW;
    uint64_t values[KEYS_MAX];
    memcpy(values, table->state->contexts.sets.items[context], table->spec.keys.len * sizeof(*values));
    uint32_t row =
        row_of(table, &(struct key_input){.profile = table->profile, .place = place, .frame = frame}, values);
    table->rows.items[row].inlined &= frame->inlined;
    return row;
}

struct pass {
    struct table *table;
    bool for_tree; /* the rows are there already */
};

/* Returns the hit's own row, or NO_ROW if the filter leaves it out. */
static uint32_t add_input(const struct pass *pass, const struct key_input *input)
{
    struct table *table = pass->table;
    const struct hit *hit = input->hit;
    if (!hit_filter_accepts_thread(&table->spec.filter, table->profile, hit->thread))
        return NO_ROW;
    uint64_t values[KEYS_MAX] = {0};
    evaluate(table, input, false, values);
    if (table->spec.children)
        frame_tree_add(&table->state->tree, intern_values(table, &table->state->contexts, values), hit);
    if (!hit_filter_accepts_function(&table->spec.filter, table->profile, input->frame->function))
        return NO_ROW;
    return row_of(table, input, values);
}

static void note_visit(struct table *table, thread_id thread, uint32_t id)
{
    __auto_type last_rows = &table->state->last_rows;
    if (thread >= last_rows->len)
        precip_vec_extend(last_rows, thread + 1 - last_rows->len);
    if (id != NO_ROW)
        table->rows.items[id].visits += last_rows->items[thread] != id + 1;
    last_rows->items[thread] = id + 1;
}

static void count(const struct pass *pass, const struct key_input *input)
{
    struct table *table = pass->table;
    const struct hit *hit = input->hit;
    uint32_t id = add_input(pass, input);
    if (pass->for_tree) {
        if (id != NO_ROW)
            frame_tree_add(&table->state->tree, id, hit);
        return;
    }
    if (id != NO_ROW || !table->spec.relative) {
        table->samples += hit->samples;
        table->period += hit->period;
    }
    if (table->spec.visits)
        note_visit(table, hit->thread, id);
    if (id == NO_ROW)
        return;
    struct row *row = &table->rows.items[id];
    row->samples += hit->samples;
    row->period += hit->period;
    row->total_period += table->spec.children ? 0 : hit->period;
    row->inlined = false;
}

static stack_id innermost_of(struct names *names, stack_id stack, uint64_t depth)
{
    if (!depth || stack == STACK_EMPTY)
        return STACK_EMPTY;
    struct stack_node node = names_stack(names, stack);
    return names_add_stack(names, innermost_of(names, node.caller, depth - 1), node.place);
}

static void add_hit(const struct pass *pass, struct hit hit, const struct replayed *replayed)
{
    struct table *table = pass->table;
    if (hit.event != table->spec.event)
        return;
    if (table->spec.raw) {
        hit.place = hit.raw;
        hit.callers = hit.raw_callers;
    }
    if (table->spec.max_stack)
        hit.callers = innermost_of(table->profile->names, hit.callers, table->spec.max_stack - 1);
    if (table->spec.by_samples)
        hit.period = hit.samples;
    if (replayed && (table->spec.branches || table->spec.by_latency))
        hit.period = table->spec.branches ? 1 : MAX(replayed->record->sample.weight, 1);
    struct key_input input = {table->profile, &hit,
                              hit.place,      names_frames_at(table->profile->names, hit.place, false).items,
                              replayed,       NULL};
    if (!replayed || !table->spec.branches) {
        count(pass, &input);
        return;
    }
    for (size_t i = 0; i < replayed->record->sample.branch_count; i++) {
        input.branch = &replayed->record->sample.branches[i];
        /* Hardware leaves the slots that it has not filled zero. */
        if (input.branch->from || input.branch->to)
            count(pass, &input);
    }
}

static struct precip_error *add_replayed(void *pass, const struct replayed *sample)
{
    add_hit(pass, sample->hit, sample);
    return NULL;
}

static bool needs_replay(const struct table *table)
{
    for (size_t i = 0; i < table->spec.keys.len; i++)
        if (table->spec.keys.items[i]->needs_replay && table->spec.keys.items[i]->needs_replay(table->profile))
            return true;
    return table->spec.branches || table->spec.by_latency || table->spec.visits;
}

static struct precip_error *run_pass(struct pass pass)
{
    if (needs_replay(pass.table))
        return profile_replay(pass.table->profile, &(struct replay_visitor){.sample = add_replayed, .context = &pass});
    enum { HITS_A_STEP = 1024 };
    const struct profile *profile = pass.table->profile;
    for (size_t i = 0; i < profile->hits.len; i++) {
        if (i % HITS_A_STEP == 0)
            profile_progress(profile, i, profile->hits.len);
        add_hit(&pass, profile->hits.items[i], NULL);
    }
    profile_progress(profile, 1, 1);
    return NULL;
}

struct linking {
    struct table_state *state;
    uint32_t *on_path; /* by row: how many frames above have it */
};

static uint32_t row_of_node(const struct table_state *state, uint32_t node)
{
    return tree_node_is_frame(&state->tree, node) ? state->tree.nodes.items[node].key.label : NO_ROW;
}

static void link_node(void *user, uint32_t node)
{
    struct linking *linking = user;
    struct table_state *state = linking->state;
    uint32_t row = row_of_node(state, node);
    if (row == NO_ROW)
        return;
    state->is_outermost[node] = !linking->on_path[row]++;
    state->next_node[node] = state->first_node[row];
    state->first_node[row] = node;
}

static void leave_node(void *user, uint32_t node)
{
    struct linking *linking = user;
    if (row_of_node(linking->state, node) != NO_ROW)
        linking->on_path[row_of_node(linking->state, node)]--;
}

static void finish_tree(struct table *table)
{
    struct table_state *state = table->state;
    precip_autofree uint32_t *on_path = precip_alloc(state->rows.sets.len, sizeof(*on_path));
    frame_tree_finish(&state->tree);
    state->first_node = precip_arena_alloc(&state->arena, state->rows.sets.len * sizeof(*state->first_node));
    state->next_node = precip_arena_alloc(&state->arena, state->tree.nodes.len * sizeof(*state->next_node));
    state->is_outermost = precip_arena_alloc(&state->arena, state->tree.nodes.len * sizeof(*state->is_outermost));
    frame_tree_walk(&state->tree, link_node, leave_node, &(struct linking){state, on_path});
}

/* A recursive function's samples count once, at its outermost frame. */
static void add_up_callees(struct table *table)
{
    const struct table_state *state = table->state;
    for (uint32_t node = 0; node < state->tree.nodes.len; node++)
        if (state->is_outermost[node])
            table->rows.items[row_of_node(state, node)].total_period += state->tree.nodes.items[node].total_period;
}

void table_need_tree(struct table *table)
{
    if (table->state->first_node)
        return;
    /* The first pass succeeded, and this one does the same. */
    precip_error_free(run_pass((struct pass){table, true}));
    finish_tree(table);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    return PRECIP_COMPARE(b->total_period, a->total_period) ?: PRECIP_COMPARE(b->period, a->period)
                                                            ?: PRECIP_COMPARE(a->id, b->id);
}

static void sort_rows(struct table *table)
{
    struct table_state *state = table->state;
    precip_vec_sort(&table->rows, compare_rows);
    state->positions = precip_arena_alloc(&state->arena, table->rows.len * sizeof(*state->positions));
    for (uint32_t position = 0; position < table->rows.len; position++)
        state->positions[table->rows.items[position].id] = position;
}

const struct row *table_find_row(const struct table *table, const uint64_t *values)
{
    size_t size = table->spec.keys.len * sizeof(*values);
    uint32_t id = find_values(&table->state->rows, values, size, precip_hash(values, size));
    return id == NO_ROW ? NULL : &table->rows.items[table->state->positions[id]];
}

static bool has_code_key(const struct key_list *keys)
{
    for (size_t i = 0; i < keys->len; i++)
        if (keys->items[i]->is_code)
            return true;
    return false;
}

struct precip_error *table_build(struct profile *profile, const struct table_spec *spec, struct table **built)
{
    precip_auto(table) *table = precip_new(struct table);
    *table = (struct table){.profile = profile, .spec = *spec, .state = precip_new(struct table_state)};
    for (size_t i = 0; i < spec->keys.len; i++)
        if (spec->keys.items[i]->needs_branch && !spec->branches)
            return precip_error_new(EINVAL, "the sort key %s describes branches; add -b", spec->keys.items[i]->name);
    table->spec.children &= table_has_stacks(table) && has_code_key(&spec->keys) && !needs_replay(table);
    table->state->tree = (struct frame_tree){profile->names, spec->inlines, label_frame, .user = table};

    PRECIP_TRY(run_pass((struct pass){table, false}));
    if (table->spec.children) {
        finish_tree(table);
        add_up_callees(table);
    }
    sort_rows(table);
    *built = precip_move(&table);
    return NULL;
}

char *table_remedy(const struct table *table)
{
    for (size_t i = 0; i < table->spec.keys.len; i++)
        if (table->spec.keys.items[i]->remedy)
            return table->spec.keys.items[i]->remedy(table->profile, table->spec.event);
    return NULL;
}

static void value_sets_fini(struct value_sets *known)
{
    precip_vec_fini(&known->sets);
    precip_index_fini(&known->index);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    value_sets_fini(&table->state->rows);
    value_sets_fini(&table->state->contexts);
    precip_vec_fini(&table->state->last_rows);
    frame_tree_fini(&table->state->tree);
    precip_arena_fini(&table->state->arena);
    precip_vec_fini(&table->rows);
    free(table->state);
    free(table);
}
