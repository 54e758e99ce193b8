#include <math.h>

#include "skid/counter.h"
#include "skid/frequency.h"
#include "skid/inquiry.h"
#include "skid/stall.h"

enum { NEARBY = 8, MAX_SUSPECTS = 6, MAX_LABELS_SEEN = 512 };

static const struct threshold REFILL_PEAK = {4, 2e-5F};

/** The start of a path out of a jump. Its mispredictions are sampled at the second instruction. */
struct arm {
    const struct inquiry *inquiry;
    struct step *first, *second;
    float peak;
};

/** The samples around a jump, without the two peaks that mispredictions would raise. */
struct surroundings {
    float sum, count;
    float cheap_peak; /* the most that an instruction which cannot stall gets */
};

/** Where a return goes, if the samples there say so. */
static struct step *return_site(const struct step *ret, const struct census *census)
{
    const struct routine *routine = step_routine(ret);
    const struct link *link = flow_transfers_to(routine->flow, routine->start);
    struct ranked best = {0};
    for (int i = 0; link && i < NEARBY; i++, link = link->next) {
        struct step *after = link->from->flow == FLOW_CALL ? step_after(link->from) : NULL;
        struct way way = step_main_way(after, census);
        if (way.from == ret)
            rank(&best, 1, (struct ranked){after, .score = way.weight});
    }
    return best.step;
}

/** The step that follows, through a direct jump or call; NULL after a return or an indirect one. */
static struct step *way_out_of(struct step *step)
{
    if (step->flow == FLOW_JUMP || step->flow == FLOW_CALL)
        return step->indirect ? NULL : flow_known_target(step);
    return step_falls_through(step) ? step_after(step) : NULL;
}

static void count_site(struct surroundings *around, float weight, struct step *before)
{
    around->sum += weight;
    around->count++;
    if (weight > around->cheap_peak && before && step_stall(before) == STALL_NONE)
        around->cheap_peak = weight;
}

static struct surroundings survey_path(const struct arm *arm, struct step *start, const struct step *other_second)
{
    struct surroundings around = {0};
    struct step *before = NULL;
    for (struct step *step = start; step && around.count < NEARBY; before = step, step = way_out_of(step))
        count_site(&around, step == arm->second || step == other_second ? 0 : step_weight(step, arm->inquiry->census),
                   before);
    return around;
}

/** The rest of the arm's own block, which no other path runs. */
static struct surroundings survey_block(const struct arm *arm)
{
    struct surroundings around = {0};
    for (struct step *step = step_after(arm->first); step && step_continues_block(step) && around.count < NEARBY;
         step = step_after(step))
        count_site(&around, step == arm->second ? 0 : step_weight(step, arm->inquiry->census), step - 1);
    return around;
}

static struct surroundings survey_condition(const struct arm *arm, struct step *branch)
{
    struct surroundings around = {0};
    for (struct step *step = branch; around.count < NEARBY && step_continues_block(step); step--)
        count_site(&around, step_weight(step, arm->inquiry->census), NULL);
    return around;
}

/** The samples that stand out from their neighbours by more than chance. */
static float excess(const struct arm *arm, float usual)
{
    return arm->peak - usual - sqrtf(arm->peak);
}

