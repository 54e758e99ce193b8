#include "skid/calls.h"

bool step_is_entry(const struct step *step)
{
    return step_is_first(step) && !strstr(routine_name(step_routine(step)), ".cold");
}

bool routine_is_variant(struct routine *routine)
{
    return !strncmp(routine_name(routine), "__", 2);
}

bool stub_names(struct routine *stub, struct routine *routine, bool exactly)
{
    const char *wanted = routine_name(stub), *name = routine_name(routine);
    size_t length = strcspn(wanted, "@");
    if (!wanted[length] || !length || routine_is_stub(routine))
        return false;
    if (!strncmp(name, wanted, length) && (!name[length] || name[length] == '@'))
        return true;
    if (exactly || !routine_is_variant(routine))
        return false;
    for (const char *at = name; (at = memmem(at, strlen(at), wanted, length)); at++)
        if ((at == name || at[-1] == '_') && (!at[length] || at[length] == '_' || at[length] == '@'))
            return true;
    return false;
}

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
