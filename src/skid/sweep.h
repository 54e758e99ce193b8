/* Reads a routine's code from end to end. It touches no binary, so each thread can do it with a sweeper of its own. */
#pragma once

#include "skid/routine.h"

struct routine_code {
    struct flow *flow;
    const struct symbol *symbol;
    uint64_t start;
    struct precip_bytes bytes; /* from `start` to the end of its segment */
    size_t size;               /* of the routine, which ROUTINE_OFFSET_BITS can span */
};

/** Zeroed, it is ready. The routines live as long as it does. */
struct sweeper {
    struct precip_arena arena;
    /* Of the routine that is being read. */
    PRECIP_VEC(struct step) steps;
    PRECIP_VEC(uint32_t) transfers;
    PRECIP_VEC(struct inner_jump) jumps;
    char gap[PRECIP_CACHE_LINE]; /* to the next thread's */
};

/** Links nothing outside the routine. */
struct routine *sweep_routine(struct sweeper *sweeper, const struct routine_code *code);
void sweeper_fini(struct sweeper *sweeper);
