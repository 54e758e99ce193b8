#include "skid/edges.h"

#include "skid/arrival.h"
#include "skid/frequency.h"
#include "skid/stall.h"

enum { MAX_GUESSES = 8, MAX_UNSAMPLED = 256, SMALL_PROGRAM_BYTES = 256 << 10 };

/** The weight of what is assumed, beside samples that show the truth. */
static const float PRIOR = 0.25F;
/** The part of its runs that an unrelated jump is assumed to spend on this path. */
static const float UNRELATED = 0.02F;

struct callee {
    struct routine *routine;
    float weight;
    struct callee *next;
};

struct call_entry {
    struct step *key;
    struct callee *callees;
};

struct guess {
    struct step *step;
    float frequency;
};

/** What one event's samples show of calls and returns in the whole profile. */
struct survey {
    struct skid *skid;
    uint32_t event;
    PRECIP_MAP(struct call_entry) calls;
    PRECIP_MAP(struct { struct routine *key; }) sampled;
    PRECIP_VEC(struct routine *) stubs, variants;
    struct precip_index by_name;              /* of `sampled`, without versions and "@plt" */
    struct guess indirect_calls[MAX_GUESSES]; /* the most frequent whose targets no sample shows */
    struct precip_arena arena;

    struct arrival *arrival; /* whose edges are being listed */
    size_t first_edge;
};

static void note_callee(struct survey *survey, struct step *call, struct routine *routine, float weight)
{
    struct call_entry *entry = precip_map_put(&survey->calls, call, NULL);
    struct callee *callee = precip_arena_alloc(&survey->arena, sizeof(*callee));
    *callee = (struct callee){routine, weight, entry->callees};
    entry->callees = callee;
}

static const struct callee *callees_of(const struct survey *survey, struct step *call)
{
    const struct call_entry *entry = precip_map_find(&survey->calls, call);
    return entry ? entry->callees : NULL;
}

static void note_foreseen(struct survey *survey, const struct observation *seen)
{
    struct skid_site *from = seen->site;
    from->foreseen += seen->weight;
    struct skid_site *to = arrival_site_at(survey->skid, seen->key.next, from->event);
    if (!to)
        return;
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
    const struct skid_site *site = step_site(call, survey->event);
    if (site && site->foreseen)
        return;
    struct guess guess = {call, frequency_at_most(call, survey->event)};
    for (struct guess *kept = survey->indirect_calls; kept < survey->indirect_calls + MAX_GUESSES; kept++) {
        if (guess.frequency > kept->frequency) {
            struct guess displaced = *kept;
            *kept = guess;
            guess = displaced;
        }
    }
}

static uint32_t name_hash(struct routine *routine)
{
    const char *name = routine_name(routine);
    return precip_hash(name, strchrnul(name, '@') - name);
}

static void take_survey(struct survey *survey)
{
    const struct skid *skid = survey->skid;

    precip_vec_each (listed, &skid->arrivals) {
        const struct arrival *arrival = arrival_in_turn(skid, listed);
        const struct skid_site *site = arrival->key.site;
        if (site->event != survey->event || !arrival->weight)
            continue;
        for (const struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival)
            if (seen->weight && seen->key.next.binary)
                note_foreseen(survey, seen);
        if (arrival->key.call)
            note_callee(survey, arrival->key.call, step_routine(site->step), arrival->weight);
        precip_map_put(&survey->sampled, step_routine(site->step), NULL);
    }
    precip_vec_each (entry, &survey->sampled) {
        if (routine_is_stub(entry->key))
            precip_vec_push(&survey->stubs, entry->key);
        if (arrival_is_variant(entry->key))
            precip_vec_push(&survey->variants, entry->key);
        precip_index_add(&survey->by_name, name_hash(entry->key), entry - survey->sampled.items);
        for (size_t i = 0; i < entry->key->indirect_calls.len; i++)
            note_indirect_call(survey, entry->key->indirect_calls.items[i]);
    }
}

static size_t edge_count(const struct survey *survey)
{
    return survey->skid->edges.len - survey->first_edge;
}

static void add(struct survey *survey, struct step *from, bool guessed)
{
    struct skid *skid = survey->skid;
    for (size_t i = survey->first_edge; i < skid->edges.len; i++)
        if (skid->edges.items[i].from == from)
            return;
    precip_vec_push(&skid->edges, (struct edge){from, ANY_TRAIL, .guessed = guessed});
}

