/* x86-64: registers, flags and the calling convention. */
#include "arch/x86_64.h"

#include <elf.h>

#include "base/memory.h"

enum {
    CARRY = 1 << 0,
    PARITY = 1 << 2,
    ADJUST = 1 << 4,
    ZERO = 1 << 6,
    SIGN = 1 << 7,
    OVERFLOW = 1 << 11,
    RESUME = 1 << 16
};

const uint8_t x86_reg_numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15};

bool x86_decode(struct precip_bytes code, uint64_t addr, struct insn *insn)
{
    return x86_decode_common(code, addr, insn) || x86_decode_any(code, addr, insn);
}

static bool condition_holds(unsigned condition, uint64_t flags)
{
    bool less = !(flags & SIGN) != !(flags & OVERFLOW);
    const bool facts[] = {
        flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
        flags & SIGN,     flags & PARITY, less,         less || (flags & ZERO),
    };
    return facts[condition / 2] != (condition & 1);
}

static enum truth branch_taken(const struct insn *insn, const struct regs *regs)
{
    if (insn->condition < X86_RCX_ZERO && regs_has(regs, REG_FLAGS))
        return truth_of(condition_holds(insn->condition, regs->value[REG_FLAGS]));
    if ((insn->condition == X86_RCX_ZERO || insn->condition == X86_RCX_NOT_ZERO) && regs_has(regs, RCX))
        return truth_of(!regs->value[RCX] == (insn->condition == X86_RCX_ZERO));
    return TRUTH_UNKNOWN;
}

static void load_regs(const struct sample_regs *sampled, struct regs *regs)
{
    static const uint8_t numbers[] = {
        RAX,      RBX,      RCX,      RDX,      RSI, RDI, RBP, RSP, REG_PC, REG_FLAGS, REG_NONE, REG_NONE,
        REG_NONE, REG_NONE, REG_NONE, REG_NONE, R8,  R9,  R10, R11, R12,    R13,       R14,      R15,
    };
    regs_load(sampled, numbers, PRECIP_COUNT(numbers), regs);
}

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .result = RAX,
    .second_result = RDX,
    .result_address = RDI,
    .link_register = REG_NONE,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9, REG_NONE, REG_NONE},
    .general_count = R15 + 1,
    .insn_alignment = 1,
    .canary_offset = 0x28,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << RSP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .sample_regs_mask = 0xff03ff, /* all but the segment registers */
    .sample_flags_bit = 1 << 9,
    .code_address_mask = UINT64_MAX,
    .flags = {SIGN, ZERO, CARRY, OVERFLOW, PARITY, ADJUST, RESUME, .carry_is_borrow = true},
    .decode = x86_decode,
    .outline = x86_outline,
    .format = x86_format,
    .branch_taken = branch_taken,
    .load_regs = load_regs,
};
