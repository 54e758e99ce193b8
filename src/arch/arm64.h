/* What the files of arm64 share. */
#pragma once

#include "arch/common.h"

enum { ARM64_INSN_SIZE = 4, ARM64_FP = 29, ARM64_LR = 30, ARM64_SP = 31 };

/** Conditions 0 to 15 are those of the encoding. The others test the bits of src[0] that src[1] selects. */
enum { ARM64_ALWAYS = 14, ARM64_BITS_CLEAR = 16, ARM64_BITS_SET };

bool arm64_decode(struct precip_bytes code, uint64_t addr, struct insn *insn);
void arm64_decode_integer(uint32_t word, struct insn *insn);
void arm64_decode_memory(uint32_t word, struct insn *insn);
void arm64_format(struct precip_bytes code, uint64_t addr, char *text, size_t size);

/** Bits `high` down to `low` of an instruction, as the manual numbers them. */
static inline unsigned bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((UINT64_C(2) << (high - low)) - 1);
}

static inline unsigned bit(uint32_t word, unsigned position)
{
    return word >> position & 1;
}

static inline int64_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/** Where the encoding names registers. A transfer's register is at RD, and the second of a pair at RA. */
enum arm64_field { RD = 0, RN = 5, RA = 10, RM = 16 };

/** What the number 31 means in a field. */
enum arm64_r31 { OR_ZERO, OR_SP };

/** These note the use of a general register in `insn`. The zero register reads as an immediate, and is no target. */
static inline struct operand arm64_read(struct insn *insn, uint32_t word, enum arm64_field field, unsigned size,
                                        enum arm64_r31 r31)
{
    unsigned reg = bits(word, field + 4, field);
    if (reg == ARM64_SP && r31 == OR_ZERO)
        return operand_immediate(0, size);
    insn->regs_read |= reg_bit(reg);
    return (struct operand){.kind = OPERAND_REG, .reg = reg, .size = size};
}

static inline struct operand arm64_write(struct insn *insn, uint32_t word, enum arm64_field field, unsigned size,
                                         enum arm64_r31 r31)
{
    unsigned reg = bits(word, field + 4, field);
    if (reg == ARM64_SP && r31 == OR_ZERO)
        return (struct operand){.reg = REG_NONE, .size = size};
    insn->regs_written |= reg_bit(reg);
    return (struct operand){.kind = OPERAND_REG, .reg = reg, .size = size};
}

/** A group of encodings and its decoder. */
struct arm64_group {
    uint32_t mask, value;
    void (*decode)(uint32_t word, struct insn *insn);
};

/** Runs the decoder of the first group that matches; the last group matches everything. */
static inline void arm64_dispatch(const struct arm64_group *group, uint32_t word, struct insn *insn)
{
    while ((word & group->mask) != group->value)
        group++;
    group->decode(word, insn);
}

/** For what is not modelled: it may read any register that it names, and write RD and the flags. */
void arm64_decode_opaque(uint32_t word, struct insn *insn);
