/* arm64: registers, flags and the calling convention. */
#include "arch/arm64.h"

#include <elf.h>

#include "base/memory.h"

#define NEGATIVE (UINT64_C(1) << 31)
enum { ZERO = 1 << 30, CARRY = 1 << 29, OVERFLOW = 1 << 28 };

static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool at_least = !(flags & NEGATIVE) == !(flags & OVERFLOW), zero = flags & ZERO;
    const bool facts[] = {
        zero, flags & CARRY, flags & NEGATIVE, flags & OVERFLOW, (flags & CARRY) && !zero, at_least, at_least && !zero,
    };
    return facts[condition / 2] != (condition & 1);
}

static enum truth branch_taken(const struct insn *insn, const struct regs *regs)
{
    uint64_t tested;
    if (insn->condition < ARM64_ALWAYS)
        return regs_has(regs, REG_FLAGS) ? truth_of(condition_holds(insn->condition, regs->value[REG_FLAGS]))
                                         : TRUTH_UNKNOWN;
    if (insn->condition < ARM64_BITS_CLEAR)
        return TRUTH_YES;
    if (!operand_value(&insn->src[0], regs, &tested))
        return TRUTH_UNKNOWN;
    return truth_of(!(tested & insn->src[1].immediate) == (insn->condition == ARM64_BITS_CLEAR));
}

/* perf's numbers are ours. The kernel samples no flags, but a driver that has PSTATE may put it after the pc. */
static void load_regs(const struct sample_regs *sampled, struct regs *regs)
{
    static const uint8_t numbers[] = {0,  1,  2,  3,  4,  5,        6,        7,        8,      9,        10, 11,
                                      12, 13, 14, 15, 16, 17,       18,       19,       20,     21,       22, 23,
                                      24, 25, 26, 27, 28, ARM64_FP, ARM64_LR, ARM64_SP, REG_PC, REG_FLAGS};
    regs_load(sampled, numbers, PRECIP_COUNT(numbers), regs);
}

static struct insn_outline outline(struct precip_bytes code)
{
    return outline_by_decoding(&arch_arm64, code);
}

const struct arch arch_arm64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .stack_pointer = ARM64_SP,
    .frame_pointer = ARM64_FP,
    .result = 0,
    .second_result = 1,
    .result_address = 8,
    .link_register = ARM64_LR,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .general_count = ARM64_SP + 1,
    .insn_alignment = ARM64_INSN_SIZE,
    .thread_data_offset = 16,
    .callee_saved = 0xbff80000, /* x19 to x29, and sp */
    .sample_regs_mask = (UINT64_C(2) << REG_PC) - 1,
    .code_address_mask = (UINT64_C(1) << 48) - 1,
    .flags = {NEGATIVE, ZERO, CARRY, OVERFLOW, .carry_is_borrow = false},
    .decode = arm64_decode,
    .outline = outline,
    .format = arm64_format,
    .branch_taken = branch_taken,
    .load_regs = load_regs,
};