static void add_all(struct survey *survey, struct steps steps, bool guessed)
{
    for (size_t i = 0; i < steps.len; i++)
        add(survey, steps.items[i], guessed);
}

/** With the returns of its cold parts and tail calls, if those have samples. */
static void add_returns_of(struct survey *survey, const struct routine *routine)
{
    add_all(survey, routine->returns, false);
    for (size_t i = 0; i < routine->exits.len; i++) {
        uint64_t target = step_target(routine->exits.items[i]);
        const struct flow_routine *part = precip_map_find(&routine->flow->routines, target);
        if (part && precip_map_find(&survey->sampled, part->routine))
            add_all(survey, part->routine->returns, false);
    }
}

static void add_named_returns(struct survey *survey, struct routine *stub)
{
    size_t before = edge_count(survey);
    precip_index_each (id, &survey->by_name, name_hash(stub))
        if (arrival_stub_names(stub, survey->sampled.items[id].key, true))
            add_returns_of(survey, survey->sampled.items[id].key);
    for (size_t i = 0, found = edge_count(survey) - before; !found && i < survey->variants.len; i++)
        if (arrival_stub_names(stub, survey->variants.items[i], false))
            add_returns_of(survey, survey->variants.items[i]);
}

static void add_open_returns(struct survey *survey, struct step *call)
{
    for (const struct callee *callee = callees_of(survey, call); callee; callee = callee->next)
        add_returns_of(survey, callee->routine);
    bool has_return = false;
    for (size_t i = survey->first_edge; i < survey->skid->edges.len; i++)
        has_return |= survey->skid->edges.items[i].from->flow == FLOW_RETURN;
    if (has_return)
        return;
    size_t before = edge_count(survey);
    struct reach reach = arrival_reach_of(call);
    for (size_t i = 0; i < reach.count; i++)
        if (routine_is_stub(reach.routines[i]))
            add_named_returns(survey, reach.routines[i]);
    if (edge_count(survey) == before)
        add(survey, NULL, true);
}

/** The function that the sample's frame pointer chain says the caller is. */
static struct routine *calling_routine(const struct arrival *arrival)
{
    const struct step *outer = arrival->key.outer_call;
    struct step *first =
        outer && !outer->indirect ? flow_known_step_at(step_routine(outer)->flow, step_target(outer)) : NULL;
    return first ? step_routine(first) : NULL;
}

/** Whether the arrival has far more samples than the code after it. */
static bool is_stalled(const struct survey *survey)
{
    enum { PEAK = 16 };
    struct step *sampled = survey->arrival->key.site->step, *next = step_after(sampled);
    float usual = next && step_continues_block(next) ? frequency_of(next, survey->event) : 0;
    return survey->arrival->weight > PEAK * (usual + 1);
}

/** A caller whose call takes all the time gets no samples itself. In a small program it can be looked for. */
static void add_unsampled_callers(struct survey *survey)
{
    const struct routine *entered = step_routine(survey->arrival->key.site->step);
    if (!flow_open_all(entered->flow, SMALL_PROGRAM_BYTES))
        return;
    size_t limit = edge_count(survey) + MAX_UNSAMPLED;
    const struct link *link = flow_transfers_to(entered->flow, entered->start);
    for (const struct link *at = link; at && edge_count(survey) < limit; at = at->next)
        add(survey, at->from, true);
    for (size_t i = 0; !link && i < entered->flow->routines.len && edge_count(survey) < limit; i++)
        add_all(survey, entered->flow->routines.items[i].routine->indirect_calls, true);
}

