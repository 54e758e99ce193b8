#include "skid/calls.h"

static bool has_untabled_jump(struct routine *routine)
{
    if (routine->indirect_jumps.len)
        flow_open(routine);
    for (size_t i = 0; i < routine->indirect_jumps.len; i++)
        if (!routine->indirect_jumps.items[i]->has_table)
            return true;
    return false;
}

static bool reaches(const struct reach *reach, const struct routine *routine)
{
    for (size_t i = 0; i < reach->count; i++)
        if (reach->routines[i] == routine)
            return true;
    return false;
}

static void reach_target(struct reach *reach, const struct step *transfer)
{
    struct step *target =
        reach->count < MAX_REACHED ? flow_step_at(step_routine(transfer)->flow, step_target(transfer)) : NULL;
    if (!target)
        reach->open = true;
    else if (!reaches(reach, step_routine(target)))
        reach->routines[reach->count++] = step_routine(target);
}

struct reach call_reach(const struct step *call)
{
    struct reach reach = {.open = call->indirect};
    if (!call->indirect)
        reach_target(&reach, call);
    for (size_t i = 0; i < reach.count; i++) {
        struct routine *routine = reach.routines[i];
        reach.open |= has_untabled_jump(routine);
        for (size_t k = 0; k < routine->exits.len; k++)
            reach_target(&reach, routine->exits.items[k]);
    }
    return reach;
}

bool call_leads_to(const struct step *call, struct routine *routine)
{
    struct step *first = flow_step_at(step_routine(call)->flow, step_target(call));
    return first && (step_routine(first) == routine || stub_names(step_routine(first), routine, false));
}
