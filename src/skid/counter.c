#include "skid/counter.h"

enum { NEARBY = 24 };

/** The registers that the condition is made of; 0 if it reads memory, or is not known. */
static uint64_t tested_registers(struct step *branch)
{
    struct insn insn;
    step_decode(branch, &insn);
    if (!(insn.regs_read & reg_bit(REG_FLAGS)))
        return insn.regs_read;
    for (struct step *step = branch; branch - step < NEARBY && step_continues_block(step);) {
        step_decode(--step, &insn);
        if (insn.regs_written & reg_bit(REG_FLAGS))
            return insn.op == OP_OTHER || insn.memory.reads ? 0 : insn.regs_read;
    }
    return 0;
}

static bool is_increment(const struct insn *insn)
{
    return (insn->op == OP_ADD || insn->op == OP_SUB) && insn->src[1].kind == OPERAND_IMMEDIATE &&
           insn->src[0].kind == OPERAND_REG && insn->src[0].reg == insn->dst.reg;
}

/* What comes before the loop sets the counter up, so only code between the ends of its backward jumps counts. */
bool branch_tests_counter(struct step *branch)
{
    struct step *first = branch, *last = branch;
    const struct step *end = step_routine(branch)->steps + step_routine(branch)->count;
    for (struct step *step = branch; step < end && step - branch < NEARBY; step++) {
        struct step *head = step_inner_target(step);
        if (head && head <= branch && branch - head < NEARBY) {
            first = MIN(first, head);
            last = step;
        }
    }
    uint64_t tested = tested_registers(branch);
    bool steps = false;
    for (struct step *step = first; tested && step <= last; step++) {
        struct insn insn;
        step_decode(step, &insn);
        if (step->flow == FLOW_CALL || ((insn.regs_written & tested) && !is_increment(&insn)))
            return false;
        steps |= !!(insn.regs_written & tested);
    }
    return steps;
}
