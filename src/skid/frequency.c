#include "skid/frequency.h"

enum { BLOCK_REACH = 12, LOOP_REACH = 2 * BLOCK_REACH };

/** How often code without samples is taken to run. */
static const float UNSEEN = 0.05F;

struct step *frequency_block_start(struct step *step)
{
    struct step *first = step;
    while (step - first < BLOCK_REACH && step_continues_block(first))
        first--;
    return first;
}

/* All instructions of a block run equally often, so a peak is a stall and must not count in full. */
static float block_frequency(struct step *step, const struct census *census)
{
    enum { PEAK_FACTOR = 4, PEAK_NOISE = 2 };
    float sum = 0, peak = 0, count = 0;
    struct step *at = frequency_block_start(step);
    do {
        float weight = step_weight(at, census);
        sum += weight;
        peak = MAX(peak, weight);
        count++;
        at = step_after(at);
    } while (at && at - step < BLOCK_REACH && step_continues_block(at));
    if (count == 1)
        return sum;
    float rest = sum - peak, cap = rest / (count - 1);
    return (rest + (peak > PEAK_NOISE + PEAK_FACTOR * cap ? cap + 1 : peak)) / count;
}

/* It is kept for sampled steps, which most questions are about. Threads that race here all store the same. */
float frequency_of(struct step *step, const struct census *census)
{
    float frequency;
    __atomic_load(&census->frequencies[step->mark], &frequency, __ATOMIC_RELAXED);
    if (frequency)
        return frequency;
    frequency = block_frequency(step, census);
    if (step->mark)
        __atomic_store(&census->frequencies[step->mark], &frequency, __ATOMIC_RELAXED);
    return frequency;
}

bool frequency_shows_stall(const struct census *census, const struct arrival *arrival)
{
    if (arrival->weight <= STALL_PEAK)
        return false;
    const struct skid_site *site = arrival->key.site;
    struct step *next = step_after(site->step);
    float usual = next && step_continues_block(next) ? frequency_of(next, census) : 0;
    return arrival->weight > STALL_PEAK * (usual + 1);
}

bool frequency_shows_great_stall(const struct census *census, const struct arrival *arrival)
{
    return peak_reaches(census, arrival->weight, (struct threshold){100, 5e-3F}) &&
           frequency_shows_stall(census, arrival);
}

float frequency_samples_around(const struct step *step, const struct census *census)
{
    const struct routine *routine = step_routine(step);
    uint32_t index = step->index;
    float sum = 0;
    for (uint32_t i = index - MIN(index, LOOP_REACH); i < MIN(routine->count, index + LOOP_REACH); i++)
        sum += step_weight(&routine->steps[i], census);
    return sum;
}

struct step *frequency_other_arm(struct step *branch, const struct step *arm)
{
    return step_addr(arm) == step_target(branch) ? step_after(branch) : step_inner_target(branch);
}

/** What is known to enter `arm` by other ways than the branch: from instructions that can go nowhere else. */
static float firm_inflow(struct step *arm, const struct census *census, bool *has_other_branches,
                         const struct step *branch)
{
    float inflow = 0;
    struct inbound jumps = step_inbound(arm);
    for (struct step *from = step_fallen_from(arm) ?: inbound_next(&jumps); from; from = inbound_next(&jumps)) {
        if (from->flow == FLOW_BRANCH || (from->indirect && from->flow == FLOW_JUMP))
            *has_other_branches |= from != branch;
        else
            inflow += frequency_of(from, census);
    }
    *has_other_branches |= step_is_first(arm);
    return inflow;
}

float frequency_of_branch(struct step *branch, struct step *to, const struct census *census)
{
    float total = frequency_of(branch, census);
    struct step *other = frequency_other_arm(branch, to);
    if (!total || !other)
        return total;
    bool other_is_shared = false, is_shared = false;
    float there =
        MIN(total, MAX(0, frequency_of(other, census) - firm_inflow(other, census, &other_is_shared, branch)));
    if (!other_is_shared)
        return total - there;
    float here = MIN(total, MAX(0, frequency_of(to, census) - firm_inflow(to, census, &is_shared, branch)));
    return is_shared ? (here + MIN(here, total - there)) / 2 : here;
}

float frequency_at_most(struct step *step, const struct census *census)
{
    const float inherited = 0.3F, unreached = 0.02F;
    struct step *first = frequency_block_start(step), *before = step_fallen_from(first);
    if (!before) {
        struct inbound jumps = step_inbound(first);
        before = inbound_next(&jumps);
    }
    float unseen = before || step_is_first(first) ? UNSEEN : unreached * UNSEEN;
    return frequency_of(step, census) + (before ? inherited * frequency_of(before, census) : 0) + unseen;
}

int frequency_calls_in_loop(struct step *step)
{
    for (struct step *last = step_after(step); last && last - step < LOOP_REACH; last = step_after(last)) {
        if (last->flow == FLOW_RETURN)
            break;
        struct step *at = step_inner_target(last);
        if (!at || at > step || step - at > LOOP_REACH)
            continue;
        int calls = 0;
        for (; at < last; at++)
            calls += at->flow == FLOW_CALL;
        return calls;
    }
    return 0;
}

float frequency_samples_beside(struct step *transfer, const struct census *census)
{
    float sum = 0;
    for (const struct step *at = frequency_block_start(transfer); at <= transfer; at++)
        sum += step_weight(at, census);
    for (struct step *at = transfer->flow == FLOW_CALL ? step_after(transfer) : NULL;
         at && at - transfer < BLOCK_REACH && (at == transfer + 1 || step_continues_block(at)); at = step_after(at))
        sum += step_weight(at, census);
    return sum;
}
