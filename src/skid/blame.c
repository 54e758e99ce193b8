/*
 * The instruction that ran last is to blame, except where the samples around it show one of a few known patterns.
 * Each rule below takes the part of an edge's samples that its pattern explains.
 */
#include "skid/blame.h"

#include <math.h>

#include "skid/frequency.h"
#include "skid/stall.h"

enum { NEARBY = 8, MAX_JUMPS_BLAMED = 6 };

/** The least peak that a rule looks into, in samples and as a part of the profile. Less is chance, or does not matter.
 */
struct threshold {
    float samples, part;
};

static const struct threshold STORE_PEAK = {100, 2e-3F}, REFILL_PEAK = {4, 2e-5F}, GROUP_PEAK = {16, 5e-4F};

static bool reaches(const struct skid *skid, float weight, struct threshold least)
{
    return weight >= least.samples && weight >= least.part * skid->weight;
}

struct inquiry {
    const struct skid *skid;
    uint32_t event;
    struct step *sampled;
    struct share last; /* blames the instruction that ran last */
    float weight;      /* of the edge */
    float left;        /* the weight that no rule has taken */
    struct blame *blame;
};

static void take(struct inquiry *inquiry, struct share share, float weight)
{
    weight = MIN(weight, inquiry->left);
    if (weight <= 0 || inquiry->blame->count == MAX_BLAMED - 1)
        return;
    share.part = weight / inquiry->weight;
    inquiry->blame->shares[inquiry->blame->count++] = share;
    inquiry->left -= weight;
}

/** Moves blame one instruction back. False if the stack would change by more than a verdict can say. */
static bool step_back(struct share *share, struct step *earlier)
{
    struct step *later = share->blamed;
    share->blamed = earlier;
    if (earlier->flow == FLOW_RETURN) {
        if (share->gained_call)
            return false;
        share->gained_call = !step_is_first(later) && later[-1].flow == FLOW_CALL ? later - 1 : NULL;
    } else if (earlier->flow == FLOW_CALL && share->gained_call) {
        share->gained_call = NULL;
    } else if (earlier->flow == FLOW_CALL) {
        if (share->dropped_call)
            return false;
        share->dropped_call = earlier;
    }
    return true;
}

static struct share blaming(struct share share, struct step *earlier)
{
    step_back(&share, earlier);
    return share;
}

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
    if (*weight)
        return site->main_from;
    struct step *usual = step_fallen_from(step);
    if (usual && usual->flow == FLOW_CALL)
        return usual_return(usual, event);
    const struct link *link = step_is_first(step) ? flow_transfers_to(step_routine(step)->flow, step_addr(step)) : NULL;
    link = link ? link : step_inbound(step);
    for (int i = 0; link && i < NEARBY; i++, link = link->next)
        if (!usual || frequency_of(link->from, event) >= frequency_of(usual, event))
            usual = link->from;
    return usual;
}

/** The step that follows, through a direct jump; NULL after a call, a return or an indirect jump. */
static struct step *way_out_of(struct step *step)
{
    if (step->flow == FLOW_JUMP && !step->indirect)
        return routine_step_at(step_routine(step), step_target(step));
    return step_falls_through(step) && step->flow != FLOW_CALL ? step_after(step) : NULL;
}

/** An interrupt that arrives as the kernel is entered is seen on the system call itself. */
static void blame_kernel_entry(struct inquiry *inquiry)
{
    if (inquiry->sampled->flow == FLOW_SYSCALL && step_stall(inquiry->last.blamed) == STALL_NONE)
        take(inquiry, (struct share){.blamed = inquiry->sampled}, inquiry->left);
}

/** A compare and its branch retire as one. That shows as a branch that gets no samples, although its arm does. */
static void blame_fused_pair(struct inquiry *inquiry)
{
    const float max_split = 0.1F;
    struct step *branch = inquiry->last.blamed;
    if (inquiry->skid->processor->retires_fused && branch->flow == FLOW_BRANCH && step_continues_block(branch) &&
        step_insn(branch - 1)->fusible && step_insn(branch - 1)->memory.reads &&
        step_weight(branch, inquiry->event) <= max_split * inquiry->weight)
        take(inquiry, blaming(inquiry->last, branch - 1), inquiry->left);
}

/** Stores leave in order, so one that misses holds up those behind it. */
static bool blocks_store(struct step *earlier, struct step *later)
{
    return step_insn(later)->memory.writes && step_stall(earlier) == STALL_MEMORY && step_insn(earlier)->memory.writes;
}

