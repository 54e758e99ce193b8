/* arm64's integer data processing, with immediates and with registers. */
#include "arch/arm64.h"

enum { PAGE = 4096 };

static unsigned size_of(uint32_t word)
{
    return bit(word, 31) ? 8 : 4;
}

static void move(struct insn *insn, struct operand source)
{
    insn->op = source.is_signed ? OP_MOVE_SIGNED : OP_MOVE;
    insn->src[0] = source;
    insn->src[1] = (struct operand){.reg = REG_NONE};
}

static void set_flags(struct insn *insn)
{
    insn->regs_written |= reg_bit(REG_FLAGS);
    insn->fusible = true;
    if (insn->dst.kind == OPERAND_NONE)
        insn->op = insn->op == OP_SUB ? OP_COMPARE : insn->op == OP_AND ? OP_TEST : OP_OTHER;
}

static void pc_relative(uint32_t word, struct insn *insn)
{
    int64_t offset = signed_bits(word, 23, 5) * 4 + bits(word, 30, 29);
    insn->op = OP_ADDRESS;
    insn->dst = arm64_write(insn, word, RD, 8, OR_ZERO);
    insn->memory.base = REG_PC;
    insn->memory.displacement = (int64_t)(bit(word, 31) ? (insn->addr & -PAGE) + offset * PAGE : insn->addr + offset);
}

static void add(uint32_t word, struct insn *insn, struct operand second, enum arm64_r31 r31)
{
    insn->op = bit(word, 30) ? OP_SUB : OP_ADD;
    insn->dst = arm64_write(insn, word, RD, size_of(word), bit(word, 29) ? OR_ZERO : r31);
    insn->src[0] = arm64_read(insn, word, RN, size_of(word), r31);
    insn->src[1] = second;
    if (bit(word, 29))
        set_flags(insn);
}

static void add_immediate(uint32_t word, struct insn *insn)
{
    unsigned value = bits(word, 21, 10) * (bit(word, 22) ? PAGE : 1);
    add(word, insn, operand_immediate(value, size_of(word)), OR_SP);
    if (!value && !bit(word, 29))
        move(insn, insn->src[0]);
}

static bool shifts_right(uint32_t word)
{
    return bits(word, 23, 22) && bits(word, 15, 10);
}

static struct operand shifted_register(uint32_t word, struct insn *insn)
{
    struct operand operand = arm64_read(insn, word, RM, size_of(word), OR_ZERO);
    operand.shift = bits(word, 15, 10);
    return operand;
}

static void add_shifted(uint32_t word, struct insn *insn)
{
    add(word, insn, shifted_register(word, insn), OR_ZERO);
    if (shifts_right(word))
        insn->op = OP_OTHER;
}

static void add_extended(uint32_t word, struct insn *insn)
{
    struct operand second = arm64_read(insn, word, RM, 1 << bits(word, 14, 13), OR_ZERO);
    second.is_signed = bit(word, 15);
    second.shift = bits(word, 12, 10);
    add(word, insn, second, OR_SP);
}

static void logical(uint32_t word, struct insn *insn, struct operand second, enum arm64_r31 r31)
{
    static const uint8_t ops[] = {OP_AND, OP_OR, OP_XOR, OP_AND};
    bool sets_flags = bits(word, 30, 29) == 3;
    insn->op = ops[bits(word, 30, 29)];
    insn->dst = arm64_write(insn, word, RD, size_of(word), sets_flags ? OR_ZERO : r31);
    insn->src[0] = arm64_read(insn, word, RN, size_of(word), OR_ZERO);
    insn->src[1] = second;
    if (sets_flags)
        set_flags(insn);
    else if (insn->op == OP_OR && insn->src[0].kind == OPERAND_IMMEDIATE && !second.shift)
        move(insn, second);
}

/* A run of ones, rotated within an element, which repeats to fill the register. */
static uint64_t bit_pattern(uint32_t word)
{
    unsigned imms = bits(word, 15, 10), width = 1U << (31 - __builtin_clz(bit(word, 22) << 6 | (~imms & 0x3f) | 1));
    unsigned rotation = bits(word, 21, 16) & (width - 1);
    uint64_t pattern = (UINT64_C(2) << (imms & (width - 1))) - 1;
    for (; width < 64; width *= 2)
        pattern |= pattern << width;
    return pattern >> rotation | pattern << (-rotation & 63);
}

static void logical_immediate(uint32_t word, struct insn *insn)
{
    unsigned size = size_of(word);
    logical(word, insn, operand_immediate((int64_t)value_extend(bit_pattern(word), size, true), size), OR_SP);
}

static void logical_shifted(uint32_t word, struct insn *insn)
{
    logical(word, insn, shifted_register(word, insn), OR_ZERO);
    if (shifts_right(word) || bit(word, 21))
        insn->op = OP_OTHER;
}

static void move_wide(uint32_t word, struct insn *insn)
{
    enum { INVERTED = 0, KEEP = 3 };
    uint64_t value = (uint64_t)bits(word, 20, 5) << (16 * bits(word, 22, 21));
    unsigned size = size_of(word), kind = bits(word, 30, 29);
    insn->dst = arm64_write(insn, word, RD, size, OR_ZERO);
    if (kind == KEEP)
        arm64_read(insn, word, RD, size, OR_ZERO);
    else
        move(insn, operand_immediate((int64_t)value_extend(kind == INVERTED ? ~value : value, size, true), size));
}

static struct operand mask_of(unsigned first, unsigned count)
{
    return operand_immediate((int64_t)(((UINT64_C(2) << (count - 1)) - 1) << (first & 63)), 8);
}

