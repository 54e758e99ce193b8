/* What the architectures share. */
#pragma once

#include "arch/arch.h"

extern const struct arch arch_x86_64, arch_arm64;

/** Makes it an instruction that does nothing known. */
static inline void insn_clear(struct insn *insn, uint64_t addr, unsigned length)
{
    /* A copy of a constant is several times faster than a literal. */
    static const struct insn blank = {
        .dst.reg = REG_NONE,
        .dst2.reg = REG_NONE,
        .src = {{.reg = REG_NONE}, {.reg = REG_NONE}, {.reg = REG_NONE}},
        .memory = {.base = REG_NONE, .index = REG_NONE, .scale = 1, .index_size = sizeof(uint64_t)},
    };
    memcpy(insn, &blank, sizeof(blank));
    insn->addr = addr;
    insn->length = length;
}

static inline struct operand operand_immediate(int64_t value, unsigned size)
{
    return (struct operand){.kind = OPERAND_IMMEDIATE, .reg = REG_NONE, .size = size, .immediate = value};
}

static inline enum truth truth_of(bool fact)
{
    return fact ? TRUTH_YES : TRUTH_NO;
}

struct insn_outline outline_by_decoding(const struct arch *arch, struct precip_bytes code);

/** `numbers` gives our number for each of perf's, or REG_NONE. */
void regs_load(const struct sample_regs *sampled, const uint8_t *numbers, size_t count, struct regs *regs);
