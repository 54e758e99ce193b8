#include "fields/state.h"

enum { SLOT_SIZE = 8, SLOTS_MAX = 96 };

struct state *state_new(const struct arch *arch)
{
    struct state *state = precip_alloc(1, sizeof(*state) + arch->general_count * sizeof(*state->regs));
    state->count = arch->general_count;
    for (unsigned reg = 0; reg < state->count; reg++)
        state->regs[reg] = value_unknown(ACCESS_NO_VARIABLE);
    return state;
}

void state_free(struct state *state)
{
    if (state)
        precip_vec_fini(&state->slots);
    free(state);
}

void state_copy(struct state *to, const struct state *from)
{
    memcpy(to->regs, from->regs, to->count * sizeof(*to->regs));
    to->slots.len = 0;
    if (from->slots.len)
        precip_vec_append(&to->slots, from->slots.items, from->slots.len);
}

struct regs state_constants(const struct state *state)
{
    struct regs constants = {0};
    for (unsigned reg = 0; reg < state->count; reg++) {
        constants.known |= value_is_constant(state->regs[reg]) ? reg_bit(reg) : 0;
        constants.value[reg] = state->regs[reg].offset;
    }
    return constants;
}

struct value *state_slot(const struct state *state, struct value address)
{
    if (address.kind != VALUE_STACK || address.stride)
        return NULL;
    precip_vec_each (slot, &state->slots)
        if (slot->offset == address.offset && slot->frame == address.origin)
            return &slot->value;
    return NULL;
}

/* An indexed store goes to an array, which holds no spilled register. */
void state_store(struct state *state, struct value address, unsigned size, struct value value)
{
    if (address.kind != VALUE_STACK || address.stride)
        return;
    for (size_t i = state->slots.len; i--;) {
        struct stack_slot *slot = &state->slots.items[i];
        uint64_t distance = (uint64_t)slot->offset - (uint64_t)address.offset;
        if (slot->frame == address.origin && (distance < size || -distance < SLOT_SIZE))
            *slot = state->slots.items[--state->slots.len];
    }
    if (size == SLOT_SIZE && value.kind != VALUE_UNKNOWN && state->slots.len < SLOTS_MAX)
        precip_vec_push(&state->slots, (struct stack_slot){address.origin, address.offset, value});
}

void state_declare(struct state *state, unsigned reg, struct value declared)
{
    struct value was = state->regs[reg];
    state->regs[reg] = value_refine(was, declared);
    if (was.kind != VALUE_UNKNOWN || !was.origin)
        return;
    for (struct value *copy = state->regs; copy < state->regs + state->count; copy++)
        if (copy->kind == VALUE_UNKNOWN && copy->origin == was.origin)
            *copy = value_add(declared, value_subtract(*copy, was));
}
