#include "skid/edges.h"

#include "skid/arrival.h"
#include "skid/edge_flows.h"
#include "skid/frequency.h"
#include "skid/stall.h"

enum { MAX_UNSAMPLED = 256 };

/** The edges of one arrival, while they are being appended to the skid's. */
struct search {
    struct skid *skid;
    const struct survey *survey;
    const struct arrival *arrival;
    uint32_t event;
    size_t first_edge;
};

static size_t edge_count(const struct search *search)
{
    return search->skid->edges.len - search->first_edge;
}

static void add(struct search *search, struct step *from, bool guessed)
{
    struct skid *skid = search->skid;
    for (size_t i = search->first_edge; i < skid->edges.len; i++)
        if (skid->edges.items[i].from == from)
            return;
    precip_vec_push(&skid->edges, (struct edge){from, ANY_TRAIL, .guessed = guessed});
}

static void add_all(struct search *search, struct steps steps, bool guessed)
{
    for (size_t i = 0; i < steps.len; i++)
        add(search, steps.items[i], guessed);
}

/** With the returns of its cold parts and tail calls, if those have samples. */
static void add_returns_of(struct search *search, const struct routine *routine)
{
    add_all(search, routine->returns, false);
    for (size_t i = 0; i < routine->exits.len; i++) {
        uint64_t target = step_target(routine->exits.items[i]);
        const struct flow_routine *part = precip_map_find(&routine->flow->routines, target);
        if (part && survey_has_samples(search->survey, part->routine))
            add_all(search, part->routine->returns, false);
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
    for (size_t i = search->first_edge; i < search->skid->edges.len; i++)
        has_return |= search->skid->edges.items[i].from->flow == FLOW_RETURN;
    if (has_return)
        return;
    size_t before = edge_count(search);
    struct reach reach = call_reach(call);
    for (size_t i = 0; i < reach.count; i++)
        if (routine_is_plt(reach.routines[i]))
            add_named_returns(search, reach.routines[i]);
    if (edge_count(search) == before)
        add(search, NULL, true);
}

/** A caller whose call takes all the time gets no samples itself. In a small program it can be looked for. */
static void add_unsampled_callers(struct search *search)
{
    const struct routine *entered = step_routine(search->arrival->key.site->step);
    if (!flow_open_all(entered->flow))
        return;
    size_t limit = edge_count(search) + MAX_UNSAMPLED;
    const struct link *link = flow_transfers_to(entered->flow, entered->start);
    for (const struct link *at = link; at && edge_count(search) < limit; at = at->next)
        add(search, at->from, true);
    for (size_t i = 0; !link && i < entered->flow->routines.len && edge_count(search) < limit; i++)
        add_all(search, entered->flow->routines.items[i].routine->indirect_calls, true);
}

/** For an entry that no call with samples leads to. Each way of guessing is tried only if the one before fails. */
static void guess_callers(struct search *search, const struct routine *entered, const struct routine *calling)
{
    size_t before = edge_count(search);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (edge_count(search) < before + MAX_GUESSES && survey_has_samples(search->survey, step_routine(link->from)))
            add(search, link->from, false);
    if (edge_count(search) == before && calling)
        add_all(search, calling->indirect_calls, true);
    if (edge_count(search) == before && frequency_shows_stall(search->arrival))
        add_unsampled_callers(search);
    if (edge_count(search) == before)
        for (size_t i = 0; i < MAX_GUESSES && search->survey->indirect_calls[i].step; i++)
            add(search, search->survey->indirect_calls[i].step, true);
}

static void add_open_callers(struct search *search)
{
    struct routine *entered = step_routine(search->arrival->key.site->step),
                   *calling = arrival_calling_routine(search->arrival);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (frequency_of(link->from, search->event) || step_routine(link->from) == calling)
            add(search, link->from, false);
    struct namesakes stubs =
        routine_is_plt(entered) ? (struct namesakes){0} : survey_namesakes(search->survey, entered);
    for (size_t i = 0; i < stubs.count; i++)
        add_all(search, stubs.items[i]->indirect_jumps, false);
    for (size_t i = search->first_edge; i < search->skid->edges.len; i++)
        if (step_routine(search->skid->edges.items[i].from) != entered)
            return;
    guess_callers(search, entered, calling);
}

static void add_open_jumps(struct search *search)
{
    struct step *sampled = search->arrival->key.site->step;
    for (const struct link *link = flow_transfers_to(step_routine(sampled)->flow, step_addr(sampled)); link;
         link = link->next)
        if (link->from->flow != FLOW_CALL && survey_has_samples(search->survey, step_routine(link->from)))
            add(search, link->from, false);
    for (const struct callee *callee =
             search->arrival->key.call ? survey_callees(search->survey, search->arrival->key.call) : NULL;
         callee; callee = callee->next)
        for (size_t i = 0; callee->routine != step_routine(sampled) && i < callee->routine->indirect_jumps.len; i++) {
            struct step *jump = callee->routine->indirect_jumps.items[i];
            const struct skid_site *site = step_site(jump, search->event);
            if (!jump->has_table && site && !site->foreseen)
                add(search, jump, true);
        }
}

/** A jump that was seen heading here counts, unless the return address says that the call was another. */
static void add_inflows(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    if (arrival->key.call && !(arrival->openings & OPEN_TAIL))
        return;
    for (const struct inflow *inflow = arrival->key.site->inflows; inflow; inflow = inflow->next)
        if (!arrival->key.call || inflow->from->flow != FLOW_CALL)
            add(search, inflow->from, false);
}

/** Whether the stack pointer changes just before a jump, which makes it a tail call. */
static bool leaves_frame(struct step *jump)
{
    uint64_t written = 0;
    for (struct step *step = frequency_block_start(jump); step < jump; step++)
        written |= step_insn(step)->regs_written;
    return written & reg_bit(step_arch(jump)->stack_pointer);
}

/** Whether the code before a peak has no samples, and is cheap or else reached by nothing that is known. */
static bool seems_idle(struct step *before, uint32_t event)
{
    struct step *first = frequency_block_start(before);
    for (const struct step *step = first; step <= before; step++)
        if (step_weight(step, event))
            return false;
    bool is_orphan = !step_is_first(first) && !first->is_target && !step_fallen_from(first);
    return is_orphan ? step_stall(before) != STALL_MEMORY : before != first && step_stall(before) == STALL_NONE;
}

/** Whether none of the known ways in can have caused a peak. */
static bool has_only_idle_edges(const struct search *search)
{
    struct step *sampled = search->arrival->key.site->step;
    if (step_continues_block(sampled))
        return seems_idle(sampled - 1, search->event);
    for (size_t i = search->first_edge; i < search->skid->edges.len; i++) {
        struct step *from = search->skid->edges.items[i].from;
        if (!from || from->flow == FLOW_RETURN)
            from = sampled - 1;
        if (frequency_of(from, search->event) || (from->flow != FLOW_CALL && step_stall(from) != STALL_NONE))
            return false;
    }
    return true;
}

/** A jump through memory can go to any label. It gets a peak that the code before cannot explain. */
static void add_hidden_jumps(struct search *search)
{
    struct step *sampled = search->arrival->key.site->step;
    const struct steps jumps = step_routine(sampled)->indirect_jumps;
    if (!jumps.len || step_is_first(sampled) || !frequency_shows_stall(search->arrival) || !has_only_idle_edges(search))
        return;
    bool found = false;
    for (size_t i = 0; i < jumps.len; i++) {
        if (jumps.items[i]->has_table || step_stall(jumps.items[i]) != STALL_MEMORY || leaves_frame(jumps.items[i]))
            continue;
        if (!found)
            search->skid->edges.len = search->first_edge;
        found = true;
        add(search, jumps.items[i], false);
    }
}

static void add_edges(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    struct step *sampled = arrival->key.site->step;
    for (size_t i = 0; i < arrival->candidate_count; i++)
        precip_vec_push(&search->skid->edges,
                        (struct edge){arrival->candidates[i].step, .trail = arrival->candidates[i].trail});
    if (arrival->key.recorded)
        return;
    for (const struct link *link = step_inbound(sampled); link != arrival->last_link; link = link->next)
        add(search, link->from, false);
    add_inflows(search);
    if (arrival->openings & (OPEN_TAIL | OPEN_ORPHAN))
        add_open_jumps(search);
    if (arrival->openings & OPEN_CALLER)
        add_open_callers(search);
    if (arrival->openings & OPEN_RETURN)
        add_open_returns(search, sampled - 1);
    add_hidden_jumps(search);
}

static void list_for_event(struct skid *skid, uint32_t event)
{
    precip_scoped(survey_fini) struct survey survey = survey_take(skid, event);
    precip_vec_each (listed, &skid->arrivals) {
        struct arrival *arrival = arrival_in_turn(skid, listed);
        if (arrival->key.site->event != event)
            continue;
        struct search search = {skid, &survey, arrival, event, skid->edges.len};
        if (arrival->weight)
            add_edges(&search);
        arrival->edges = (struct span){search.first_edge, edge_count(&search)};
        if (arrival->edges.count > 1)
            edge_flows_estimate(&survey, arrival);
    }
}

void edges_list(struct skid *skid)
{
    skid->edges.len = 0;
    precip_vec_reserve(&skid->edges, 2 * skid->arrivals.len);
    precip_vec_each (event, &skid->events)
        list_for_event(skid, event->key);
}
