#include "skid/arrival.h"

enum { FEW_JUMPS = 4 };

/** The candidates of one arrival while they are being listed. */
struct listing {
    struct arrival *arrival;
    struct step *sampled;
    uint64_t regs; /* a bit for each register that its samples hold */
    candidate_list *found;
};

struct flow *arrival_flow_of(struct skid *skid, struct binary *binary)
{
    if (!binary || binary_kind(binary) == BINARY_DATA)
        return NULL;
    uint32_t index = binary_index(binary);
    if (index >= skid->flows.len)
        precip_vec_extend(&skid->flows, index + 1 - skid->flows.len);
    if (!skid->flows.items[index])
        skid->flows.items[index] = flow_new(binary, &skid->workers->sweeper);
    return skid->flows.items[index];
}

struct step *arrival_step_at(struct skid *skid, struct code code)
{
    struct flow *flow = arrival_flow_of(skid, code.binary);
    return flow ? flow_step_at(flow, code.addr) : NULL;
}

struct step *arrival_call_before(struct skid *skid, struct code return_address)
{
    struct flow *flow = arrival_flow_of(skid, return_address.binary);
    struct step *step = flow ? flow_step_ending_at(flow, return_address.addr) : NULL;
    return step && step->flow == FLOW_CALL ? step : NULL;
}

struct step *arrival_known_step_at(struct skid *skid, struct code code)
{
    uint32_t index = binary_index(code.binary);
    struct flow *flow = index < skid->flows.len ? skid->flows.items[index] : NULL;
    return flow ? flow_known_step_at(flow, code.addr) : NULL;
}

static void add(struct listing *listing, struct step *step)
{
    precip_vec_each (candidate, listing->found)
        if (candidate->step == step)
            return;
    precip_vec_push(listing->found, (struct candidate){.step = step});
}

static void add_untabled_jumps(struct listing *listing, const struct routine *routine)
{
    for (size_t i = 0; i < routine->indirect_jumps.len; i++)
        if (!routine->indirect_jumps.items[i]->has_table)
            add(listing, routine->indirect_jumps.items[i]);
}

static void add_returns(struct listing *listing, const struct step *call)
{
    struct reach reach = call_reach(call);
    for (size_t i = 0; i < reach.count; i++)
        for (size_t k = 0; k < reach.routines[i]->returns.len; k++)
            precip_vec_push(listing->found, (struct candidate){.step = reach.routines[i]->returns.items[k]});
    if (reach.open)
        listing->arrival->openings |= OPEN_RETURN;
}

/** Whether the samples hold the register that a jump or call went by. */
static bool shows_target(const struct listing *listing, struct step *step)
{
    return listing->regs && (listing->regs & reg_bit(step_target_register(step)));
}

static bool is_same_place(const struct step *transfer, const struct step *sampled)
{
    return step_routine(transfer)->flow == step_routine(sampled)->flow && step_target(transfer) == step_addr(sampled);
}

/** A direct call to another function got here by tail calls, or through a stub. */
static void add_tail_calls(struct listing *listing, const struct step *call)
{
    struct reach reach = call_reach(call);
    struct routine *entered = step_routine(listing->sampled);
    for (size_t i = 0; i < reach.count; i++) {
        struct routine *routine = reach.routines[i];
        for (size_t k = 0; k < routine->exits.len; k++)
            if (is_same_place(routine->exits.items[k], listing->sampled))
                add(listing, routine->exits.items[k]);
        if (routine != entered &&
            (!routine_is_stub(routine) || routine->flow != entered->flow || !i || stub_names(routine, entered, false)))
            add_untabled_jumps(listing, routine);
    }
    bool is_its_stub = reach.count == 1 && stub_names(reach.routines[0], entered, true);
    if (!listing->found->len || (reach.open && !is_its_stub))
        listing->arrival->openings |= OPEN_TAIL;
}

