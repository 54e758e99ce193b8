#include "skid/survey.h"

#include "skid/arrival.h"
#include "skid/frequency.h"
#include "skid/search.h"
#include "skid/weights.h"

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
    struct skid_site *site = arrival_site_at(survey->skid, seen->key.next, from->event);
    if (!site || !site->step)
        return;
    struct junction *to = weights_junction(survey->skid, site);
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

static void note_indirect_call(struct survey *survey, struct step *call)
{
    if (site_foreseen(step_site(call, survey->event)))
        return;
    rank(survey->indirect_calls, MAX_GUESSES, (struct ranked){call, .score = frequency_at_most(call, survey->event)});
}

static uint32_t name_hash(struct routine *routine)
{
    struct link_name name = routine_link_name(routine);
    return precip_hash(name.text, name.length);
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

static void note_site(struct survey *survey, struct skid_site *site)
{
    struct routine *routine = step_routine(site->step);
    /* Neighbours in the list are mostly of one routine. */
    if (!survey->sampled.len || precip_vec_last(&survey->sampled)->key != routine)
        precip_map_put(&survey->sampled, routine, NULL);
    /* Code that was read later may jump here, and so may a hidden jump if the way in has no samples. */
    if (site->step->is_target ||
        (search_may_hide_jump(site, site->weight) && !step_weight(site->step - 1, site->event)))
        weights_junction(survey->skid, site);
}

static void note_routine(struct survey *survey, uint32_t id)
{
    struct routine *routine = survey->sampled.items[id].key;
    if (routine_is_plt(routine))
        precip_vec_push(&survey->stubs, routine);
    if (routine_is_variant(routine))
        precip_vec_push(&survey->variants, routine);
    if (routine->symbol)
        precip_index_add(&survey->by_name, name_hash(routine), id);
    for (size_t i = 0; i < routine->indirect_calls.len; i++)
        note_indirect_call(survey, routine->indirect_calls.items[i]);
}

struct survey survey_take(struct skid *skid, uint32_t event)
{
    struct survey survey = {skid, .event = event};
    precip_vec_each (listed, &skid->sites) {
        struct skid_site *site = site_in_turn(skid, listed);
        if (site->event == event && site->weight)
            note_site(&survey, site);
    }
    /* The list grows meanwhile. */
    for (size_t i = 0; i < skid->arrivals.len; i++) {
        const struct arrival *arrival = skid->arrivals.items[i];
        if (arrival->key.site->event == event && arrival->weight)
            note_arrival(&survey, arrival);
    }
    for (uint32_t id = 0; id < survey.sampled.len; id++)
        note_routine(&survey, id);
    return survey;
}

void survey_fini(struct survey *survey)
{
    precip_map_fini(&survey->calls);
    precip_map_fini(&survey->sampled);
    precip_vec_fini(&survey->stubs);
    precip_vec_fini(&survey->variants);
    precip_index_fini(&survey->by_name);
    precip_arena_fini(&survey->arena);
}

bool survey_has_samples(const struct survey *survey, struct routine *routine)
{
    return precip_map_find(&survey->sampled, routine);
}

static void offer_namesake(struct namesakes *found, struct routine *routine, struct routine *other, bool exactly)
{
    bool matches = routine_is_plt(routine) ? stub_names(routine, other, exactly) : stub_names(other, routine, exactly);
    if (matches && found->count < MAX_GUESSES)
        found->items[found->count++] = other;
}

struct namesakes survey_namesakes(const struct survey *survey, struct routine *routine)
{
    struct namesakes found = {0};
    precip_index_each (id, &survey->by_name, name_hash(routine))
        offer_namesake(&found, routine, survey->sampled.items[id].key, true);
    if (found.count)
        return found;
    if (routine_is_plt(routine))
        precip_vec_each (variant, &survey->variants)
            offer_namesake(&found, routine, *variant, false);
    else if (routine_is_variant(routine))
        precip_vec_each (stub, &survey->stubs)
            offer_namesake(&found, routine, *stub, false);
    return found;
}
