#include "skid/stall.h"

/** Optimised code uses the frame pointer's register for anything, so the prologue has to show that it holds a frame. */
static bool step_uses_frame(struct step *step)
{
    enum { PROLOGUE = 4 };
    struct routine *routine = step_routine(step);
    const struct arch *arch = routine->flow->arch;
    for (size_t i = 0; step_insn(step)->memory.base == arch->frame_pointer && i < MIN(routine->count, PROLOGUE); i++) {
        const struct insn *insn = step_insn(&routine->steps[i]);
        if (insn->regs_written & reg_bit(arch->frame_pointer))
            return insn->regs_read == reg_bit(arch->stack_pointer) && !insn->memory.reads;
    }
    return false;
}

enum stall step_stall(struct step *step)
{
    const struct insn *insn = step_insn(step);
    const struct memory_ref *memory = &insn->memory;
    if (insn->cost == COST_SLOW)
        return STALL_LONG;
    bool is_near =
        memory->index == REG_NONE && (memory->base == step_arch(step)->stack_pointer || memory->base == REG_PC ||
                                      memory->base == REG_NONE || step_uses_frame(step));
    if ((memory->reads || memory->writes) && !is_near)
        return STALL_MEMORY;
    return insn->cost == COST_MODERATE ? STALL_SHORT : STALL_NONE;
}