static void add_callers(struct listing *listing)
{
    struct arrival *arrival = listing->arrival;
    struct step *call = arrival->key.call;
    if (!call) {
        arrival->openings |= arrival->key.uncalled ? OPEN_ORPHAN : OPEN_CALLER;
    } else if (call->indirect) {
        add(listing, call);
        arrival->openings |= OPEN_TAIL;
        arrival->call_is_proof = shows_target(listing, call);
    } else if (is_same_place(call, listing->sampled)) {
        add(listing, call);
    } else {
        add_tail_calls(listing, call);
    }
}

/** A jump without a table goes to labels, to code that nothing else reaches, or wherever its register points. */
static void add_computed_jumps(struct listing *listing)
{
    const struct routine *routine = step_routine(listing->sampled);
    if (listing->sampled->labelled || (!listing->found->len && !listing->arrival->openings)) {
        if (!listing->found->len && !routine_is_stub(routine))
            listing->arrival->openings |= OPEN_ORPHAN;
        add_untabled_jumps(listing, routine);
        return;
    }
    size_t proven = listing->found->len;
    for (size_t i = 0; routine->indirect_jumps.len <= FEW_JUMPS && i < routine->indirect_jumps.len; i++) {
        struct step *jump = routine->indirect_jumps.items[i];
        if (!jump->has_table && shows_target(listing, jump))
            add(listing, jump);
    }
    for (size_t i = proven; i < listing->found->len; i++)
        listing->found->items[i].unproven = true;
}

static void list_candidates(struct listing *listing)
{
    struct step *sampled = listing->sampled, *fallen = step_fallen_from(sampled);
    if (step_is_entry(sampled))
        add_callers(listing);
    else if (fallen && fallen->flow == FLOW_CALL)
        add_returns(listing, fallen);
    else if (fallen)
        add(listing, fallen);
    step_each_inbound (jump, sampled)
        if (jump->indirect)
            precip_vec_push(listing->found, (struct candidate){.step = jump});
        else
            add(listing, jump);
    listing->arrival->last_link = step_inbound(sampled).afar;
    if (!step_is_first(sampled))
        add_computed_jumps(listing);
    else if (!step_is_entry(sampled))
        listing->arrival->openings |= OPEN_ORPHAN;
}

/** A bit for each register that the site's event samples. */
static uint64_t sampled_regs(struct skid *skid, const struct skid_site *site)
{
    const struct perf_event_attr *attr = &skid->recording->events.items[site->event].attr;
    uint64_t mask = attr->sample_type & PERF_SAMPLE_REGS_USER   ? attr->sample_regs_user
                    : attr->sample_type & PERF_SAMPLE_REGS_INTR ? attr->sample_regs_intr
                                                                : 0;
    reg_layout_update(&skid->event_layout, step_arch(site->step), PERF_SAMPLE_REGS_ABI_64, mask);
    return skid->event_layout.known;
}

/** Fills skid->candidates, and what the arrival says of those that are missing. */
static struct listing list_for(struct skid *skid, struct arrival *arrival)
{
    const struct arrival_key *key = &arrival->key;
    struct listing listing = {arrival, key->site->step, sampled_regs(skid, key->site), .found = &skid->candidates};
    listing.found->len = 0;
    if (key->recorded)
        add(&listing, key->recorded);
    else
        list_candidates(&listing);
    if (listing.sampled->repeats)
        add(&listing, listing.sampled);
    return listing;
}

/** Gives the arrival its candidates, and opens the code that its sieve will be made from. */
static void start_arrival(struct skid *skid, struct arrival *arrival)
{
    struct listing listing = list_for(skid, arrival);
    arrival->regs = listing.regs;
    arrival->candidate_count = listing.found->len;
    arrival->candidates = precip_arena_alloc(&skid->arena, listing.found->len * sizeof(struct candidate));
    bool will_sift = sieve_is_of_use(listing.regs, listing.found->len, arrival->openings);
    for (size_t i = 0; i < listing.found->len; i++) {
        arrival->candidates[i] = listing.found->items[i];
        if (will_sift)
            rewind_prepare(listing.found->items[i].step);
    }
}