/** The part of an arm's peak that mispredictions of a conditional branch explain. */
static float explained_by_branch(const struct arm *arm, struct step *branch)
{
    const float stands_out = 1.5F, stall_stands_out = 3, imbalance = 2, max_refill = 1.5F, max_bias = 8, doubt = 0.75F;
    const float by_condition = 20, store_by_condition = 2.5F;
    struct step *other = frequency_other_arm(branch, arm->first);
    if (!other || other == arm->first)
        return 0;
    struct step *other_second =
        other->flow == FLOW_RETURN ? return_site(other, arm->inquiry->census) : way_out_of(other);
    float other_peak = other_second == arm->second ? arm->peak / 2 : step_weight(other_second, arm->inquiry->census);
    struct surroundings here = survey_path(arm, arm->first, other_second),
                        there = survey_path(arm, other, other_second), condition = survey_condition(arm, branch);
    float around = here.sum + there.sum + condition.sum, mean = around / (here.count + there.count + condition.count);
    float paired = MIN(arm->peak - mean / 2, imbalance * other_peak), lower_peak = MIN(arm->peak, other_peak) - 1;
    /* A branch that mostly goes one way is mispredicted only into its rare arm, but both arms must have run. */
    float alone = MIN(excess(arm, here.cheap_peak), max_bias * (there.sum + other_peak));
    if (step_stall(arm->first) == STALL_NONE)
        return MAX(alone, lower_peak > stands_out * mean ? paired : 0);
    if (!arm->inquiry->census->processor->refill_measured)
        return 0;
    /*
     * The first instruction may be slow in itself, so more evidence is needed. A refill takes some twenty cycles, and
     * cannot dwarf its surroundings as a cache miss does. After it the next condition is late, and so gets samples.
     */
    float explained = 0;
    if (lower_peak > stall_stands_out * mean) {
        bool may_miss = MAX(step_stall(arm->first), step_stall(other)) > STALL_SHORT;
        explained = MIN(paired, may_miss ? max_refill * around : by_condition * condition.sum) *
                    (step_stall(other) == STALL_NONE ? 1 : doubt);
    }
    if (step_writes_memory(arm->first))
        explained = MAX(explained, MIN(alone, store_by_condition * condition.sum));
    return explained > 0 && !branch_tests_counter(branch) ? explained : 0;
}

/** Whether computed jumps lead here, by a table or because nothing else does. */
static bool is_label(struct step *step)
{
    return step->labelled || (!step_is_first(step) && !step->is_target && !step->padding && !step_fallen_from(step));
}

/** Whether the function's other labels have peaks too, as they must if jumps to this one are hard to predict. */
static bool has_rival_labels(const struct arm *arm)
{
    const float enough = 0.25F;
    struct routine *routine = step_routine(arm->first);
    uint32_t start = arm->first->index - MIN(arm->first->index, MAX_LABELS_SEEN / 2);
    float rivals = 0;
    for (uint32_t i = start; i < MIN(routine->count, start + MAX_LABELS_SEEN) && rivals < enough * arm->peak; i++) {
        struct step *step = &routine->steps[i];
        if (step != arm->first && !step_continues_block(step) && is_label(step))
            rivals += step_weight(way_out_of(step), arm->inquiry->census);
    }
    return rivals >= enough * arm->peak;
}

/** The same for an indirect jump or call. */
static float explained_by_computed(const struct arm *arm)
{
    if (step_stall(arm->first) != STALL_NONE)
        return 0;
    if (step_is_first(arm->first))
        return excess(arm, survey_path(arm, arm->first, NULL).cheap_peak);
    float explained = excess(arm, survey_block(arm).cheap_peak);
    return explained > 0 && has_rival_labels(arm) ? explained : 0;
}

/** The jumps that may have been mispredicted, each with the samples that it would explain as its value. */
struct suspects {
    struct ranked items[MAX_SUSPECTS];
};

static void suspect(struct suspects *suspects, const struct arm *arm, struct step *jump, float explained)
{
    if (explained > 0)
        rank(suspects->items, MAX_SUSPECTS,
             (struct ranked){jump, explained * frequency_at_most(jump, arm->inquiry->census), explained});
}

static bool heads_loop(struct step *first)
{
    step_each_inbound (jump, first)
        if (step_routine(jump) == step_routine(first))
            return true;
    return false;
}

