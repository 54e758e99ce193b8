/* arm64's loads and stores. */
#include "arch/arm64.h"

enum { PREFETCH_SIZE = 1 };

static bool is_vector(uint32_t word)
{
    return bit(word, 26);
}

static void set_base(uint32_t word, struct insn *insn, int64_t displacement)
{
    insn->memory.base = arm64_read(insn, word, RN, 8, OR_SP).reg;
    insn->memory.displacement = displacement;
}

static void write_back(struct insn *insn, int64_t step, bool before_access)
{
    insn->regs_written |= reg_bit(insn->memory.base);
    insn->memory.base_step = (int32_t)step;
    insn->memory.displacement = before_access ? step : 0;
}

static struct operand transferred(uint32_t word, struct insn *insn, enum arm64_field field, unsigned size, bool loads)
{
    insn->memory.is_float = is_vector(word) && size <= sizeof(double);
    if (is_vector(word))
        return (struct operand){.kind = OPERAND_REG, .reg = REG_OTHER, .size = size};
    return loads ? arm64_write(insn, word, field, size, OR_ZERO) : arm64_read(insn, word, field, size, OR_ZERO);
}

static struct operand set_access(struct insn *insn, unsigned size, bool loads)
{
    insn->memory.size = size;
    insn->memory.reads = loads;
    insn->memory.writes = !loads;
    return (struct operand){.kind = OPERAND_MEMORY, .reg = REG_NONE, .size = size};
}

static void transfer(uint32_t word, struct insn *insn, unsigned size, bool loads)
{
    struct operand memory = set_access(insn, size, loads);
    struct operand reg = transferred(word, insn, RD, loads && size < 4 ? 4 : size, loads);
    insn->op = OP_MOVE;
    insn->dst = loads ? reg : memory;
    insn->src[0] = loads ? memory : reg;
}

static void load_signed(uint32_t word, struct insn *insn, unsigned size, unsigned register_size)
{
    transfer(word, insn, size, true);
    insn->op = OP_MOVE_SIGNED;
    insn->dst.size = register_size;
}

/* Sets what is moved by the forms of `ldr` and `str`, and returns the size by which offsets are scaled. */
static unsigned transfer_one(uint32_t word, struct insn *insn)
{
    unsigned size = 1 << bits(word, 31, 30);
    if (is_vector(word) && bit(word, 23))
        size = 16;
    if (is_vector(word) || !bit(word, 23))
        transfer(word, insn, size, bit(word, 22));
    else if (size == 8)
        set_access(insn, PREFETCH_SIZE, true);
    else
        load_signed(word, insn, size, bit(word, 22) ? 4 : 8);
    return size;
}

static void scaled_offset(uint32_t word, struct insn *insn)
{
    set_base(word, insn, bits(word, 21, 10) * transfer_one(word, insn));
}

static void signed_offset(uint32_t word, struct insn *insn)
{
    transfer_one(word, insn);
    set_base(word, insn, signed_bits(word, 20, 12));
    if (bit(word, 10))
        write_back(insn, insn->memory.displacement, bit(word, 11));
}

static void register_offset(uint32_t word, struct insn *insn)
{
    unsigned size = transfer_one(word, insn);
    set_base(word, insn, 0);
    insn->memory.index = arm64_read(insn, word, RM, 8, OR_ZERO).reg;
    insn->memory.index_size = bit(word, 13) ? 8 : 4;
    insn->memory.index_is_signed = bit(word, 15);
    insn->memory.scale = bit(word, 12) ? size : 1;
}

static void literal(uint32_t word, struct insn *insn)
{
    unsigned kind = bits(word, 31, 30);
    if (is_vector(word) || kind < 2)
        transfer(word, insn, 4 << kind, true);
    else if (kind == 2)
        load_signed(word, insn, 4, 8);
    else
        set_access(insn, PREFETCH_SIZE, true);
    insn->memory.base = REG_PC;
    insn->memory.displacement = (int64_t)(insn->addr + signed_bits(word, 23, 5) * ARM64_INSN_SIZE);
}

static void transfer_two(uint32_t word, struct insn *insn, unsigned size)
{
    bool loads = bit(word, 22);
    struct operand memory = set_access(insn, 2 * size, loads);
    insn->op = OP_MOVE_PAIR;
    *(loads ? &insn->src[0] : &insn->dst) = memory;
    *(loads ? &insn->dst : &insn->src[0]) = transferred(word, insn, RD, size, loads);
    *(loads ? &insn->dst2 : &insn->src[1]) = transferred(word, insn, RA, size, loads);
}

