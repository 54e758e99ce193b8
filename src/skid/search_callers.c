#include "skid/arrival.h"
#include "skid/frequency.h"
#include "skid/search.h"
#include "skid/stall.h"

enum { MAX_UNSAMPLED = 256 };

/** A caller whose call takes all the time gets no samples itself. In a small program it can be looked for. */
static void add_unsampled_callers(struct search *search, const struct routine *entered)
{
    if (!flow_open_all(entered->flow))
        return;
    size_t limit = search_count(search) + MAX_UNSAMPLED;
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start);
         link && search_count(search) < limit; link = link->next)
        search_add(search, link->from, true);
    for (size_t i = 0; i < entered->flow->routines.len && search_count(search) < limit; i++)
        if (entered->flow->routines.items[i].routine)
            search_add_all(search, entered->flow->routines.items[i].routine->indirect_calls, true);
}

static void add_frequent_indirect_calls(struct search *search)
{
    for (size_t i = 0; i < MAX_GUESSES && search->survey->indirect_calls[i].step; i++)
        search_add(search, search->survey->indirect_calls[i].step, true);
}

/** For an entry that no call with samples leads to. Each way of guessing is tried only if the one before fails. */
static void guess_callers(struct search *search, const struct routine *entered, const struct routine *calling)
{
    size_t before = search_count(search);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (search_count(search) < before + MAX_GUESSES && survey_has_samples(search->survey, step_routine(link->from)))
            search_add(search, link->from, false);
    if (search_count(search) == before && calling)
        search_add_all(search, calling->indirect_calls, calling->indirect_calls.len > 1);
    if (search_count(search) == before && frequency_shows_stall(search->census, search->arrival))
        add_unsampled_callers(search, entered);
    if (search_count(search) == before)
        add_frequent_indirect_calls(search);
}

/** Whether an entry's peak dwarfs all the samples around its known callers, none of which can stall. */
static bool needs_other_caller(const struct search *search)
{
    const float dwarfs = 2;
    float around = 0;
    if (!frequency_shows_great_stall(search->census, search->arrival))
        return false;
    for (size_t i = 0; i < search_count(search); i++) {
        struct step *from = search_edge(search, i)->from;
        if (step_stall(from) >= STALL_MEMORY)
            return false;
        around += frequency_samples_around(from, search->census);
    }
    return search->arrival->weight > dwarfs * around;
}

void search_callers(struct search *search)
{
    struct routine *entered = step_routine(search->arrival->key.site->step),
                   *calling = arrival_calling_routine(search->arrival);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (frequency_of(link->from, search->census) || step_routine(link->from) == calling)
            search_add(search, link->from, false);
    struct namesakes stubs = entered->is_plt ? (struct namesakes){0} : survey_namesakes(search->survey, entered);
    for (size_t i = 0; i < stubs.count; i++)
        search_add_all(search, stubs.items[i]->indirect_jumps, false);
    bool has_caller = false;
    for (size_t i = 0; i < search_count(search); i++)
        has_caller |= step_routine(search_edge(search, i)->from) != entered;
    if (!has_caller)
        guess_callers(search, entered, calling);
    if (needs_other_caller(search)) {
        add_frequent_indirect_calls(search);
        add_unsampled_callers(search, entered);
    }
}
