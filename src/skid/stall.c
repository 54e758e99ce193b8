#include "skid/stall.h"

/* A step's `nature`. Its low bits hold an enum stall. */
enum { STALL_MASK = 3, READS = 1 << 2, WRITES = 1 << 3, FUSIBLE = 1 << 4, KNOWN = 1 << 5 };

/** Optimised code uses the frame pointer's register for anything, so the prologue has to show that it holds a frame. */
static bool has_frame(const struct routine *routine)
{
    enum { PROLOGUE = 4 };
    const struct arch *arch = routine->flow->arch;
    struct insn insn;
    for (size_t i = 0; i < MIN(routine->count, PROLOGUE); i++) {
        step_decode(&routine->steps[i], &insn);
        if (insn.regs_written & reg_bit(arch->frame_pointer))
            return insn.regs_read == reg_bit(arch->stack_pointer) && !insn.memory.reads;
    }
    return false;
}

static bool is_near(const struct routine *routine, const struct memory_ref *memory)
{
    const struct arch *arch = routine->flow->arch;
    return memory->index == REG_NONE &&
           (memory->base == arch->stack_pointer || memory->base == REG_PC || memory->base == REG_NONE ||
            (memory->base == arch->frame_pointer && has_frame(routine)));
}

static enum stall stall_of(const struct routine *routine, const struct insn *insn)
{
    if (insn->cost == COST_SLOW)
        return STALL_LONG;
    if ((insn->memory.reads || insn->memory.writes) && !is_near(routine, &insn->memory))
        return STALL_MEMORY;
    return insn->cost == COST_MODERATE ? STALL_SHORT : STALL_NONE;
}

/* Threads that race here all store the same. */
static unsigned nature_of(struct step *step)
{
    unsigned nature = __atomic_load_n(&step->nature, __ATOMIC_RELAXED);
    if (nature)
        return nature;
    struct insn insn;
    step_decode(step, &insn);
    nature = KNOWN | stall_of(step_routine(step), &insn) | (insn.memory.reads ? READS : 0) |
             (insn.memory.writes ? WRITES : 0) | (insn.fusible ? FUSIBLE : 0);
    __atomic_store_n(&step->nature, nature, __ATOMIC_RELAXED);
    return nature;
}

enum stall step_stall(struct step *step)
{
    return nature_of(step) & STALL_MASK;
}

bool step_reads_memory(struct step *step)
{
    return nature_of(step) & READS;
}

bool step_writes_memory(struct step *step)
{
    return nature_of(step) & WRITES;
}

bool step_is_fusible(struct step *step)
{
    return nature_of(step) & FUSIBLE;
}
