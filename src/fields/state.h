/* What is known of the registers and the stack at one point of a function. */
#pragma once

#include "fields/value.h"

/** Eight bytes of the stack that hold something known. */
struct stack_slot {
    uint32_t frame; /* the origin of its address */
    int64_t offset;
    struct value value;
};

struct state {
    PRECIP_VEC(struct stack_slot) slots;
    size_t count;
    struct value regs[];
};

/** One in which nothing is known. */
struct state *state_new(const struct arch *arch);
void state_free(struct state *state);
PRECIP_DEFINE_AUTO(state)

void state_copy(struct state *to, const struct state *from);

struct regs state_constants(const struct state *state);

/** NULL unless `address` is a single place on the stack, and its content is known. */
struct value *state_slot(const struct state *state, struct value address);

/** Notes a store, if it goes to the stack. */
void state_store(struct state *state, struct value address, unsigned size, struct value value);

/** Gives a register the type of a variable, and so too the registers that were copied from the same unknown. */
void state_declare(struct state *state, unsigned reg, struct value declared);