void blame_note_stall(const struct skid *skid, const struct skid_site *site)
{
    struct step *stall = site->main_from;
    if (!stall || !(stall->slow || (reaches(skid, site->main_weight, STORE_PEAK) && step_insn(stall)->memory.writes)))
        return;
    struct routine *routine = step_routine(stall);
    routine->near_stall = true;
    bool returns_soon = false;
    for (size_t i = 0; i < routine->returns.len; i++)
        returns_soon |= (size_t)(routine->returns.items[i] - stall) <= skid->processor->spill_reach;
    for (const struct link *call = returns_soon ? flow_transfers_to(routine->flow, routine->start) : NULL; call;
         call = call->next)
        step_routine(call->from)->near_stall = true;
}

/** What waited behind a long stall retires in a burst, and catches some of the interrupts that the stall held up. */
static void blame_spill(struct inquiry *inquiry)
{

    const struct processor *processor = inquiry->skid->processor;
    struct share share = inquiry->last;
    struct step *last = share.blamed;
    if (last->slow || (!step_routine(last)->near_stall && last->index >= processor->spill_reach))
        return;
    for (unsigned distance = 1; distance <= processor->spill_reach; distance++) {
        float peak;
        struct step *earlier = way_into(share.blamed, inquiry->event, &peak);
        if (!earlier || earlier == last || !step_back(&share, earlier))
            return;
        float limit = peak * (distance == 1 ? processor->near_spill : processor->far_spill);
        bool explains_all = inquiry->weight <= limit;
        if (earlier->slow && limit) {
            bool is_cheap = step_stall(last) == STALL_NONE;
            if (distance == 1 ? is_cheap || explains_all : is_cheap && explains_all)
                take(inquiry, share, limit);
            return;
        }
        if (explains_all && reaches(inquiry->skid, peak, STORE_PEAK) && blocks_store(earlier, last)) {
            take(inquiry, share, limit);
            return;
        }
    }
}

/** The samples around a branch, without the two that a misprediction would raise. */
struct surroundings {
    float sum, count;
    float cheap_peak; /* the most that an instruction which cannot stall gets */
};

static void survey_site(struct surroundings *around, struct step *step, struct step *before, uint32_t event)
{
    float weight = step_weight(step, event);
    around->sum += weight;
    around->count++;
    if (weight > around->cheap_peak && before && step_stall(before) == STALL_NONE)
        around->cheap_peak = weight;
}

static struct surroundings survey_arm(const struct inquiry *inquiry, struct step *first, const struct step *ignored)
{
    struct surroundings around = {0};
    struct step *before = NULL;
    for (struct step *step = first; step && around.count < NEARBY; before = step, step = way_out_of(step)) {
        if (step == inquiry->sampled || step == ignored)
            around.count++;
        else
            survey_site(&around, step, before, inquiry->event);
    }
    return around;
}

static struct surroundings survey_condition(const struct inquiry *inquiry, struct step *branch)
{
    struct surroundings around = {0};
    for (struct step *step = branch; around.count < NEARBY && step_continues_block(step); step--)
        survey_site(&around, step, NULL, inquiry->event);
    return around;
}

/** The samples that stand out from their neighbours by more than chance. */
static float excess(const struct inquiry *inquiry, float usual)
{
    return inquiry->weight - usual - sqrtf(inquiry->weight);
}

/** The samples after the first instruction of an arm that a misprediction of `branch` explains. */
static float refill_after(const struct inquiry *inquiry, struct step *branch)
{
    const float stands_out = 2, stall_stands_out = 3, imbalance = 2, max_refill = 1.5F, max_bias = 8, doubt = 0.75F;
    struct step *first = inquiry->last.blamed, *other = frequency_other_arm(branch, first);
    if (!other || other == first)
        return 0;
    struct step *other_second = way_out_of(other);
    float other_peak =
        other_second == inquiry->sampled ? inquiry->weight / 2 : step_weight(other_second, inquiry->event);
    struct surroundings arm = survey_arm(inquiry, first, other_second),
                        other_arm = survey_arm(inquiry, other, other_second),
                        condition = survey_condition(inquiry, branch);
    float around = arm.sum + other_arm.sum + condition.sum,
          mean = around / (arm.count + other_arm.count + condition.count);
    float paired = MIN(excess(inquiry, mean), imbalance * other_peak), lower_peak = MIN(inquiry->weight, other_peak);
    if (step_stall(first) == STALL_NONE) {
        /* A branch that mostly goes one way is mispredicted only into its rare arm, but both arms must have run. */
        float alone = MIN(excess(inquiry, arm.cheap_peak), max_bias * (other_arm.sum + other_peak));
        return MAX(alone, lower_peak > stands_out * mean ? paired : 0);
    }
    /* A refill takes some twenty cycles, so it cannot dwarf its surroundings as a cache miss does. */
    if (!inquiry->skid->processor->refill_measured || lower_peak <= stall_stands_out * mean)
        return 0;
    return MIN(paired, max_refill * around) * (step_stall(other) == STALL_NONE ? 1 : doubt);
}

struct suspect {
    struct step *jump;
    float explained, likelihood;
};

