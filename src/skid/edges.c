#include "skid/edges.h"

#include "skid/arrival.h"
#include "skid/search.h"

/** With the returns of its cold parts and tail calls, if those have samples. */
static void add_returns_of(struct search *search, const struct routine *routine)
{
    search_add_all(search, routine->returns, false);
    for (size_t i = 0; i < routine->exits.len; i++) {
        uint64_t target = step_target(routine->exits.items[i]);
        const struct flow_routine *part = precip_map_find(&routine->flow->routines, target);
        if (part && part->routine && survey_has_samples(search->survey, part->routine))
            search_add_all(search, part->routine->returns, false);
    }
}

static void add_named_returns(struct search *search, struct routine *stub)
{
    struct namesakes named = survey_namesakes(search->survey, stub);
    for (size_t i = 0; i < named.count; i++)
        add_returns_of(search, named.items[i]);
}

static void add_open_returns(struct search *search, struct step *call)
{
    for (const struct callee *callee = survey_callees(search->survey, call); callee; callee = callee->next)
        add_returns_of(search, callee->routine);
    bool has_return = false;
    for (size_t i = 0; i < search_count(search); i++)
        has_return |= search_edge(search, i)->from->flow == FLOW_RETURN;
    if (has_return)
        return;
    size_t before = search_count(search);
    struct reach reach = call_reach(call);
    for (size_t i = 0; i < reach.count; i++)
        if (reach.routines[i]->is_plt)
            add_named_returns(search, reach.routines[i]);
    if (search_count(search) == before)
        search_add(search, NULL, true);
}

static void add_open_jumps(struct search *search)
{
    struct step *sampled = search->arrival->key.site->step;
    for (const struct link *link = flow_transfers_to(step_routine(sampled)->flow, step_addr(sampled)); link;
         link = link->next)
        if (link->from->flow != FLOW_CALL && survey_has_samples(search->survey, step_routine(link->from)))
            search_add(search, link->from, false);
    for (const struct callee *callee =
             search->arrival->key.call ? survey_callees(search->survey, search->arrival->key.call) : NULL;
         callee; callee = callee->next)
        for (size_t i = 0; callee->routine != step_routine(sampled) && i < callee->routine->indirect_jumps.len; i++) {
            struct step *jump = callee->routine->indirect_jumps.items[i];
            const struct skid_site *site = step_site(jump, search->census);
            if (!jump->has_table && site && !site_foreseen(site))
                search_add(search, jump, true);
        }
}

/** A jump that was seen heading here counts, unless the return address says that the call was another. */
static void add_inflows(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    if (arrival->key.call && !(arrival->openings & OPEN_TAIL))
        return;
    for (const struct inflow *inflow = arrival->key.site->junction->inflows; inflow; inflow = inflow->next)
        if (!arrival->key.call || inflow->from->flow != FLOW_CALL)
            search_add(search, inflow->from, false);
}

static void add_edges(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    struct step *sampled = arrival->key.site->step;
    for (size_t i = 0; i < arrival->candidate_count; i++)
        precip_vec_push(&search->census->edges,
                        (struct edge){arrival->candidates[i].step, .trail = arrival->candidates[i].trail});
    if (arrival->key.recorded)
        return;
    for (const struct link *link = step_inbound(sampled).afar; link != arrival->last_link; link = link->next)
        search_add(search, link->from, false);
    add_inflows(search);
    if (arrival->openings & (OPEN_TAIL | OPEN_ORPHAN))
        add_open_jumps(search);
    if (arrival->openings & OPEN_CALLER)
        search_callers(search);
    if (arrival->openings & OPEN_RETURN)
        add_open_returns(search, sampled - 1);
    search_behind_stub(search);
    search_hidden_jumps(search);
}

void edges_list(struct survey *survey)
{
    struct census *census = survey->census;
    precip_vec_reserve(&census->edges, 4 * census->joined.len);
    precip_vec_each (site, &census->joined) {
        struct junction *junction = site_in_turn(site, census->joined.items + census->joined.len)->junction;
        for (struct arrival *arrival = &junction->arrival; arrival; arrival = arrival->next_of_site) {
            struct search search = {census, survey, arrival, census->edges.len};
            if (arrival->weight)
                add_edges(&search);
            arrival->edges = (struct span){search.first_edge, search_count(&search)};
        }
    }
}
