#include "fields/usage.h"

enum { REACH = 14 /* instructions */ };

/** Walks on from an instruction along the likely path, and forgets the constants that are overwritten. */
struct walk {
    struct step *step;
    struct regs constants;
    int left;
};

/* A branch backwards closes a loop, and is taken. */
static const struct insn *advance(struct walk *walk)
{
    struct step *step = walk->step;
    if (!step || walk->left-- <= 0)
        return NULL;
    walk->constants.known &= ~step_insn(step)->regs_written;
    if (step_is_direct_jump(step) && (step->flow == FLOW_JUMP || step->target_offset < 0))
        walk->step = step_inner_target(step);
    else
        walk->step = step->flow == FLOW_NEXT || step->flow == FLOW_BRANCH ? step_after(step) : NULL;
    return walk->step ? step_insn(walk->step) : NULL;
}

static uint64_t operand_bit(const struct operand *operand)
{
    return operand->kind == OPERAND_REG ? reg_bit(operand->reg) : 0;
}

/* Moves to the next instruction that reads what this one puts in its register. */
static const struct insn *advance_to_reader(struct walk *walk)
{
    uint64_t held = operand_bit(&step_insn(walk->step)->dst);
    for (const struct insn *insn; held && (insn = advance(walk)); held &= ~insn->regs_written)
        if (insn->regs_read & held)
            return insn;
    return NULL;
}

static bool same_place(const struct memory_ref *a, const struct memory_ref *b)
{
    return a->base == b->base && a->index == b->index && a->scale == b->scale && a->displacement == b->displacement;
}

static struct step *store_after(struct step *load)
{
    const struct memory_ref *memory = &step_insn(load)->memory;
    for (struct step *step = load; step - load < REACH && step->flow == FLOW_NEXT && step_after(step); step++) {
        if (step_insn(step)->regs_written & (reg_bit(memory->base) | reg_bit(memory->index)))
            break;
        if (step_insn(step + 1)->memory.writes && same_place(memory, &step_insn(step + 1)->memory))
            return step + 1;
    }
    return NULL;
}

static struct step *load_before(struct step *store)
{
    for (struct step *step = store; store - step < REACH && step_continues_block(step);)
        if (step_insn(--step)->memory.reads && store_after(step) == store)
            return step;
    return NULL;
}

/* The operand that is not the loaded value, if it is a constant. */
static bool constant_operand(const struct walk *walk, uint64_t *constant)
{
    const struct insn *insn = step_insn(walk->step);
    return operand_value(&insn->src[1], &walk->constants, constant) ||
           (insn->src[1].kind == OPERAND_MEMORY && operand_value(&insn->src[0], &walk->constants, constant));
}

/* Whether the result is merged with another register or stored, rather than computed with. */
static bool is_merged(struct walk walk)
{
    const struct insn *next = advance_to_reader(&walk);
    return next &&
           (next->op == OP_OR || next->memory.writes || (next->op == OP_ADD && next->src[1].kind == OPERAND_REG) ||
            (next->op == OP_ADDRESS && next->memory.index != REG_NONE));
}

/* A bit field is assigned by clearing its bits in a copy of what was loaded. 0 if that does not happen. */
static uint64_t bits_replaced(struct walk walk, const struct step *store)
{
    uint64_t copies = 0, constant;
    for (const struct insn *insn = step_insn(walk.step); insn && walk.step != store; insn = advance(&walk)) {
        bool takes_copy = !copies || ((operand_bit(&insn->src[0]) | operand_bit(&insn->src[1])) & copies);
        if (insn->op == OP_BITS_INSERT && (operand_bit(&insn->dst) & copies))
            return insn->src[1].immediate;
        if (insn->op == OP_AND && takes_copy && constant_operand(&walk, &constant) && is_merged(walk))
            return ~constant;
        copies &= ~insn->regs_written;
        copies |= insn->op == OP_MOVE && takes_copy ? operand_bit(&insn->dst) : 0;
        if (!copies)
            break;
    }
    return 0;
}

/** Follows the loaded bits through registers. */
struct trace {
    uint64_t bits; /* of the loaded value, that are left */
    int shift;     /* how far they have moved down */
};

static void keep(struct trace *trace, uint64_t mask)
{
    trace->bits &= trace->shift >= 0 ? mask << (trace->shift & 63) : mask >> (-trace->shift & 63);
}

/* False when the trail ends with this instruction. */
static bool follow(struct trace *trace, const struct walk *walk)
{
    const struct insn *insn = step_insn(walk->step);
    bool is_move = insn->op == OP_MOVE || insn->op == OP_MOVE_SIGNED;
    uint64_t constant = 0;
    if (insn->src[0].reg == REG_OTHER || (!is_move && !constant_operand(walk, &constant)))
        return false;
    keep(trace, value_extend(UINT64_MAX, insn->src[0].size, false));
    switch (insn->op) {
    case OP_AND:
        keep(trace, insn->memory.writes ? ~constant : constant);
        return false;
    case OP_OR:
    case OP_XOR:
    case OP_TEST:
    case OP_BITS_EXTRACT:
        keep(trace, constant);
        return false;
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_RIGHT_SIGNED:
        keep(trace, UINT64_MAX << (constant & 63));
        trace->shift += (int)(constant & 63);
        return true;
    case OP_SHIFT_LEFT:
        trace->shift -= (int)(constant & 63);
        keep(trace, value_extend(UINT64_MAX, insn->dst.size, false));
        return true;
    default:
        if (insn->flow == FLOW_BRANCH)
            keep(trace, constant);
        return is_move;
    }
}

static uint64_t bits_used(struct walk walk, const struct step *store)
{
    uint64_t all = value_extend(UINT64_MAX, step_insn(walk.step)->memory.size, false);
    uint64_t replaced = store ? bits_replaced(walk, store) & all : 0;
    struct trace trace = {.bits = all};
    while (!replaced && follow(&trace, &walk) && advance_to_reader(&walk))
        continue;
    return replaced ?: trace.bits == all ? 0 : trace.bits;
}

/* Any member may be copied through an integer register, so a move says nothing. */
static enum use use_of(struct walk walk)
{
    const struct insn *load = step_insn(walk.step), *user = load;
    if (load->memory.is_float || load->indirect)
        return load->indirect ? USE_POINTER : USE_FLOAT;
    while (user->op == OP_MOVE) {
        unsigned held = user->dst.reg;
        if (!(user = advance_to_reader(&walk)))
            return USE_UNKNOWN;
        if (user->memory.base == held || user->memory.index == held)
            return user->op != OP_ADDRESS && user->memory.base == held ? USE_POINTER : USE_INTEGER;
    }
    bool computes = user->op == OP_MOVE_SIGNED || user->op == OP_MUL_ADD || (user->op >= OP_ADD && user->op <= OP_TEST);
    return computes ? USE_INTEGER : USE_UNKNOWN;
}

struct usage usage_of(struct step *step, const struct regs *constants)
{
    const struct memory_ref *memory = &step_insn(step)->memory;
    struct walk walk = {memory->reads ? step : load_before(step), *constants, REACH};
    if (!walk.step)
        return (struct usage){.use = memory->is_float ? USE_FLOAT : USE_UNKNOWN};
    for (struct step *between = walk.step; between < step; between++)
        walk.constants.known &= ~step_insn(between)->regs_written;
    const struct step *store = step_insn(walk.step)->memory.writes ? NULL : store_after(walk.step);
    return (struct usage){use_of(walk), bits_used(walk, store), store != NULL};
}
