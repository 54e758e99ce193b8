#include "skid/frequency.h"
#include "skid/inquiry.h"
#include "skid/stall.h"

enum { MAX_WAYS = 8, STORE_BURST = 16 };

static const struct threshold LARGE_PEAK = {100, 2e-3F}, FAR_ECHO = {1, 5e-5F}, BURST_ECHO = {4, 2e-4F};

/** The return with most samples of the function that a call names. */
static struct step *usual_return(const struct step *call, const struct census *census)
{
    struct step *entry = call->indirect ? NULL : flow_known_target(call);
    struct steps returns = entry ? step_routine(entry)->returns : (struct steps){0};
    struct step *usual = NULL;
    for (size_t i = 0; i < returns.len; i++)
        if (!usual || step_weight(returns.items[i], census) > step_weight(usual, census))
            usual = returns.items[i];
    return usual;
}

/** The usual way into a step, and the samples that came by it. */
static struct step *way_into(struct step *step, const struct census *census, float *weight)
{
    struct way way = step_main_way(step, census);
    *weight = way.weight;
    if (way.weight)
        return way.from;
    struct step *usual = step_fallen_from(step);
    if (usual && usual->flow == FLOW_CALL)
        return usual_return(usual, census);
    const struct link *calls =
        step_is_first(step) ? flow_transfers_to(step_routine(step)->flow, step_addr(step)) : NULL;
    struct inbound ways = calls ? (struct inbound){.afar = calls} : step_inbound(step);
    struct step *from;
    for (int i = 0; i < MAX_WAYS && (from = inbound_next(&ways)); i++)
        if (!usual || frequency_of(from, census) >= frequency_of(usual, census))
            usual = from;
    return usual;
}

static bool is_missing_store(const struct census *census, struct step *step, float peak)
{
    return peak_reaches(census, peak, LARGE_PEAK) && step_stall(step) == STALL_MEMORY && step_writes_memory(step);
}

/** The most that a slow instruction's peak explains, `distance` instructions on. */
static float slow_spill(const struct inquiry *inquiry, float peak, unsigned distance)
{
    const struct processor *processor = inquiry->census->processor;
    return distance == 1 ? peak * processor->near_spill
                         : peak * processor->far_spill * (float)(distance <= processor->spill_reach);
}

/**
 * Stores leave in order, so one that misses holds up those behind it, even those to the stack. It also lets other work
 * pile up, which then retires in a long burst. A peak after the first instruction of a block may be a refill instead.
 */
static float store_spill(const struct inquiry *inquiry, const struct step *store, float peak, unsigned distance)
{
    const float more = 3, much = 0.3F; /* piles up behind a store that takes so much of its loop's time */
    struct step *last = inquiry->last.blamed;
    float behind = step_writes_memory(last) ? slow_spill(inquiry, peak, distance) : 0;
    if (behind && step_stall(last) == STALL_NONE)
        behind = peak;
    bool may_wait = step_stall(last) < STALL_MEMORY && step_continues_block(store);
    float part = may_wait ? inquiry->census->processor->store_spill : 0;
    if (!part)
        return behind;
    return MAX(behind, peak * part * (peak > much * frequency_samples_around(store, inquiry->census) ? more : 1));
}

void blame_note_stall(const struct census *census, const struct skid_site *site)
{
    struct way way = step_main_way(site->step, census);
    struct step *stall = way.from;
    if (!stall || !(stall->slow || is_missing_store(census, stall, way.weight)))
        return;
    struct routine *routine = step_routine(stall);
    routine->near_stall = true;
    bool returns_soon = false;
    for (struct step *step = stall; step && step - stall <= census->processor->spill_reach; step = step_after(step))
        returns_soon |= step->flow == FLOW_RETURN;
    if (!returns_soon)
        return;
    /* So long a stall can leave the loop that calls it without any samples. */
    if (peak_reaches(census, way.weight, LARGE_PEAK) && !flow_transfers_to(routine->flow, routine->start))
        flow_open_all(routine->flow);
    for (const struct link *call = flow_transfers_to(routine->flow, routine->start); call; call = call->next)
        step_routine(call->from)->near_stall = true;
}

void blame_spill(struct inquiry *inquiry)
{
    const float doubtful = 0.4F; /* of the limit, for an instruction that could have stalled by itself */
    const struct processor *processor = inquiry->census->processor;
    struct share share = inquiry->last;
    struct step *last = share.blamed;
    if (last->slow || (!step_routine(last)->near_stall && last->index >= processor->spill_reach))
        return;
    unsigned reach = peak_reaches(inquiry->census, inquiry->weight, FAR_ECHO) ? processor->spill_reach : 1;
    if (processor->store_spill && peak_reaches(inquiry->census, inquiry->weight, BURST_ECHO))
        reach = STORE_BURST;
    for (unsigned distance = 1; distance <= reach; distance++) {
        float peak;
        struct step *earlier = way_into(share.blamed, inquiry->census, &peak);
        if (!earlier || earlier == last || !share_step_back(&share, earlier))
            return;
        float limit = slow_spill(inquiry, peak, distance);
        if (earlier->slow && limit) {
            bool is_cheap = step_stall(last) == STALL_NONE, explains_all = inquiry->weight <= limit;
            if (distance == 1 ? is_cheap || explains_all : inquiry->weight <= limit * (is_cheap ? 1 : doubtful))
                inquiry_take(inquiry, share, limit);
            return;
        }
        limit = is_missing_store(inquiry->census, earlier, peak) ? store_spill(inquiry, earlier, peak, distance) : 0;
        /* A peak that is much higher has a cause of its own. */
        if (inquiry->weight < 2 * limit) {
            inquiry_take(inquiry, share, MIN(inquiry->left, 2 * limit - inquiry->weight));
            return;
        }
    }
}
