#include "skid/survey.h"

#include "skid/arrival.h"
#include "skid/census.h"
#include "skid/frequency.h"
#include "skid/search.h"

static void note_callee(struct survey *survey, struct step *call, struct routine *routine, float weight)
{
    struct call_entry *entry = precip_map_put(&survey->calls, call, NULL);
    struct callee *callee = precip_arena_alloc(&survey->arena, sizeof(*callee));
    *callee = (struct callee){routine, weight, entry->callees};
    entry->callees = callee;
}

const struct callee *survey_callees(const struct survey *survey, struct step *call)
{
    const struct call_entry *entry = precip_map_find(&survey->calls, call);
    return entry ? entry->callees : NULL;
}

static void note_foreseen(struct survey *survey, const struct observation *seen)
{
    struct skid_site *from = seen->key.arrival->key.site;
    from->junction->foreseen += seen->weight;
    struct skid_site *site = step_site(arrival_known_step_at(survey->skid, seen->key.next), survey->census);
    if (!site)
        return;
    struct junction *to = census_junction(survey->skid, survey->census, site);
    struct inflow *inflow = to->inflows;
    while (inflow && inflow->from != from->step)
        inflow = inflow->next;
    if (!inflow) {
        inflow = precip_arena_alloc(&survey->arena, sizeof(*inflow));
        *inflow = (struct inflow){from->step, 0, to->inflows};
        to->inflows = inflow;
    }
    inflow->weight += seen->weight;
}

const struct ranked *survey_indirect_calls(struct survey *survey)
{
    for (size_t id = 0; !survey->has_ranked && id < survey->sampled.len; id++) {
        struct steps calls = survey->sampled.items[id]->indirect_calls;
        for (struct step **call = calls.items; call < calls.items + calls.len; call++)
            if (!site_foreseen(step_site(*call, survey->census)))
                rank(survey->indirect_calls, MAX_GUESSES,
                     (struct ranked){*call, .score = frequency_at_most(*call, survey->census)});
    }
    survey->has_ranked = true;
    return survey->indirect_calls;
}

static void note_arrival(struct survey *survey, const struct arrival *arrival)
{
    struct routine *routine = step_routine(arrival->key.site->step);
    for (const struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival)
        if (seen->weight && seen->key.next.binary)
            note_foreseen(survey, seen);
    if (arrival->key.call)
        note_callee(survey, arrival->key.call, routine, arrival->weight);
}

static void note_sampled(struct survey *survey, const struct skid_site *site)
{
    struct routine *routine = step_routine(site->step);
    if (!site_weight(site, survey->census) || survey_has_samples(survey, routine))
        return;
    routine->surveyed = survey->number;
    precip_vec_push(&survey->sampled, routine);
}

/* Code that was read later may jump here, and so may a hidden jump if the way in has no samples. */
static void note_straight(struct survey *survey, struct skid_site *site)
{
    float weight = site_weight(site, survey->census);
    note_sampled(survey, site);
    if (site->step->is_target || (search_may_hide_jump(site, weight) && !step_weight(site->step - 1, survey->census)))
        census_junction(survey->skid, survey->census, site);
}

static void note_routine(struct survey *survey, uint32_t id)
{
    struct routine *routine = survey->sampled.items[id];
    if (routine->is_plt)
        precip_vec_push(&survey->stubs, routine);
    if (routine->is_variant)
        precip_vec_push(&survey->variants, routine);
    if (*routine->name)
        precip_index_add(&survey->by_name, routine->name_hash, id);
}

struct survey survey_take(struct skid *skid, struct census *census)
{
    struct survey survey = {skid, census, .number = ++skid->surveys};
    precip_vec_each (site, &census->straight)
        note_straight(&survey, site_in_turn(site, census->straight.items + census->straight.len));
    /* The list grows meanwhile. */
    for (size_t i = 0; i < census->joined.len; i++) {
        const struct skid_site *site =
            site_in_turn(census->joined.items + i, census->joined.items + census->joined.len);
        note_sampled(&survey, site);
        for (const struct arrival *arrival = &site->junction->arrival; arrival; arrival = arrival->next_of_site)
            if (arrival->weight)
                note_arrival(&survey, arrival);
    }
    for (uint32_t id = 0; id < survey.sampled.len; id++)
        note_routine(&survey, id);
    return survey;
}

void survey_fini(struct survey *survey)
{
    precip_map_fini(&survey->calls);
    precip_map_fini(&survey->rankings);
    precip_vec_fini(&survey->sampled);
    precip_vec_fini(&survey->stubs);
    precip_vec_fini(&survey->variants);
    precip_index_fini(&survey->by_name);
    precip_arena_fini(&survey->arena);
}

static void offer_namesake(struct namesakes *found, struct routine *routine, struct routine *other, bool exactly)
{
    bool matches = routine->is_plt ? stub_names(routine, other, exactly) : stub_names(other, routine, exactly);
    if (matches && found->count < MAX_GUESSES)
        found->items[found->count++] = other;
}

struct namesakes survey_namesakes(const struct survey *survey, struct routine *routine)
{
    struct namesakes found = {0};
    precip_index_each (id, &survey->by_name, routine->name_hash)
        offer_namesake(&found, routine, survey->sampled.items[id], true);
    if (found.count)
        return found;
    if (routine->is_plt)
        precip_vec_each (variant, &survey->variants)
            offer_namesake(&found, routine, *variant, false);
    else if (routine->is_variant)
        precip_vec_each (stub, &survey->stubs)
            offer_namesake(&found, routine, *stub, false);
    return found;
}
