/* Reads a routine's code from end to end. It changes nothing else, so each thread can do it with its own sweeper. */
#pragma once

#include "skid/routine.h"

/** Zeroed, it is ready. The routines live as long as it does. */
struct sweeper {
    struct precip_arena arena;
    /* Of the routine that is being read. */
    PRECIP_VEC(struct step) steps;
    PRECIP_VEC(uint32_t) transfers;
    PRECIP_VEC(struct inner_jump) jumps;
    PRECIP_VEC(struct far_case) far_cases;
};

/** Links nothing outside the routine. Only the code of a BINARY_FILE may be read on another thread. */
struct routine *sweep_routine(struct sweeper *sweeper, struct flow *flow, const struct flow_routine *wanted);
void sweeper_fini(struct sweeper *sweeper);

static inline void sweeper_note_jump(struct sweeper *sweeper, const struct step *jump, struct step *target)
{
    struct chunk *chunk = &step_routine(target)->chunks[target->offset / CHUNK_BYTES];
    precip_vec_push(&sweeper->jumps, (struct inner_jump){jump->index, target->offset % CHUNK_BYTES, chunk->last_jump});
    chunk->last_jump = sweeper->jumps.len - 1;
    target->is_target = true;
}
