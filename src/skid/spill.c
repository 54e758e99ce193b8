#include "skid/frequency.h"
#include "skid/inquiry.h"
#include "skid/stall.h"

enum { MAX_WAYS = 8 };

static const struct threshold LARGE_PEAK = {100, 2e-3F}, FAR_ECHO = {1, 5e-5F};

/** The return with most samples of the function that a call names. */
static struct step *usual_return(const struct step *call, uint32_t event)
{
    struct step *entry = call->indirect ? NULL : flow_known_step_at(step_routine(call)->flow, step_target(call));
    struct steps returns = entry ? step_routine(entry)->returns : (struct steps){0};
    struct step *usual = NULL;
    for (size_t i = 0; i < returns.len; i++)
        if (!usual || step_weight(returns.items[i], event) > step_weight(usual, event))
            usual = returns.items[i];
    return usual;
}

/** The usual way into a step, and the samples that came by it. */
static struct step *way_into(struct step *step, uint32_t event, float *weight)
{
    const struct skid_site *site = step_site(step, event);
    *weight = site ? site->main_weight : 0;
    if (site && *weight)
        return site->main_from;
    struct step *usual = step_fallen_from(step);
    if (usual && usual->flow == FLOW_CALL)
        return usual_return(usual, event);
    const struct link *link = step_is_first(step) ? flow_transfers_to(step_routine(step)->flow, step_addr(step)) : NULL;
    link = link ? link : step_inbound(step);
    for (int i = 0; link && i < MAX_WAYS; i++, link = link->next)
        if (!usual || frequency_of(link->from, event) >= frequency_of(usual, event))
            usual = link->from;
    return usual;
}

/** Stores leave in order, so one that misses holds up those behind it. */
static bool blocks_store(struct step *earlier, struct step *later)
{
    return step_insn(later)->memory.writes && step_stall(earlier) == STALL_MEMORY && step_insn(earlier)->memory.writes;
}

void blame_note_stall(const struct skid *skid, const struct skid_site *site)
{
    struct step *stall = site->main_from;
    if (!stall ||
        !(stall->slow || (peak_reaches(skid, site->main_weight, LARGE_PEAK) && step_insn(stall)->memory.writes)))
        return;
    struct routine *routine = step_routine(stall);
    routine->near_stall = true;
    bool returns_soon = false;
    for (size_t i = 0; i < routine->returns.len; i++)
        returns_soon |= (size_t)(routine->returns.items[i] - stall) <= skid->processor->spill_reach;
    if (!returns_soon)
        return;
    /* So long a stall can leave the loop that calls it without any samples. */
    if (peak_reaches(skid, site->main_weight, LARGE_PEAK) && !flow_transfers_to(routine->flow, routine->start))
        flow_open_all(routine->flow);
    for (const struct link *call = flow_transfers_to(routine->flow, routine->start); call; call = call->next)
        step_routine(call->from)->near_stall = true;
}

void blame_spill(struct inquiry *inquiry)
{
    const struct processor *processor = inquiry->skid->processor;
    struct share share = inquiry->last;
    struct step *last = share.blamed;
    if (last->slow || (!step_routine(last)->near_stall && last->index >= processor->spill_reach))
        return;
    unsigned reach = peak_reaches(inquiry->skid, inquiry->weight, FAR_ECHO) ? processor->spill_reach : 1;
    for (unsigned distance = 1; distance <= reach; distance++) {
        float peak;
        struct step *earlier = way_into(share.blamed, inquiry->event, &peak);
        if (!earlier || earlier == last || !share_step_back(&share, earlier))
            return;
        float limit = peak * (distance == 1 ? processor->near_spill : processor->far_spill);
        bool explains_all = inquiry->weight <= limit;
        if (earlier->slow && limit) {
            bool is_cheap = step_stall(last) == STALL_NONE;
            if (distance == 1 ? is_cheap || explains_all : is_cheap && explains_all)
                inquiry_take(inquiry, share, limit);
            return;
        }
        if (explains_all && peak_reaches(inquiry->skid, peak, LARGE_PEAK) && blocks_store(earlier, last)) {
            inquiry_take(inquiry, share, limit);
            return;
        }
    }
}