static void suspect_computed(struct suspects *suspects, const struct arm *arm)
{
    const float nearly_all = 0.9F;
    struct step *first = arm->first;
    if (step_is_first(first)) {
        struct way way = step_main_way(first, arm->inquiry->census);
        struct step *call = way.weight >= nearly_all * step_weight(first, arm->inquiry->census) ? way.from : NULL;
        /* A loop's head can run far more often than the call, even if the few samples on it all came from there. */
        if (call && call->flow == FLOW_CALL && call->indirect && !heads_loop(first))
            suspect(suspects, arm, call, explained_by_computed(arm));
        return;
    }
    struct steps jumps = step_routine(first)->indirect_jumps;
    float explained = jumps.len && is_label(first) ? explained_by_computed(arm) : 0;
    if (explained <= 0)
        return;
    step_each_inbound (jump, first)
        if (jump->indirect)
            suspect(suspects, arm, jump, explained);
    for (size_t i = 0; i < jumps.len; i++)
        if (!jumps.items[i]->has_table)
            suspect(suspects, arm, jumps.items[i], explained);
}

static struct suspects list_suspects(const struct arm *arm)
{
    struct suspects suspects = {0};
    struct step *fallen = step_fallen_from(arm->first);
    if (fallen && fallen->flow == FLOW_BRANCH)
        suspect(&suspects, arm, fallen, explained_by_branch(arm, fallen));
    step_each_inbound (jump, arm->first)
        if (jump->flow == FLOW_BRANCH)
            suspect(&suspects, arm, jump, explained_by_branch(arm, jump));
    suspect_computed(&suspects, arm);
    return suspects;
}

bool refill_may_leave_routine(const struct step *last)
{
    const struct step *first = step_continues_block(last) ? last - 1 : last;
    return step_is_first(first) || first->from_afar;
}

void blame_refill(struct inquiry *inquiry)
{
    const float echo = 0.5F; /* the most that lands on an arm's third instruction, as a part of its peak */
    struct share share = inquiry->last;
    struct arm arm = {inquiry, share.blamed, inquiry->sampled, inquiry->weight};
    bool is_echo = step_continues_block(arm.first);
    if (is_echo) {
        arm = (struct arm){inquiry, arm.first - 1, arm.first, step_weight(arm.first, inquiry->census)};
        share.blamed = arm.first;
    }
    if (step_continues_block(arm.first) || arm.first->slow || !peak_reaches(inquiry->census, arm.peak, REFILL_PEAK) ||
        (is_echo && (inquiry->weight > echo * arm.peak || step_stall(arm.second) != STALL_NONE)))
        return;
    struct suspects suspects = list_suspects(&arm);
    float total = 0, scale = inquiry->weight / arm.peak;
    for (size_t i = 0; i < MAX_SUSPECTS; i++)
        total += suspects.items[i].score;
    for (const struct ranked *found = suspects.items; found < suspects.items + MAX_SUSPECTS && found->step; found++) {
        struct share moved = share;
        if (share_step_back(&moved, found->step))
            inquiry_take(inquiry, moved, scale * found->value * found->score / total);
    }
}

static float refill_into(const struct inquiry *inquiry, struct step *branch, struct step *first)
{
    struct step *second = first && !first->slow ? way_out_of(first) : NULL;
    struct arm arm = {inquiry, first, second, step_weight(second, inquiry->census)};
    return peak_reaches(inquiry->census, arm.peak, REFILL_PEAK) ? MAX(0, explained_by_branch(&arm, branch)) : 0;
}

void blame_exposed_condition(struct inquiry *inquiry)
{
    const float latency = 0.5F; /* of a hit, as a part of a refill */
    struct step *load = inquiry->last.blamed, *branch = inquiry->sampled;
    if (load + 1 != branch || load->flow != FLOW_NEXT || load->slow ||
        !peak_reaches(inquiry->census, inquiry->left, REFILL_PEAK))
        return;
    if (branch->flow == FLOW_NEXT && step_after(branch) && step_continues_block(branch + 1))
        branch++;
    if (branch->flow != FLOW_BRANCH || !step_reads_memory(load))
        return;
    float refill =
        refill_into(inquiry, branch, step_after(branch)) + refill_into(inquiry, branch, step_inner_target(branch));
    inquiry_take(inquiry, (struct share){.blamed = branch}, latency * refill);
}
