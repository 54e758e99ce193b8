/* Where calls lead, as far as the code and its names tell. */
#pragma once

#include "skid/flow.h"
#include "skid/naming.h"

/** Whether calls lead to this instruction, as far as the symbols tell. */
static inline bool step_is_entry(const struct step *step)
{
    return step_is_first(step) && !step_routine(step)->is_cold;
}

enum { MAX_REACHED = 16 };

/** A routine, and those that it jumps to: its cold parts and its tail calls. */
struct reach {
    struct routine *routines[MAX_REACHED];
    size_t count;
    bool open; /* there are others, behind an indirect jump or past the limit */
};

/** What a direct call can run without another call. */
struct reach call_reach(const struct step *call);

/** Whether a direct call names the routine, or a stub for it. */
bool call_leads_to(const struct step *call, struct routine *routine);