static void suspect_jump(const struct inquiry *inquiry, struct step *jump, float alone, struct suspect *suspects)
{
    struct suspect suspect = {.jump = jump};
    if (jump->flow == FLOW_BRANCH)
        suspect.explained = refill_after(inquiry, jump);
    else if (jump->indirect)
        suspect.explained = alone;
    if (suspect.explained <= 0)
        return;
    suspect.likelihood = suspect.explained * frequency_at_most(jump, inquiry->event);
    for (struct suspect *kept = suspects; kept < suspects + MAX_JUMPS_BLAMED; kept++) {
        if (suspect.likelihood > kept->likelihood) {
            struct suspect displaced = *kept;
            *kept = suspect;
            suspect = displaced;
        }
    }
}

/** After a misprediction nothing is in flight, so the interrupt waits for the first instruction of the right path. */
static void blame_refill(struct inquiry *inquiry)
{
    struct step *first = inquiry->last.blamed;
    if (!reaches(inquiry->skid, inquiry->weight, REFILL_PEAK) || step_continues_block(first) || first->slow)
        return;
    float alone = step_stall(first) == STALL_NONE ? excess(inquiry, survey_arm(inquiry, first, NULL).cheap_peak) : 0;
    struct suspect suspects[MAX_JUMPS_BLAMED] = {0};
    struct step *fallen = step_fallen_from(first);
    if (fallen && fallen->flow == FLOW_BRANCH)
        suspect_jump(inquiry, fallen, alone, suspects);
    for (const struct link *link = step_inbound(first); link; link = link->next)
        suspect_jump(inquiry, link->from, alone, suspects);
    const struct skid_site *entry = step_is_first(first) ? step_site(first, inquiry->event) : NULL;
    if (entry && entry->main_from && entry->main_from->flow == FLOW_CALL && entry->main_weight == entry->weight)
        suspect_jump(inquiry, entry->main_from, alone, suspects);

    float total = 0;
    for (size_t i = 0; i < MAX_JUMPS_BLAMED; i++)
        total += suspects[i].likelihood;
    for (size_t i = 0; i < MAX_JUMPS_BLAMED && suspects[i].jump; i++) {
        struct share share = inquiry->last;
        if (step_back(&share, suspects[i].jump))
            take(inquiry, share, suspects[i].explained * suspects[i].likelihood / total);
    }
}

/** A peak no higher than those after cheap instructions of the block is the end of a retirement group, not a miss. */
static void spread_over_group(struct inquiry *inquiry)
{
    enum { REACH = 2 * NEARBY, LIKE_PEAKS = 2 };
    const float alike = 0.5F, quiet = 0.25F;
    struct step *load = inquiry->last.blamed, *start = load;
    if (!reaches(inquiry->skid, inquiry->weight, GROUP_PEAK) || load->slow || !step_insn(load)->memory.reads)
        return;
    while (load - start < REACH && step_continues_block(start))
        start--;
    int like_peaks = 0;
    for (struct step *step = step_after(start); step && step - load < REACH && step_continues_block(step);
         step = step_after(step))
        like_peaks += step_weight(step, inquiry->event) > alike * inquiry->weight &&
                      step_stall(step - 1) == STALL_NONE && !step_insn(step - 1)->memory.reads &&
                      step_continues_block(step - 1);
    struct step *first = load;
    while (like_peaks >= LIKE_PEAKS && first > start && load - first < NEARBY - 1 &&
           step_weight(first, inquiry->event) < quiet * inquiry->weight)
        first--;
    float each = inquiry->left / (float)(load - first + 1);
    for (struct share share = inquiry->last; share.blamed > first;)
        if (step_back(&share, share.blamed - 1))
            take(inquiry, share, each);
}

/** A mere guess at a caller gets the blame only if it is far likelier than the others, and can stall. */
static bool is_believable(const struct arrival *arrival, const struct edge *edge)
{
    return edge->from &&
           (!edge->guessed || (2 * edge->weight > arrival->weight && step_stall(edge->from) == STALL_MEMORY));
}

void blame_edge(const struct skid *skid, const struct arrival *arrival, const struct edge *edge, struct blame *blame)
{
    const struct skid_site *site = arrival->key.site;
    struct inquiry inquiry = {skid, site->event, site->step, {.blamed = site->step}, edge->weight, edge->weight, blame};
    blame->count = 0;
    bool interrupted = site->treatment == TREAT_INTERRUPT;
    if (is_believable(arrival, edge) && !(interrupted && site->step->repeats)) {
        step_back(&inquiry.last, edge->from);
        if (interrupted && edge->weight > 0) {
            blame_kernel_entry(&inquiry);
            blame_fused_pair(&inquiry);
            blame_spill(&inquiry);
            blame_refill(&inquiry);
            spread_over_group(&inquiry);
        }
    }
    inquiry.last.part = edge->weight > 0 ? inquiry.left / edge->weight : 1;
    blame->shares[blame->count++] = inquiry.last;
}
