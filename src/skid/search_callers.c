#include "skid/arrival.h"
#include "skid/frequency.h"
#include "skid/search.h"
#include "skid/stall.h"

/** In the unit of a frequency. Code that runs seldom gets a stray sample too, but many are proof. */
static float odds_of_running_often(const struct search *search, struct step *transfer)
{
    const float by_calls_in_loop[] = {0.05F, 1, 0.1F}, elsewhere = 0.1F, stray_samples = 2, stray_part = 5e-4F;
    float proof =
        frequency_samples_beside(transfer, search->census) / MAX(stray_samples, stray_part * search->census->weight);
    float odds = by_calls_in_loop[MIN(frequency_calls_in_loop(transfer), 2)] * (1 + proof * proof * proof);
    return step_routine(transfer)->flow == step_routine(search->arrival->key.site->step)->flow ? odds
                                                                                               : elsewhere * odds;
}

static void suspect(const struct search *search, struct step *transfer, struct ranked *suspects)
{
    if (step_stall(transfer) == STALL_MEMORY)
        rank(suspects, MAX_CALLERS, (struct ranked){transfer, .score = odds_of_running_often(search, transfer)});
}

static void suspect_routine(const struct search *search, const struct routine *routine, struct ranked *suspects)
{
    for (size_t i = 0; i < routine->indirect_calls.len; i++)
        suspect(search, routine->indirect_calls.items[i], suspects);
    for (size_t i = 0; i < routine->indirect_jumps.len; i++) {
        struct step *jump = routine->indirect_jumps.items[i];
        if (!jump->has_table && (step_is_first(frequency_block_start(jump)) || search_leaves_frame(jump)))
            suspect(search, jump, suspects);
    }
}

/** A caller whose call takes all the time gets few samples or none. In a small program even that can be looked for. */
static void rank_suspects(const struct search *search, struct flow *flow, bool everywhere, struct ranked *suspects)
{
    bool is_small = flow_open_all(flow);
    precip_vec_each (sampled, &search->survey->sampled)
        if (everywhere && !(is_small && (*sampled)->flow == flow))
            suspect_routine(search, *sampled, suspects);
    precip_vec_each (known, &flow->routines)
        if (is_small && known->routine)
            suspect_routine(search, known->routine, suspects);
}

static void add_stalling_callers(struct search *search, struct flow *flow, bool everywhere)
{
    bool is_new;
    struct ranked *suspects =
        precip_map_put(&search->survey->rankings, ((struct ranking_key){flow, everywhere}), &is_new)->best;
    if (is_new)
        rank_suspects(search, flow, everywhere, suspects);
    for (const struct ranked *found = suspects; found < suspects + MAX_CALLERS && found->step; found++)
        search_add(search, found->step, true)->hunch = found->score;
}

static void add_unsampled_callers(struct search *search, const struct routine *entered)
{
    add_stalling_callers(search, entered->flow, false);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start);
         link && search_count(search) < 2 * MAX_CALLERS; link = link->next)
        search_add(search, link->from, true);
}

static void add_frequent_indirect_calls(struct search *search)
{
    const struct ranked *calls = survey_indirect_calls(search->survey);
    for (size_t i = 0; i < MAX_GUESSES && calls[i].step; i++)
        search_add(search, calls[i].step, true);
}

/** For an entry that no call with samples leads to. Each way of guessing is tried only if the one before fails. */
static void guess_callers(struct search *search, const struct routine *entered, const struct routine *calling)
{
    size_t before = search_count(search);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start);
         link && search_count(search) < before + MAX_GUESSES; link = link->next)
        if (survey_has_samples(search->survey, step_routine(link->from)))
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
        if (search_edge(search, i)->guessed)
            continue;
        if (step_stall(from) >= STALL_MEMORY)
            return false;
        around += frequency_samples_around(from, search->census);
    }
    return search->arrival->weight > dwarfs * around;
}

static void add_calls_from(struct search *search, const struct routine *calling, const struct routine *entered)
{
    for (size_t i = 0; i < calling->direct_call_count && search_count(search) < MAX_CALLERS; i++)
        if (calling->direct_calls[i].target == entered->start)
            search_add(search, calling->direct_calls[i].link.from, false);
    for (size_t i = 0; i < calling->exits.len && search_count(search) < MAX_CALLERS; i++)
        if (step_target(calling->exits.items[i]) == entered->start)
            search_add(search, calling->exits.items[i], false);
}

/* A rarer one would not get a lot. */
static void add_frequent_callers(struct search *search, const struct routine *entered)
{
    bool is_new;
    struct ranked *callers =
        precip_map_put(&search->survey->rankings, ((struct ranking_key){entered, false}), &is_new)->best;
    for (const struct link *link = is_new ? flow_transfers_to(entered->flow, entered->start) : NULL; link;
         link = link->next)
        rank(callers, MAX_CALLERS, (struct ranked){link->from, .score = frequency_of(link->from, search->census)});
    for (const struct ranked *found = callers; found < callers + MAX_CALLERS && found->step; found++)
        search_add(search, found->step, false);
}

void search_callers(struct search *search)
{
    struct routine *entered = step_routine(search->arrival->key.site->step),
                   *calling = arrival_calling_routine(search->arrival);
    if (calling && calling->flow == entered->flow)
        add_calls_from(search, calling, entered);
    add_frequent_callers(search, entered);
    struct namesakes stubs = entered->is_plt ? (struct namesakes){0} : survey_namesakes(search->survey, entered);
    for (size_t i = 0; i < stubs.count; i++)
        search_add_all(search, stubs.items[i]->indirect_jumps, false);
    bool has_caller = false;
    for (size_t i = 0; i < search_count(search); i++)
        has_caller |= step_routine(search_edge(search, i)->from) != entered;
    if (!has_caller)
        guess_callers(search, entered, calling);
    if (needs_other_caller(search)) {
        add_stalling_callers(search, entered->flow, true);
        search->census->orphan_stalls++;
    }
}