/* Shifts and extensions are special cases of the bit-field moves. */
static void bit_field(uint32_t word, struct insn *insn)
{
    unsigned size = size_of(word), width = 8 * size, rotation = bits(word, 21, 16), taken = bits(word, 15, 10) + 1;
    bool is_signed = !bits(word, 30, 29), whole_bytes = taken == 8 || taken == 16 || taken == 32;
    insn->dst = arm64_write(insn, word, RD, size, OR_ZERO);
    insn->src[0] = arm64_read(insn, word, RN, size, OR_ZERO);
    if (bit(word, 29)) {
        arm64_read(insn, word, RD, size, OR_ZERO);
        insn->op = OP_BITS_INSERT;
        insn->src[1] = taken > rotation ? mask_of(0, taken - rotation) : mask_of(width - rotation, taken);
    } else if (taken == width) {
        insn->op = is_signed ? OP_SHIFT_RIGHT_SIGNED : OP_SHIFT_RIGHT;
        insn->src[1] = operand_immediate(rotation, 1);
    } else if (taken == rotation || (whole_bytes && taken < rotation)) {
        insn->op = OP_SHIFT_LEFT;
        insn->src[0].size = taken == rotation ? size : taken / 8;
        insn->src[0].is_signed = is_signed;
        insn->src[1] = operand_immediate((int64_t)width - rotation, 1);
    } else if (whole_bytes && !rotation) {
        insn->src[0].size = taken / 8;
        insn->src[0].is_signed = is_signed;
        move(insn, insn->src[0]);
    } else if (taken > rotation) {
        insn->op = OP_BITS_EXTRACT;
        insn->src[1] = mask_of(rotation, taken - rotation);
    } else {
        insn->op = OP_BITS_DEPOSIT;
        insn->src[1] = mask_of(width - rotation, taken);
    }
}

static void three_registers(uint32_t word, struct insn *insn)
{
    insn->dst = arm64_write(insn, word, RD, size_of(word), OR_ZERO);
    insn->src[0] = arm64_read(insn, word, RN, size_of(word), OR_ZERO);
    insn->src[1] = arm64_read(insn, word, RM, size_of(word), OR_ZERO);
}

static void with_carry(uint32_t word, struct insn *insn)
{
    three_registers(word, insn);
    insn->regs_read |= reg_bit(REG_FLAGS);
    insn->regs_written |= bit(word, 29) ? reg_bit(REG_FLAGS) : 0;
}

static void conditional_compare(uint32_t word, struct insn *insn)
{
    arm64_read(insn, word, RN, size_of(word), OR_ZERO);
    if (!bit(word, 11))
        arm64_read(insn, word, RM, size_of(word), OR_ZERO);
    insn->regs_read |= reg_bit(REG_FLAGS);
    insn->regs_written = reg_bit(REG_FLAGS);
}

static void conditional_select(uint32_t word, struct insn *insn)
{
    three_registers(word, insn);
    insn->regs_read |= reg_bit(REG_FLAGS);
    insn->condition = bits(word, 15, 12);
    insn->op = bit(word, 30) || bit(word, 10) ? OP_OTHER : OP_SELECT;
    if (!bit(word, 30) && bit(word, 10) && insn->src[0].kind != OPERAND_REG && insn->src[1].kind != OPERAND_REG)
        insn->op = OP_CONDITION;
}

static void divide(uint32_t word, struct insn *insn)
{
    three_registers(word, insn);
    insn->cost = COST_SLOW;
}

static void shift_by_register(uint32_t word, struct insn *insn)
{
    static const uint8_t ops[] = {OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_SHIFT_RIGHT_SIGNED, OP_OTHER};
    three_registers(word, insn);
    insn->op = ops[bits(word, 11, 10)];
}

static void one_source(uint32_t word, struct insn *insn)
{
    arm64_read(insn, word, RN, size_of(word), OR_ZERO);
    arm64_write(insn, word, RD, size_of(word), OR_ZERO);
}

static void multiply(uint32_t word, struct insn *insn)
{
    three_registers(word, insn);
    insn->cost = COST_MODERATE;
    if (bit(word, 22)) /* the upper half of the product */
        return;
    struct operand addend = arm64_read(insn, word, RA, size_of(word), OR_ZERO);
    for (int i = 0; i < 2 && bit(word, 21); i++) {
        insn->src[i].size = 4;
        insn->src[i].is_signed = !bit(word, 23);
    }
    if (bit(word, 15)) /* subtracts */
        return;
    insn->op = addend.kind == OPERAND_REG ? OP_MUL_ADD : OP_MUL;
    if (insn->op == OP_MUL_ADD)
        insn->src[2] = addend;
}

static const struct arm64_group groups[] = {
    {0x1f800000, 0x11000000, add_immediate},
    {0x1f000000, 0x0a000000, logical_shifted},
    {0x1f800000, 0x12800000, move_wide},
    {0x1f000000, 0x10000000, pc_relative},
    {0x1f200000, 0x0b000000, add_shifted},
    {0x1f200000, 0x0b200000, add_extended},
    {0x1f800000, 0x12000000, logical_immediate},
    {0x1f800000, 0x13000000, bit_field},
    {0x1f800000, 0x13800000, three_registers},
    {0x1fe0fc00, 0x1a000000, with_carry},
    {0x1fe00000, 0x1a400000, conditional_compare},
    {0x1fe00000, 0x1a800000, conditional_select},
    {0x7fe0f800, 0x1ac00800, divide},
    {0x7fe0f000, 0x1ac02000, shift_by_register},
    {0x7fe0e000, 0x1ac04000, three_registers},
    {0x7fff0000, 0x5ac00000, one_source},
    {0x1f000000, 0x1b000000, multiply},
    {0, 0, arm64_decode_opaque},
};

void arm64_decode_integer(uint32_t word, struct insn *insn)
{
    arm64_dispatch(groups, word, insn);
}
