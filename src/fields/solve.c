#include "fields/solve.h"

#include "fields/execute.h"

/** Joins only lose knowledge, so this is reached only if debug information makes a function's types swing. */
enum { SWEEPS_MAX = 200 };

static bool join_value(const struct scene *scene, struct value *known, const struct value *arriving)
{
    if (value_equal(known, arriving))
        return false;
    struct value was = *known;
    *known = scene_join(scene, was, *arriving);
    return !value_equal(known, &was);
}

static bool join_state(const struct scene *scene, struct state *known)
{
    const struct state *arriving = scene->state;
    bool changed = false;
    for (unsigned reg = 0; reg < known->count; reg++)
        changed |= join_value(scene, &known->regs[reg], &arriving->regs[reg]);
    for (size_t i = known->slots.len; i--;) {
        struct stack_slot *slot = &known->slots.items[i];
        struct value address = {VALUE_STACK, .origin = slot->frame, .offset = slot->offset};
        const struct value *value = state_slot(arriving, address);
        changed |= !value || join_value(scene, &slot->value, value);
        if (!value || slot->value.kind == VALUE_UNKNOWN)
            *slot = known->slots.items[--known->slots.len];
    }
    return changed;
}

static void pass_on(const struct scene *scene, struct block *to)
{
    if (to->is_final)
        return;
    if (to->state && (to->predecessor_count > 1 || to->start == scene->body->entry)) {
        to->is_pending |= join_state(scene, to->state);
        return;
    }
    to->state = to->state ?: state_new(scene->body->program->arch);
    state_copy(to->state, scene->state);
    to->is_pending = true;
}

static bool sweep(struct scene *scene)
{
    bool ran = false;
    precip_vec_each (block, &scene->body->blocks) {
        if (!block->is_pending)
            continue;
        block->is_pending = false;
        ran = true;
        scene->block = block;
        execute_block(scene, 0);
        precip_vec_each (successor, &block->successors)
            pass_on(scene, &scene->body->blocks.items[*successor]);
    }
    return ran;
}

/* The call frame information says where the frame is, even at a landing pad. */
static void start_at(struct body *body, struct block *block)
{
    precip_autofree Dwarf_Frame *frame = binary_cfi_at(body->program->catalog.binary, block->start);
    Dwarf_Op *rule;
    size_t length;
    block->state = state_new(body->program->arch);
    block->is_pending = true;
    if (frame && !dwarf_frame_cfa(frame, &rule, &length) && length == 1 && rule->atom == DW_OP_bregx &&
        rule->number < block->state->count)
        block->state->regs[rule->number] = value_at(VALUE_STACK, (int64_t)-rule->number2);
}

static void settle(struct scene *scene)
{
    for (int sweeps = 0; sweeps < SWEEPS_MAX && sweep(scene); sweeps++)
        continue;
    precip_vec_each (block, &scene->body->blocks)
        block->is_final = block->state != NULL;
}

/* Code that no known edge reaches, such as an exception handler, starts knowing nothing, and spoils nothing. */
void solve_body(struct body *body)
{
    precip_auto(state) *state = state_new(body->program->arch);
    struct scene scene = {.body = body, .state = state};
    start_at(body, body_block_at(body, body->entry) ?: body->blocks.items);
    settle(&scene);
    for (struct block *block = body->blocks.items; block < body->blocks.items + body->code_blocks; block++)
        if (!block->state && !block->predecessor_count && !block->first[block->count - 1].padding)
            start_at(body, block);
    settle(&scene);
}
