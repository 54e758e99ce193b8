#include "skid/clue.h"

__attribute__((noinline)) static void reg_layout_make(struct reg_layout *layout, const struct arch *arch, uint64_t abi,
                                                      uint64_t mask)
{
    uint64_t slots[64];
    for (size_t i = 0; i < 64; i++)
        slots[i] = i;
    struct regs regs;
    arch->load_regs(&(struct sample_regs){abi, mask, slots}, &regs);
    *layout = (struct reg_layout){arch, abi, mask, .known = regs.known};
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        layout->slot[reg] = regs_has(&regs, reg) ? regs.value[reg] : 0;
}

void reg_layout_update(struct reg_layout *layout, const struct arch *arch, uint64_t abi, uint64_t mask)
{
    if (layout->mask != mask || layout->abi != abi || layout->arch != arch)
        reg_layout_make(layout, arch, abi, mask);
}

struct witness witness_of(struct reg_layout *layout, const struct arch *arch, const struct record *record)
{
    struct sample_regs sampled = record_regs(record);
    struct witness witness = {layout, NULL, record->sample.ip};
    if (sampled.mask || layout->arch != arch)
        reg_layout_update(layout, arch, sampled.abi, sampled.mask);
    if (!sampled.mask)
        return witness;
    witness.values = sampled.values;
    if (witness_has(&witness, REG_PC) && witness_reg(&witness, REG_PC) != witness.ip)
        witness.values = NULL;
    return witness;
}

static unsigned flags_pack(const struct flag_bits *bits, uint64_t flags)
{
    return (flags & bits->negative ? FLAG_NEGATIVE : 0) | (flags & bits->zero ? FLAG_ZERO : 0) |
           (flags & bits->carry ? FLAG_CARRY : 0) | (flags & bits->overflow ? FLAG_OVERFLOW : 0) |
           (flags & bits->parity ? FLAG_PARITY : 0) | (flags & bits->adjust ? FLAG_ADJUST : 0);
}

uint64_t flags_unpack(const struct arch *arch, unsigned packed)
{
    const struct flag_bits *bits = &arch->flags;
    return (packed & FLAG_NEGATIVE ? bits->negative : 0) | (packed & FLAG_ZERO ? bits->zero : 0) |
           (packed & FLAG_CARRY ? bits->carry : 0) | (packed & FLAG_OVERFLOW ? bits->overflow : 0) |
           (packed & FLAG_PARITY ? bits->parity : 0) | (packed & FLAG_ADJUST ? bits->adjust : 0);
}

static uint64_t compute(enum insn_op op, uint64_t a, uint64_t b)
{
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_MOVE_SIGNED:
        return value_extend(a, b, true);
    default:
        return a;
    }
}

static unsigned flags_after(const struct clue *clue, uint64_t a, uint64_t b, const struct flag_bits *bits)
{
    enum { NIBBLE_CARRY = 1 << 4 };
    uint64_t result = compute(clue->op, a, b);
    unsigned flags = (bits->parity && !__builtin_parity(result & UINT8_MAX) ? FLAG_PARITY : 0) |
                     (bits->adjust && ((a ^ b ^ result) & NIBBLE_CARRY) ? FLAG_ADJUST : 0);
    /* With the operands at the top of the word, every size carries and overflows alike. */
    unsigned unused = 64 - 8 * clue->size;
    a <<= unused, b <<= unused, result <<= unused;
    bool carry = false, overflow = false;
    if (clue->op == OP_ADD) {
        carry = result < a;
        overflow = (int64_t)((a ^ result) & (b ^ result)) < 0;
    } else if (clue->op == OP_SUB) {
        carry = (a < b) == bits->carry_is_borrow;
        overflow = (int64_t)((a ^ b) & (a ^ result)) < 0;
    }
    return flags | ((int64_t)result < 0 ? FLAG_NEGATIVE : 0) | (result ? 0 : FLAG_ZERO) | (carry ? FLAG_CARRY : 0) |
           (overflow ? FLAG_OVERFLOW : 0);
}

static inline bool term_value(const struct term *term, const struct witness *witness, uint64_t *value)
{
    *value = term->offset;
    if (term->reg == REG_PC)
        *value += witness->ip;
    else if (witness_has(witness, term->reg))
        *value += witness_reg(witness, term->reg);
    else
        return term->reg == REG_NONE;
    return true;
}

bool clue_holds(const struct clue *clue, const struct witness *witness, int flags)
{
    uint64_t a, b, result;
    if (clue->kind == CLUE_FLAGS_REMAIN)
        return flags < 0 || (clue->mask >> flags & 1);
    if (!term_value(&clue->a, witness, &a) || !term_value(&clue->b, witness, &b))
        return true;
    const struct flag_bits *bits = &witness->layout->arch->flags;
    if (clue->kind == CLUE_FLAGS_WERE)
        return clue->mask >> flags_after(clue, a, b, bits) & 1;
    if (clue->kind == CLUE_FLAGS_EQUAL)
        return flags < 0 || !((flags_after(clue, a, b, bits) ^ flags) & clue->mask);
    return !term_value(&clue->result, witness, &result) ||
           !((compute(clue->op, a, b) ^ result) & clue->mask) == (clue->kind == CLUE_EQUAL);
}

int witness_flags(const struct witness *witness)
{
    return witness_has(witness, REG_FLAGS)
               ? (int)flags_pack(&witness->layout->arch->flags, witness_reg(witness, REG_FLAGS))
               : -1;
}
