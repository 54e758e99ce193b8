/* Clues: facts about a sample's registers that hold if a certain path led to it. Found once, tested for each sample. */
#pragma once

#include "arch/arch.h"

/** The flags of either architecture, packed so that a set of their combinations fits one word. */
enum {
    FLAG_NEGATIVE = 1 << 0,
    FLAG_ZERO = 1 << 1,
    FLAG_CARRY = 1 << 2,
    FLAG_OVERFLOW = 1 << 3,
    FLAG_PARITY = 1 << 4,
    FLAG_ADJUST = 1 << 5,
    FLAG_COMBINATIONS = 1 << 6,
};

/** A sampled register plus a constant, right in its low `size` bytes. Size 0 is unknown; REG_NONE reads as 0. */
struct term {
    int64_t offset;
    uint32_t reg, size;
};

enum clue_kind {
    CLUE_EQUAL,        /* `a op b` equals `result` in the bits of `mask` */
    CLUE_UNEQUAL,      /* and its opposite */
    CLUE_FLAGS_EQUAL,  /* `a op b` gives the sampled flags, in the packed bits of `mask` */
    CLUE_FLAGS_WERE,   /* `a op b` gives one of the combinations in `mask` */
    CLUE_FLAGS_REMAIN, /* the sampled flags are one of the combinations in `mask` */
};

/** Compared by its bytes. */
struct clue {
    struct term a, b, result;
    uint64_t mask;
    uint16_t kind, op; /* enum clue_kind, insn_op */
    uint32_t size;     /* of the operation */
};

enum { MAX_CLUES = 64 };

/** Where each register lies among a sample's values. */
struct reg_layout {
    const struct arch *arch;
    uint64_t abi, mask;
    uint64_t known;
    uint8_t slot[REG_COUNT];
};

void reg_layout_update(struct reg_layout *layout, const struct arch *arch, uint64_t abi, uint64_t mask);

/** A sample's registers, read in place. */
struct witness {
    const struct reg_layout *layout;
    const uint64_t *values; /* NULL without registers */
    uint64_t ip;
};

/** Keeps `layout` up to date, which costs nothing while samples are alike. Ignores registers taken elsewhere. */
struct witness witness_of(struct reg_layout *layout, const struct arch *arch, const struct record *record);

static inline bool witness_has(const struct witness *witness, unsigned reg)
{
    return witness->values && (witness->layout->known & reg_bit(reg));
}

static inline uint64_t witness_reg(const struct witness *witness, unsigned reg)
{
    return witness->values[witness->layout->slot[reg]];
}

/** Where an indirect jump or call goes by this register; 0 unless the sample holds it. */
static inline uint64_t witness_target(const struct witness *witness, unsigned reg)
{
    return witness_has(witness, reg) ? witness_reg(witness, reg) & witness->layout->arch->code_address_mask : 0;
}

uint64_t flags_unpack(const struct arch *arch, unsigned packed);

/** Packed; negative if the sample has none. */
int witness_flags(const struct witness *witness);

/** `flags` are the witness's. A clue that needs a register which the sample lacks holds. */
bool clue_holds(const struct clue *clue, const struct witness *witness, int flags);
