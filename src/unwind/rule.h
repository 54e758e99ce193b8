/* How to get from one frame's registers to its caller's, at one instruction. Private to the unwinder. */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"

/** A DWARF expression. It yields an address, unless it ends with DW_OP_stack_value or names a register. */
struct expression {
    size_t length;
    Dwarf_Op ops[];
};

struct recovery {
    uint8_t reg;                         /* REG_PC for the return address */
    int32_t offset;                      /* of the slot that holds it, from the canonical frame address */
    const struct expression *expression; /* takes the place of `offset` */
};

enum rule_kind {
    RULE_NONE,
    RULE_NO_BINARY,
    RULE_ROOT,      /* nothing called this frame */
    RULE_FRAME,     /* the fields below apply */
    RULE_SIGNAL,    /* they apply, and lead to an instruction that was interrupted and made no call */
    RULE_GENERATED, /* JIT code, of which only a frame pointer can tell */
};

/** Registers without a recovery keep their value. The stack pointer becomes the canonical frame address (CFA). */
struct rule {
    uint8_t kind; /* enum rule_kind */
    uint8_t cfa_reg;
    uint8_t recovery_count;
    bool has_expressions;
    int32_t cfa_offset;
    const struct expression *cfa_expression; /* takes the place of `cfa_reg` and `cfa_offset` */
    const struct recovery *recoveries;
};

/** The registers of a frame, and the part of the stack that the sample holds. */
struct machine {
    struct regs regs;
    uint64_t stack_start;
    struct precip_bytes stack;
    bool ran_out; /* a word was wanted that the sample does not hold */
};

static inline bool machine_load(struct machine *machine, uint64_t addr, uint64_t *word)
{
    uint64_t offset = addr - machine->stack_start;
    if (machine->stack.size < sizeof(*word) || offset > machine->stack.size - sizeof(*word)) {
        machine->ran_out = true;
        return false;
    }
    memcpy(word, machine->stack.data + offset, sizeof(*word));
    return true;
}

/** The result of the expression itself. False if it is malformed, or needs what the machine does not know. */
bool expression_evaluate(const struct expression *expression, struct machine *machine, uint64_t cfa, uint64_t *result);

/** Whether the result is a register's value, and not the address where it is saved. */
bool expression_is_value(const struct expression *expression);

/** Gives the rule a copy of these recoveries. */
void rule_set_recoveries(struct rule *rule, struct precip_arena *arena, const struct recovery *recoveries,
                         size_t count);

/* Each of these gives RULE_NONE if it does not apply. */

/** From .eh_frame or .debug_frame. */
struct rule rule_from_cfi(const struct arch *arch, struct precip_arena *arena, struct code code);

/** If the code at this address returns from a signal handler, from the layout of the kernel's signal frame. */
struct rule rule_from_sigreturn(const struct arch *arch, struct precip_arena *arena, struct code code);

/** From the frame sizes that Go's runtime keeps even in a stripped program. */
struct rule rule_from_go_tables(const struct arch *arch, struct precip_arena *arena, struct code code);

/* The rest read the instructions themselves, for code that was built without call frame information. */

/** If the program starts without such information, as the dynamic loader does, and runs straight on to here. */
struct rule rule_from_entry_point(const struct arch *arch, struct code code);

/** If the code soon returns, or leaves as a PLT stub does. It needs no symbol. */
struct rule rule_from_exit(const struct arch *arch, struct precip_arena *arena, struct code code);

/** By following what the function does to its stack, from its first instruction to this one. */
struct rule rule_from_prologue(const struct arch *arch, struct precip_arena *arena, struct code code);
