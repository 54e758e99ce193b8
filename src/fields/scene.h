/* One point of a function with all that is known there, and what an address means at that point. */
#pragma once

#include "fields/body.h"
#include "fields/part.h"
#include "fields/state.h"

struct scene {
    struct body *body;
    const struct block *block;
    uint64_t addr;
    struct state *state;
};

/** What a pointer points into. */
struct referent {
    struct value object; /* a VALUE_OBJECT, or a VALUE_UNKNOWN that says why not */
    enum data_region region;
    const char *name; /* of a global or thread-local */
};

struct referent scene_referent(const struct scene *scene, struct value address);

/** The same for an address of the binary's data. */
struct referent program_referent(struct program *program, struct value address);

/** What holds of a value that is one of two. */
struct value scene_join(const struct scene *scene, struct value a, struct value b);

/** A register's value. Reading an unknown gives it an origin. */
struct value scene_read(const struct scene *scene, unsigned reg);

/** What a memory operand's base stands for, and its whole address. */
struct value scene_base(const struct scene *scene, const struct memory_ref *memory);
struct value scene_address(const struct scene *scene, const struct memory_ref *memory);

/** The part that a memory operand falls on, by the flow or else by a variable in its registers. */
struct part scene_part(const struct scene *scene, const struct memory_ref *memory, struct usage usage);

/** The part at an address that is known to lie in `referent`. */
struct part referent_part(const struct referent *referent, unsigned size, struct usage usage);

static inline bool binding_covers(const struct binding *binding, uint64_t addr)
{
    return addr >= binding->start && addr < binding->end;
}
