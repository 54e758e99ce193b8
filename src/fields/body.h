/* A function as the analysis sees it: its basic blocks, cold parts included, and the variables that live in each. */
#pragma once

#include "fields/linkage.h"
#include "fields/location.h"
#include "skid/flow.h"

enum { RESULT_IN_REGISTERS_MAX = 16 /* bytes */ };

/** All that is known of one binary. */
struct program {
    const struct arch *arch;
    struct flow *flow;
    struct catalog catalog;
    struct linkage linkage;
};

/** Over a range of code, a register holds a pointer, or a variable lies on the stack. */
struct binding {
    uint64_t start, end;
    bool in_register;
    uint8_t reg;        /* in memory: what `offset` counts from, or REG_NONE for the CFA */
    struct value value; /* the register's, or the address of the piece as a pointer into the variable */
    int64_t offset;
    uint64_t size;
};

/** The scope of a pointer to `type` that has no location; without a type, that of an inlined call. */
struct cast {
    uint64_t start, end;
    struct type *type;
    unsigned inlining; /* how many inlined calls deep */
};

/** A block without steps stands between indirect jumps and their targets, which saves an edge for every pair. */
struct block {
    uint64_t start;
    struct step *first;
    size_t count;
    PRECIP_VEC(uint32_t) successors;
    size_t predecessor_count;
    PRECIP_VEC(const struct binding *) bindings; /* outer scopes first */
    struct state *state;                         /* before its first step; NULL until it is reached */
    bool is_pending, is_final;
};

struct callee {
    uint64_t key; /* the return address */
    Dwarf_Die die;
    struct type *result; /* NULL until it is needed */
};

struct body {
    struct program *program;
    uint64_t entry;
    PRECIP_VEC(struct block) blocks; /* those with steps first, by address */
    size_t code_blocks;
    bool calls_keep_registers; /* false in Go, which returns values in any of them */
    bool has_variables;        /* false where the debug information has only lines */
    PRECIP_VEC(struct binding) bindings;
    PRECIP_VEC(struct cast) casts;
    PRECIP_MAP(struct callee) callees;
};

/** NULL if its code cannot be read. */
struct body *body_new(struct program *program, Dwarf_Die *function);
void body_free(struct body *body);

/** The block that holds `addr`, or NULL. */
struct block *body_block_at(const struct body *body, uint64_t addr);

/** Fills `bindings`, `casts` and `callees` from the function's entries. */
void body_read_variables(struct body *body, Dwarf_Die *function);

/** The function that a call is known to reach, or NULL. */
struct callee *body_callee(struct body *body, const struct step *call);