static void finish_arrival(struct worker *worker, struct arrival *arrival)
{
    struct junction *junction = arrival->key.site->junction;
    candidate_list candidates = {arrival->candidates, arrival->candidate_count, 0};
    worker->rewinder.sampled = arrival->key.site->step;
    worker->rewinder.known = arrival->regs;
    arrival->sieve = sieve_make(&worker->rewinder, &candidates, arrival->openings, &worker->sieves);
    precip_vec_each (candidate, &candidates)
        arrival->fits_blindly |= (uint64_t)!candidate->unproven << candidate->trail;
    if (arrival == &junction->arrival)
        junction->usual.key.fits = arrival->fits_blindly;
}

void arrival_start_junction(struct skid *skid, struct skid_site *site, arrival_list *unsifted)
{
    struct junction *junction = site->junction = precip_arena_alloc(&skid->arena, sizeof(*junction));
    struct arrival *arrival = &junction->arrival;
    arrival->key.site = site;
    arrival->observations = &junction->usual;
    junction->usual = (struct observation){.key.arrival = arrival, .id = site->usual, .how = HOW_RAW};
    start_arrival(skid, arrival);
    if (unsifted && sieve_is_of_use(arrival->regs, arrival->candidate_count, arrival->openings))
        precip_vec_push(unsifted, arrival);
    else
        finish_arrival(skid->workers, arrival);
}

struct sifting {
    struct skid *skid;
    struct arrival *const *arrivals;
};

static void sift(void *context, size_t worker, size_t first, size_t end)
{
    const struct sifting *sifting = context;
    for (struct arrival *const *arrival = sifting->arrivals + first; arrival < sifting->arrivals + end; arrival++) {
        finish_arrival(&sifting->skid->workers[worker], *arrival);
        (*arrival)->key.site->has_sieve = (*arrival)->sieve;
    }
}

void arrival_sift(struct skid *skid, const arrival_list *unsifted)
{
    enum { GRAIN = 4 };
    precip_team_run(skid->team,
                    (struct precip_job){sift, &(struct sifting){skid, unsifted->items}, unsifted->len, GRAIN});
}

struct junction *arrival_junction(struct skid *skid, struct skid_site *site)
{
    if (!site->junction)
        arrival_start_junction(skid, site, NULL);
    return site->junction;
}

bool arrival_is_straight(struct skid *skid, struct skid_site *site)
{
    struct step *step = site->step;
    if (step->is_target || step->repeats || !step_fallen_from(step) || step[-1].flow == FLOW_CALL)
        return false;
    const struct routine *routine = step_routine(step);
    if (!routine->indirect_jumps.len || routine->indirect_jumps.len > FEW_JUMPS)
        return true;
    return list_for(skid, &(struct arrival){.key.site = site}).found->len == 1;
}

struct arrival *arrival_of(struct skid *skid, const struct arrival_key *key)
{
    struct arrival_entry *entry = precip_map_put(&skid->keyed_arrivals, *key, NULL);
    if (!entry->arrival) {
        struct arrival *own = &arrival_junction(skid, key->site)->arrival;
        entry->arrival = precip_arena_alloc(&skid->arena, sizeof(*entry->arrival));
        *entry->arrival = (struct arrival){*key, .next_of_site = own->next_of_site};
        own->next_of_site = entry->arrival;
        start_arrival(skid, entry->arrival);
        finish_arrival(skid->workers, entry->arrival);
    }
    return entry->arrival;
}

struct routine *arrival_calling_routine(const struct arrival *arrival)
{
    const struct step *outer = arrival->key.outer_call;
    struct step *first = outer && !outer->indirect ? flow_known_target(outer) : NULL;
    return first ? step_routine(first) : NULL;
}