static void add_open_callers(struct survey *survey)
{
    struct routine *entered = step_routine(survey->arrival->key.site->step),
                   *calling = calling_routine(survey->arrival);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (frequency_of(link->from, survey->event) || step_routine(link->from) == calling)
            add(survey, link->from, false);
    precip_index_each (id, &survey->by_name, name_hash(entered))
        if (arrival_stub_names(survey->sampled.items[id].key, entered, true))
            add_all(survey, survey->sampled.items[id].key->indirect_jumps, false);
    for (size_t i = 0; arrival_is_variant(entered) && i < survey->stubs.len; i++)
        if (arrival_stub_names(survey->stubs.items[i], entered, false))
            add_all(survey, survey->stubs.items[i]->indirect_jumps, false);
    bool has_caller = false;
    for (size_t i = survey->first_edge; i < survey->skid->edges.len; i++)
        has_caller |= step_routine(survey->skid->edges.items[i].from) != entered;
    if (has_caller)
        return;
    size_t before = edge_count(survey);
    for (const struct link *link = flow_transfers_to(entered->flow, entered->start); link; link = link->next)
        if (edge_count(survey) < before + MAX_GUESSES && precip_map_find(&survey->sampled, step_routine(link->from)))
            add(survey, link->from, false);
    if (edge_count(survey) == before && calling)
        add_all(survey, calling->indirect_calls, true);
    if (edge_count(survey) == before && is_stalled(survey))
        add_unsampled_callers(survey);
    if (edge_count(survey) == before)
        for (size_t i = 0; i < MAX_GUESSES && survey->indirect_calls[i].step; i++)
            add(survey, survey->indirect_calls[i].step, true);
}

static void add_open_jumps(struct survey *survey)
{
    struct step *sampled = survey->arrival->key.site->step;
    for (const struct link *link = flow_transfers_to(step_routine(sampled)->flow, step_addr(sampled)); link;
         link = link->next)
        if (link->from->flow != FLOW_CALL && precip_map_find(&survey->sampled, step_routine(link->from)))
            add(survey, link->from, false);
    for (const struct callee *callee = survey->arrival->key.call ? callees_of(survey, survey->arrival->key.call) : NULL;
         callee; callee = callee->next)
        for (size_t i = 0; callee->routine != step_routine(sampled) && i < callee->routine->indirect_jumps.len; i++) {
            struct step *jump = callee->routine->indirect_jumps.items[i];
            const struct skid_site *site = step_site(jump, survey->event);
            if (!jump->has_table && site && !site->foreseen)
                add(survey, jump, true);
        }
}

/** A jump that was seen heading here counts, unless the return address says that the call was another. */
static void add_inflows(struct survey *survey)
{
    const struct arrival *arrival = survey->arrival;
    if (arrival->key.call && !(arrival->openings & OPEN_TAIL))
        return;
    for (const struct inflow *inflow = arrival->key.site->inflows; inflow; inflow = inflow->next)
        if (!arrival->key.call || inflow->from->flow != FLOW_CALL)
            add(survey, inflow->from, false);
}

/** Whether the stack pointer changes just before a jump, which makes it a tail call. */
static bool leaves_frame(struct step *jump)
{
    uint64_t written = 0;
    for (struct step *step = frequency_block_start(jump); step < jump; step++)
        written |= step_insn(step)->regs_written;
    return written & reg_bit(step_arch(jump)->stack_pointer);
}

/** A jump through memory can go to any label. It is suspected of a peak that nothing else before it can explain. */
static void add_hidden_jumps(struct survey *survey)
{
    struct step *sampled = survey->arrival->key.site->step, *before = sampled - 1;
    const struct steps jumps = step_routine(sampled)->indirect_jumps;
    if (!jumps.len || !step_continues_block(sampled) || !is_stalled(survey))
        return;
    struct step *first = frequency_block_start(before);
    bool never_ran = !step_is_first(first) && !step_inbound(first) && !step_fallen_from(first);
    for (const struct step *step = first; step <= before; step++)
        never_ran &= !step_weight(step, survey->event);
    bool follows_peak = step_weight(before, survey->event) > survey->arrival->weight;
    if (!never_ran && (before == first || step_stall(before) != STALL_NONE || follows_peak))
        return;
    for (size_t i = 0; i < jumps.len; i++) {
        if (jumps.items[i]->has_table || step_stall(jumps.items[i]) != STALL_MEMORY || leaves_frame(jumps.items[i]))
            continue;
        if (never_ran)
            survey->skid->edges.len = survey->first_edge;
        never_ran = false;
        add(survey, jumps.items[i], false);
    }
}

