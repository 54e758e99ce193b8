#include "fields/usage.h"

enum { REACH = 12 /* instructions */ };

static bool runs_on(struct step *step)
{
    return step->flow == FLOW_NEXT && step_after(step);
}

static bool same_place(const struct memory_ref *a, const struct memory_ref *b)
{
    return a->base == b->base && a->index == b->index && a->scale == b->scale && a->displacement == b->displacement;
}

static uint64_t address_regs(const struct memory_ref *memory)
{
    return reg_bit(memory->base) | reg_bit(memory->index);
}

static struct step *store_after(struct step *load)
{
    const struct memory_ref *memory = &step_insn(load)->memory;
    for (struct step *step = load; step - load < REACH && runs_on(step); step++) {
        if (step_insn(step)->regs_written & address_regs(memory))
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

/* The next instruction in a straight line that reads what `writer` put in its register. */
static struct step *next_reader(struct step *writer)
{
    const struct operand *held = &step_insn(writer)->dst;
    uint64_t reg = held->kind == OPERAND_REG ? reg_bit(held->reg) : 0;
    for (struct step *step = writer; reg && step - writer < REACH && runs_on(step);) {
        if (step_insn(++step)->regs_read & reg)
            return step;
        reg &= ~step_insn(step)->regs_written;
    }
    return NULL;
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

/* Clearing bits and then merging or storing is how a bit field is assigned; the cleared bits are the ones meant. */
static bool makes_room(struct step *masking)
{
    struct step *next = next_reader(masking);
    return next && (step_insn(next)->op == OP_OR || step_insn(next)->op == OP_ADD || step_insn(next)->memory.writes) &&
           (step_insn(next)->op != OP_ADD || step_insn(next)->src[1].kind != OPERAND_IMMEDIATE);
}

/* False when the trail ends with this instruction. */
static bool follow(struct trace *trace, struct step *step, bool written_back)
{
    const struct insn *insn = step_insn(step);
    bool is_move = insn->op == OP_MOVE || insn->op == OP_MOVE_SIGNED;
    uint64_t constant = insn->src[1].immediate;
    if (insn->src[0].reg == REG_OTHER || (!is_move && insn->src[1].kind != OPERAND_IMMEDIATE))
        return false;
    if (insn->op != OP_BITS_INSERT)
        keep(trace, value_extend(UINT64_MAX, insn->src[0].size, false));
    switch (insn->op) {
    case OP_AND:
        keep(trace, insn->memory.writes || (written_back && makes_room(step)) ? ~constant : constant);
        return false;
    case OP_OR:
    case OP_XOR:
    case OP_TEST:
    case OP_BITS_EXTRACT:
    case OP_BITS_INSERT:
    case OP_OTHER: /* a branch on a bit */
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
        return is_move;
    }
}

static uint64_t bits_used(struct step *step, bool written_back)
{
    uint64_t all = value_extend(UINT64_MAX, step_insn(step)->memory.size, false);
    struct trace trace = {.bits = all};
    for (int hops = 0; step && hops < REACH && follow(&trace, step, written_back); hops++)
        step = next_reader(step);
    return trace.bits == all ? 0 : trace.bits;
}

static enum use use_of(struct step *step)
{
    const struct insn *insn = step_insn(step);
    if (insn->memory.is_float)
        return USE_FLOAT;
    if (insn->indirect)
        return USE_POINTER;
    struct step *reader = insn->op == OP_MOVE ? next_reader(step) : step;
    if (!reader)
        return USE_UNKNOWN;
    const struct insn *user = step_insn(reader);
    if (reader != step && user->op != OP_ADDRESS && user->memory.base == insn->dst.reg)
        return USE_POINTER;
    /* Any member may be copied through an integer register. */
    bool computes = user->op == OP_ADDRESS || user->op == OP_MOVE_SIGNED || (user->op >= OP_ADD && user->op <= OP_TEST);
    return computes ? USE_INTEGER : USE_UNKNOWN;
}

struct usage usage_of(struct step *step)
{
    const struct memory_ref *memory = &step_insn(step)->memory;
    struct step *load = memory->reads ? step : load_before(step);
    if (!load)
        return (struct usage){.use = memory->is_float ? USE_FLOAT : USE_UNKNOWN};
    bool written_back = !step_insn(load)->memory.writes && store_after(load);
    return (struct usage){use_of(load), bits_used(load, written_back), written_back};
}
