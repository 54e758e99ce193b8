/* arm64's top-level encoding groups: branches and system instructions in full, vector ones for their side effects. */
#include "arch/arm64.h"

#include <endian.h>

enum { X = 8 /* bytes in a whole register */ };

void arm64_decode_opaque(uint32_t word, struct insn *insn)
{
    arm64_read(insn, word, RD, X, OR_ZERO);
    arm64_read(insn, word, RN, X, OR_SP);
    arm64_read(insn, word, RM, X, OR_SP);
    arm64_write(insn, word, RD, X, OR_SP);
    insn->regs_written |= reg_bit(REG_FLAGS);
    insn->cost = COST_MODERATE;
}

static void branch_always(uint32_t word, struct insn *insn)
{
    insn->flow = bit(word, 31) ? FLOW_CALL : FLOW_JUMP;
    insn->target = insn->addr + signed_bits(word, 25, 0) * ARM64_INSN_SIZE;
    if (insn->flow == FLOW_CALL)
        insn->regs_written = reg_bit(ARM64_LR);
}

static void branch_on_flags(uint32_t word, struct insn *insn)
{
    insn->condition = bits(word, 3, 0);
    insn->flow = insn->condition < ARM64_ALWAYS ? FLOW_BRANCH : FLOW_JUMP;
    insn->target = insn->addr + signed_bits(word, 23, 5) * ARM64_INSN_SIZE;
    insn->regs_read = reg_bit(REG_FLAGS);
}

static void branch_on_register(uint32_t word, struct insn *insn)
{
    bool one_bit = bit(word, 25);
    unsigned size = bit(word, 31) ? X : 4, position = bit(word, 31) << 5 | bits(word, 23, 19);
    insn->flow = FLOW_BRANCH;
    insn->condition = bit(word, 24) ? ARM64_BITS_SET : ARM64_BITS_CLEAR;
    insn->target = insn->addr + signed_bits(word, one_bit ? 18 : 23, 5) * ARM64_INSN_SIZE;
    insn->src[0] = arm64_read(insn, word, RD, size, OR_ZERO);
    insn->src[1] = operand_immediate(one_bit ? (int64_t)(UINT64_C(1) << position) : -1, size);
}

static void branch_to_register(uint32_t word, struct insn *insn)
{
    static const uint8_t flows[] = {FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_STOP};
    insn->flow = bit(word, 23) ? FLOW_STOP : flows[bits(word, 22, 21)];
    insn->indirect = insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL;
    if (insn->flow == FLOW_RETURN && bit(word, 11)) /* retaa and retab name no register */
        word = ARM64_LR << RN;
    insn->src[0] = arm64_read(insn, word, RN, X, OR_ZERO);
    if (bit(word, 24))
        arm64_read(insn, word, RD, X, OR_SP);
    if (insn->flow == FLOW_CALL)
        insn->regs_written = reg_bit(ARM64_LR);
}

static void exception(uint32_t word, struct insn *insn)
{
    insn->flow = bits(word, 23, 21) ? FLOW_STOP : FLOW_SYSCALL;
    insn->regs_written = reg_bit(0);
    insn->cost = COST_SLOW;
}

static void undefined(__attribute__((unused)) uint32_t word, struct insn *insn)
{
    insn->flow = FLOW_STOP;
}

static void hint(uint32_t word, struct insn *insn)
{
    enum { NOP = 0, WAIT_FOR_INTERRUPT = 3, STRIP_LR = 7, SIGN_X17 = 1, SIGN_LR = 3, X17 = 17 };
    unsigned number = bits(word, 11, 5), group = number >> 3;
    if (number == NOP)
        insn->op = OP_NOP;
    else if (number <= WAIT_FOR_INTERRUPT)
        insn->cost = COST_SLOW;
    else if (number == STRIP_LR || group == SIGN_LR)
        insn->regs_written = insn->regs_read = reg_bit(ARM64_LR);
    else if (group == SIGN_X17)
        insn->regs_written = insn->regs_read = reg_bit(X17);
}

static void barrier(__attribute__((unused)) uint32_t word, struct insn *insn)
{
    insn->cost = COST_SLOW;
}

static void thread_pointer(uint32_t word, struct insn *insn)
{
    insn->op = OP_THREAD_POINTER;
    insn->dst = arm64_write(insn, word, RD, X, OR_ZERO);
}

static void zero_cache_line(uint32_t word, struct insn *insn)
{
    enum { USUAL_LINE = 64 };
    insn->memory.base = arm64_read(insn, word, RD, X, OR_ZERO).reg;
    insn->memory.size = USUAL_LINE;
    insn->memory.writes = true;
}