static void add_edges(struct survey *survey)
{
    const struct arrival *arrival = survey->arrival;
    struct step *sampled = arrival->key.site->step;
    for (size_t i = 0; i < arrival->candidate_count; i++)
        precip_vec_push(&survey->skid->edges,
                        (struct edge){arrival->candidates[i].step, .trail = arrival->candidates[i].trail});
    if (arrival->key.recorded)
        return;
    for (const struct link *link = step_inbound(sampled); link != arrival->last_link; link = link->next)
        add(survey, link->from, false);
    add_inflows(survey);
    add_hidden_jumps(survey);
    if (arrival->openings & (OPEN_TAIL | OPEN_ORPHAN))
        add_open_jumps(survey);
    if (arrival->openings & OPEN_CALLER)
        add_open_callers(survey);
    if (arrival->openings & OPEN_RETURN)
        add_open_returns(survey, sampled - 1);
}

/** The part of a jump's runs that belongs to the arrival's call. */
static float part_in_context(const struct survey *survey, const struct edge *edge)
{
    const struct arrival *arrival = survey->arrival;
    if (arrival->key.outer_call)
        return step_routine(edge->from) == calling_routine(arrival) ? 1 : UNRELATED;
    if (!arrival->key.call || edge->from == arrival->key.call)
        return 1;
    float entered = 0, assumed = edge->trail == ANY_TRAIL ? UNRELATED : 1;
    for (const struct callee *callee = callees_of(survey, arrival->key.call); callee; callee = callee->next)
        entered += callee->routine == step_routine(edge->from) ? callee->weight : 0;
    return (entered + PRIOR * assumed) / (step_weight(step_routine(edge->from)->steps, survey->event) + PRIOR);
}

static void estimate_flow(const struct survey *survey, struct edge *edge)
{
    const struct skid_site *site = survey->arrival->key.site, *source = step_site(edge->from, survey->event);
    struct step *from = edge->from;
    if (from == site->step && from->flow == FLOW_NEXT) {
        edge->soft = true;
        edge->flow = site->weight;
        return;
    }
    float total = frequency_of(from ? from : site->step - 1, survey->event);
    edge->flow = total;
    if (!from)
        return;
    if (from->flow == FLOW_BRANCH)
        edge->flow = frequency_of_branch(from, site->step, survey->event);
    edge->soft = from->indirect || from->flow == FLOW_RETURN;
    if (source && source->foreseen) {
        const struct inflow *inflow = site->inflows;
        while (inflow && inflow->from != from)
            inflow = inflow->next;
        float assumed = edge->soft ? UNRELATED * total : edge->flow;
        edge->flow = (total * (inflow ? inflow->weight : 0) + PRIOR * assumed) / (source->foreseen + PRIOR);
        edge->soft = false;
    }
    edge->flow *= part_in_context(survey, edge);
}

/** Edges that may also lead elsewhere get what the others leave. */
static void settle_soft_flows(const struct survey *survey, struct edge *edges, size_t count)
{
    const float least_part = 0.02F;
    float firm = 0, soft = 0, weight = survey->arrival->weight;
    for (size_t i = 0; i < count; i++)
        *(edges[i].soft ? &soft : &firm) += edges[i].flow;
    float left = MAX(weight - firm, least_part * weight);
    for (size_t i = 0; soft > left && i < count; i++)
        if (edges[i].soft)
            edges[i].flow *= left / soft;
}

static void list_for_event(struct skid *skid, uint32_t event)
{
    struct survey survey = {skid, .event = event};
    take_survey(&survey);
    precip_vec_each (listed, &skid->arrivals) {
        struct arrival *arrival = arrival_in_turn(skid, listed);
        if (arrival->key.site->event != event)
            continue;
        survey.arrival = arrival;
        survey.first_edge = skid->edges.len;
        if (arrival->weight)
            add_edges(&survey);
        size_t count = edge_count(&survey);
        arrival->edges = (struct span){survey.first_edge, count};
        if (count < 2)
            continue;
        for (size_t i = 0; i < count; i++)
            estimate_flow(&survey, &skid->edges.items[survey.first_edge + i]);
        settle_soft_flows(&survey, skid->edges.items + survey.first_edge, count);
    }
    precip_map_fini(&survey.calls);
    precip_map_fini(&survey.sampled);
    precip_vec_fini(&survey.stubs);
    precip_vec_fini(&survey.variants);
    precip_index_fini(&survey.by_name);
    precip_arena_fini(&survey.arena);
}

void edges_list(struct skid *skid)
{

    skid->edges.len = 0;
    precip_vec_reserve(&skid->edges, 2 * skid->arrivals.len);
    precip_vec_each (event, &skid->events)
        list_for_event(skid, event->key);
}
