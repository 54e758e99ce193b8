#include "skid/calls.h"

bool step_is_entry(const struct step *step)
{
    return step_is_first(step) && !strstr(routine_name(step_routine(step)), ".cold");
}

bool routine_is_variant(struct routine *routine)
{
    return !strncmp(routine_name(routine), "__", 2);
}

bool routine_is_plt(struct routine *routine)
{
    return routine_is_stub(routine) && strstr(routine_name(routine), "@plt");
}

struct link_name routine_link_name(struct routine *routine)
{
    /* The C library has one function for each pair, and its symbols prefer the second name. */
    static const char *const synonyms[][2] = {{"free", "cfree"}, {"memcpy", "memmove"}, {"bcmp", "memcmp"}};
    struct link_name name = {routine_name(routine), strcspn(routine_name(routine), "@")};
    for (size_t i = 0; i < PRECIP_COUNT(synonyms); i++)
        if (name.length == strlen(synonyms[i][0]) && !memcmp(name.text, synonyms[i][0], name.length))
            return (struct link_name){synonyms[i][1], strlen(synonyms[i][1])};
    return name;
}

static bool has_word(const char *name, struct link_name word)
{
    for (const char *at = name; (at = memmem(at, strlen(at), word.text, word.length)); at++)
        if ((at == name || at[-1] == '_') && strchr("_@", at[word.length]))
            return true;
    return false;
}

bool stub_names(struct routine *stub, struct routine *routine, bool exactly)
{
    if (!routine_is_plt(stub) || routine_is_plt(routine))
        return false;
    struct link_name wanted = routine_link_name(stub), name = routine_link_name(routine);
    if (wanted.length == name.length && !memcmp(wanted.text, name.text, name.length))
        return true;
    return !exactly && wanted.length && routine_is_variant(routine) && has_word(name.text, wanted);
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

bool call_leads_to(const struct step *call, struct routine *routine)
{
    struct step *first = flow_step_at(step_routine(call)->flow, step_target(call));
    return first && (step_routine(first) == routine || stub_names(step_routine(first), routine, false));
}