static void pair(uint32_t word, struct insn *insn)
{
    enum { TAG_GRANULE = 16 };
    unsigned size = 4 << (is_vector(word) ? bits(word, 31, 30) : bit(word, 31));
    bool is_plain = is_vector(word) || !bit(word, 30), stores_tag = !is_plain && !bit(word, 22);
    transfer_two(word, insn, stores_tag ? 8 : size);
    set_base(word, insn, signed_bits(word, 21, 15) * (stores_tag ? TAG_GRANULE : size));
    if (bit(word, 23))
        write_back(insn, insn->memory.displacement, bit(word, 24));
    if (!is_plain) /* ldpsw and stgp */
        insn->op = OP_OTHER;
}

static void ordered(uint32_t word, struct insn *insn)
{
    transfer(word, insn, 1 << bits(word, 31, 30), bit(word, 22));
    set_base(word, insn, 0);
    insn->cost = COST_MODERATE;
}

static void load_acquire(uint32_t word, struct insn *insn)
{
    ordered(word | 1 << 22, insn);
}

static void exclusive(uint32_t word, struct insn *insn)
{
    if (bit(word, 21))
        transfer_two(word, insn, 4 << bit(word, 30));
    else
        transfer(word, insn, 1 << bits(word, 31, 30), bit(word, 22));
    set_base(word, insn, 0);
    if (insn->memory.writes) {
        arm64_write(insn, word, RM, 4, OR_ZERO);
        insn->op = OP_OTHER;
    }
    insn->memory.atomic = true;
    insn->cost = COST_SLOW;
}

static void atomic(uint32_t word, struct insn *insn, unsigned size, enum arm64_field given, enum arm64_field found)
{
    set_base(word, insn, 0);
    arm64_read(insn, word, given, size, OR_ZERO);
    arm64_write(insn, word, found, size, OR_ZERO);
    insn->memory.size = size;
    insn->memory.reads = insn->memory.writes = insn->memory.atomic = true;
    insn->cost = COST_SLOW;
}

static void atomic_update(uint32_t word, struct insn *insn)
{
    atomic(word, insn, 1 << bits(word, 31, 30), RM, RD);
}

static void compare_and_swap(uint32_t word, struct insn *insn)
{
    atomic(word, insn, 1 << bits(word, 31, 30), RD, RM);
    insn->regs_read |= insn->regs_written;
}

static void compare_and_swap_pair(uint32_t word, struct insn *insn)
{
    compare_and_swap(word, insn);
    compare_and_swap(word | 1 << RD | 1 << RM, insn);
    insn->memory.size = 8 << bit(word, 30);
}

static void authenticated_load(uint32_t word, struct insn *insn)
{
    transfer(word, insn, 8, true);
    set_base(word, insn, ((int64_t)bits(word, 20, 12) - (bit(word, 22) << 9)) * 8);
    if (bit(word, 11))
        write_back(insn, insn->memory.displacement, true);
}

static unsigned structure_size(uint32_t word)
{
    enum { REPLICATE = 3 };
    static const uint8_t registers[16] = {[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    if (!bit(word, 24))
        return registers[bits(word, 15, 12)] * (8 << bit(word, 30));
    unsigned scale = bits(word, 15, 14), count = (bit(word, 13) << 1 | bit(word, 21)) + 1;
    return count << (scale == REPLICATE ? bits(word, 11, 10) : scale + (scale == 2 && bit(word, 10)));
}

static void structure(uint32_t word, struct insn *insn)
{
    set_access(insn, structure_size(word), bit(word, 22));
    set_base(word, insn, 0);
    if (bit(word, 23))
        write_back(insn, arm64_read(insn, word, RM, 8, OR_ZERO).kind == OPERAND_REG ? 0 : insn->memory.size, false);
}

/* Memory tags, and the copy and set instructions, which advance all their registers. */
static void unmodelled(uint32_t word, struct insn *insn)
{
    arm64_decode_opaque(word, insn);
    insn->regs_written |= insn->regs_read;
    insn->memory.base = REG_OTHER;
    insn->memory.writes = true;
}

static const struct arm64_group groups[] = {
    {0x3b000000, 0x39000000, scaled_offset},
    {0x3a000000, 0x28000000, pair},
    {0x3b200000, 0x38000000, signed_offset},
    {0x3b200c00, 0x38200800, register_offset},
    {0x3b000000, 0x18000000, literal},
    {0x3f200c00, 0x19000000, signed_offset},
    {0x3fa00000, 0x08800000, ordered},
    {0x3fa00000, 0x08a00000, compare_and_swap},
    {0xbfa00000, 0x08200000, compare_and_swap_pair},
    {0x3f800000, 0x08000000, exclusive},
    {0x3fe0fc00, 0x38a0c000, load_acquire},
    {0x3f200c00, 0x38200000, atomic_update},
    {0xff200400, 0xf8200400, authenticated_load},
    {0xbe000000, 0x0c000000, structure},
    {0, 0, unmodelled},
};

void arm64_decode_memory(uint32_t word, struct insn *insn)
{
    arm64_dispatch(groups, word, insn);
}
