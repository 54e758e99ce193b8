/* The instruction that ran last is to blame, except where the samples around it show one of a few known patterns. */
#include "skid/frequency.h"
#include "skid/inquiry.h"
#include "skid/stall.h"

enum { RETIRE_GROUP = 8, GROUPS_SEEN = 4 };

static const struct threshold GROUP_PEAK = {16, 5e-4F};

/** An interrupt that arrives as the kernel is entered is seen on the system call itself. */
static void blame_kernel_entry(struct inquiry *inquiry)
{
    if (inquiry->sampled->flow == FLOW_SYSCALL && step_stall(inquiry->last.blamed) == STALL_NONE)
        inquiry_take(inquiry, (struct share){.blamed = inquiry->sampled}, inquiry->left);
}

/** A compare and its branch retire as one. That shows as a branch that gets no samples, although its arm does. */
static void blame_fused_pair(struct inquiry *inquiry)
{
    const float max_split = 0.1F;
    struct step *branch = inquiry->last.blamed;
    if (inquiry->census->processor->retires_fused && branch->flow == FLOW_BRANCH && step_continues_block(branch) &&
        step_is_fusible(branch - 1) && step_reads_memory(branch - 1) &&
        step_weight(branch, inquiry->census) <= max_split * inquiry->weight)
        inquiry_take(inquiry, (struct share){.blamed = branch - 1}, inquiry->left);
}

/**
 * Whether instructions of the block that cannot stall have peaks like the one after `load`. In a loop of one block
 * such a peak is a single cycle, so a load with a few times as much has not even waited for the nearest cache.
 */
static bool has_like_peaks(const struct inquiry *inquiry, struct step *load)
{
    const float alike = 0.5F, together = 1.5F, hit_cycles = 3.5F;
    float sum = 0, peak = 0;
    struct step *first = load, *step;
    while (load - first < GROUPS_SEEN * RETIRE_GROUP && step_continues_block(first))
        first--;
    for (step = first; step - load < GROUPS_SEEN * RETIRE_GROUP && step_after(step) && step_continues_block(step + 1);
         step++) {
        float weight = step_weight(step + 1, inquiry->census);
        if (weight * RETIRE_GROUP > inquiry->weight && step_stall(step) == STALL_NONE && !step_reads_memory(step)) {
            sum += weight;
            peak = MAX(peak, weight);
        }
    }
    if (step_is_direct_jump(step) && step_target(step) == step_addr(first) && peak * hit_cycles > inquiry->weight)
        return true;
    return peak > alike * inquiry->weight && sum > together * inquiry->weight;
}

static bool is_quiet(const struct inquiry *inquiry, struct step *step)
{
    const float quiet = 0.25F;
    struct step *next = step_after(step);
    return next && step_continues_block(next) && step_weight(next, inquiry->census) < quiet * inquiry->weight;
}

/** A peak no higher than those after cheap instructions marks a group that retires together, and not a miss. */
static void spread_over_group(struct inquiry *inquiry)
{
    struct step *access = inquiry->last.blamed, *first = access, *last = access;
    if (!peak_reaches(inquiry->census, inquiry->weight, GROUP_PEAK) || access->flow != FLOW_NEXT || access->slow ||
        !(step_reads_memory(access) || step_writes_memory(access)) || !has_like_peaks(inquiry, access))
        return;
    while (last - first < RETIRE_GROUP - 1 && step_after(last) && step_continues_block(last + 1) &&
           is_quiet(inquiry, last + 1))
        last++;
    while (last - first < RETIRE_GROUP - 1 && step_continues_block(first) && is_quiet(inquiry, first - 1))
        first--;
    float each = inquiry->left / (float)(last - first + 1);
    for (struct step *step = first; step <= last; step++)
        if (step != access)
            inquiry_take(inquiry, (struct share){.blamed = step}, each);
}

/**
 * A mere guess at a caller gets the blame only if it can stall, and is likelier than all the others together. A stall
 * that stands out in the whole profile cannot be the callee's own, so there the callers that are known to have run
 * share it. So do the others, if there are stalls enough for all: a call that shows no samples has only one target.
 */
static bool is_believable(const struct census *census, const struct arrival *arrival, const struct edge *edge)
{
    const float for_each_stall = 1.4F, margin = 0.4F;
    if (!edge->from || !edge->guessed)
        return edge->from;
    if (step_stall(edge->from) != STALL_MEMORY)
        return false;
    bool is_great = frequency_shows_great_stall(census, arrival);
    float most_rivals = for_each_stall * (float)(is_great ? MAX(census->orphan_stalls, 1) : 1) + margin;
    return most_rivals * edge->weight > arrival->weight || (is_great && frequency_samples_beside(edge->from, census));
}

/** Without `from`, the samples stay where they are. False as blame_straight is. */
static bool blame_way(const struct census *census, const struct skid_site *site, struct way way,
                      enum skid_detail detail, struct blame *blame)
{
    struct inquiry inquiry = {census, site->step, {.blamed = site->step}, way.weight, way.weight, blame};
    blame->count = 0;
    bool interrupted = site->treatment == TREAT_INTERRUPT;
    if (way.from && !(interrupted && site->step->repeats)) {
        share_step_back(&inquiry.last, way.from);
        if (interrupted && way.weight > 0) {
            blame_kernel_entry(&inquiry);
            blame_fused_pair(&inquiry);
            blame_spill(&inquiry);
            if (detail == SKID_FUNCTIONS && !blame->count && !refill_may_leave_routine(way.from))
                return false;
            blame_refill(&inquiry);
            blame_exposed_condition(&inquiry);
            spread_over_group(&inquiry);
        }
    }
    inquiry.last.part = way.weight > 0 ? inquiry.left / way.weight : 1;
    blame->shares[blame->count++] = inquiry.last;
    return true;
}

void blame_edge(const struct census *census, const struct arrival *arrival, const struct edge *edge,
                struct blame *blame)
{
    blame_way(census, arrival->key.site,
              (struct way){is_believable(census, arrival, edge) ? edge->from : NULL, edge->weight}, SKID_INSTRUCTIONS,
              blame);
}

bool blame_may_leave_function(const struct census *census, const struct arrival *arrival, const struct edge *edge)
{
    const struct routine *routine = step_routine(arrival->key.site->step);
    struct blame blame;
    return !edge->from || step_routine(edge->from) != routine || !routine->is_function ||
           blame_way(census, arrival->key.site, (struct way){edge->from, edge->weight}, SKID_FUNCTIONS, &blame);
}

bool blame_straight(const struct census *census, const struct skid_site *site, enum skid_detail detail,
                    struct blame *blame)
{
    return blame_way(census, site, (struct way){site->step - 1, site_weight(site, census)},
                     step_routine(site->step)->is_function ? detail : SKID_INSTRUCTIONS, blame);
}