static void system_register(uint32_t word, struct insn *insn)
{
    insn->cost = COST_SLOW;
    if (bit(word, 21)) {
        arm64_write(insn, word, RD, X, OR_ZERO);
    } else {
        arm64_read(insn, word, RD, X, OR_ZERO);
        insn->regs_written = reg_bit(REG_FLAGS);
    }
}

static void vector(__attribute__((unused)) uint32_t word, struct insn *insn)
{
    insn->cost = COST_MODERATE;
}

static void vector_divide(__attribute__((unused)) uint32_t word, struct insn *insn)
{
    insn->cost = COST_SLOW;
}

static void float_compare(uint32_t word, struct insn *insn)
{
    insn->regs_read = bit(word, 10) ? reg_bit(REG_FLAGS) : 0;
    insn->regs_written = bit(word, 11) ? 0 : reg_bit(REG_FLAGS);
    insn->cost = COST_MODERATE;
}

static void float_convert(uint32_t word, struct insn *insn)
{
    enum { FROM_SIGNED = 2, FROM_UNSIGNED = 3, FROM_BITS = 7, JAVASCRIPT = 0x3e };
    unsigned opcode = bits(word, 18, 16);
    if (opcode == FROM_SIGNED || opcode == FROM_UNSIGNED || opcode == FROM_BITS)
        arm64_read(insn, word, RN, X, OR_ZERO);
    else
        arm64_write(insn, word, RD, X, OR_ZERO);
    if (bits(word, 21, 16) == JAVASCRIPT)
        insn->regs_written |= reg_bit(REG_FLAGS);
    insn->cost = COST_MODERATE;
}

static void vector_copy(uint32_t word, struct insn *insn)
{
    if (bit(word, 13))
        arm64_write(insn, word, RD, X, OR_ZERO);
    else
        arm64_read(insn, word, RN, X, OR_ZERO);
    insn->cost = COST_MODERATE;
}

/* Its offset is a multiple of a vector length that we do not know, and a gather's base may be a vector. */
static void scalable_memory(uint32_t word, struct insn *insn)
{
    enum { CONTIGUOUS_LOAD = 1, STORE = 3 };
    unsigned kind = bits(word, 30, 29), base = arm64_read(insn, word, RN, X, OR_SP).reg;
    arm64_read(insn, word, RM, X, OR_ZERO);
    insn->memory.base = kind == CONTIGUOUS_LOAD ? base : REG_OTHER;
    insn->memory.index = REG_OTHER;
    insn->memory.writes = kind == STORE;
    insn->memory.reads = kind != STORE;
}

static const struct arm64_group groups[] = {
    {0x0a000000, 0x08000000, arm64_decode_memory},
    {0x1c000000, 0x10000000, arm64_decode_integer},
    {0x0e000000, 0x0a000000, arm64_decode_integer},
    {0x7c000000, 0x14000000, branch_always},
    {0xff000000, 0x54000000, branch_on_flags},
    {0x7c000000, 0x34000000, branch_on_register},
    {0xfe000000, 0xd6000000, branch_to_register},
    {0xff000000, 0xd4000000, exception},
    {0xfffff01f, 0xd503201f, hint},
    {0xfffff01f, 0xd503301f, barrier},
    {0xffffffe0, 0xd53bd040, thread_pointer},
    {0xffffffe0, 0xd50b7420, zero_cache_line},
    {0xffc00000, 0xd5000000, system_register},
    {0xffff0000, 0x00000000, undefined},
    {0x5f20fc00, 0x1e200000, float_convert},
    {0x5f200000, 0x1e000000, float_convert},
    {0x5f203c00, 0x1e202000, float_compare},
    {0x5f200400, 0x1e200400, float_compare},
    {0x5f20fc00, 0x1e201800, vector_divide},
    {0x5f3ffc00, 0x1e21c000, vector_divide},
    {0xbfa0fc00, 0x2e20fc00, vector_divide},
    {0xbfbffc00, 0x2ea1f800, vector_divide},
    {0xbfe0cc00, 0x0e000c00, vector_copy},
    {0x0e000000, 0x0e000000, vector},
    {0x9e000000, 0x84000000, scalable_memory},
    {0, 0, arm64_decode_opaque},
};

bool arm64_decode(struct precip_bytes code, uint64_t addr, struct insn *insn)
{
    uint32_t word;
    if (code.size < sizeof(word))
        return false;
    memcpy(&word, code.data, sizeof(word));
    insn_clear(insn, addr, sizeof(word));
    arm64_dispatch(groups, le32toh(word), insn);
    return true;
}
