#include "skid/branches.h"

#include "skid/arrival.h"

enum { MAX_RUN_BYTES = 4096 };

static bool records_every_branch(const struct perf_event_attr *attr)
{
    uint64_t kinds = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
                     PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
    uint64_t asked = attr->branch_sample_type;
    return !(asked & PERF_SAMPLE_BRANCH_CALL_STACK) && ((asked & PERF_SAMPLE_BRANCH_ANY) || !(asked & kinds));
}

static bool same_side(uint64_t a, uint64_t b)
{
    return (int64_t)(a ^ b) >= 0;
}

/** Passes over the interrupt that took the sample, and earlier visits to the kernel. */
static const struct perf_branch_entry *newest_branch(const struct sample *sample)
{
    for (const struct perf_branch_entry *at = sample->branches; at < sample->branches + sample->branch_count; at++)
        if (at->from && at->to && same_side(at->from, sample->ip) && same_side(at->to, sample->ip))
            return at;
    return NULL;
}

static struct step *step_before(struct step *step)
{
    return step_is_first(step) ? flow_step_ending_at(step_routine(step)->flow, step_addr(step)) : step - 1;
}

/** A jump to the next instruction counts too: branch records that are made from a trace cannot see it. */
static bool runs_into(const struct step *step, struct step *next)
{
    if (step->flow == FLOW_JUMP ? step->indirect && !step->has_table
                                : step_falls_through(step) && step->flow != FLOW_CALL)
        return true;
    step_each_inbound (jump, next)
        if (jump == step)
            return true;
    return false;
}

static bool runs_straight(uint64_t start, struct step *step)
{
    while (step && step_addr(step) > start) {
        struct step *next = step;
        step = step_before(step);
        if (step && !runs_into(step, next))
            return false;
    }
    return step && step_addr(step) == start;
}

struct step *branches_previous(struct skid *skid, const struct skid_evidence *evidence, struct step *sampled)
{
    const struct record *record = evidence->record;
    const struct perf_branch_entry *branch = newest_branch(&record->sample);
    if (!branch || !records_every_branch(&skid->recording->events.items[record->event].attr))
        return NULL;
    uint64_t run = record->sample.ip - branch->to;
    if (run)
        return run <= MAX_RUN_BYTES && runs_straight(step_addr(sampled) - run, sampled) ? step_before(sampled) : NULL;
    struct step *from = arrival_step_at(skid, space_resolve(evidence->space, branch->from, record->time_ns));
    bool is_direct =
        from && !from->indirect && (from->flow == FLOW_BRANCH || from->flow == FLOW_JUMP || from->flow == FLOW_CALL);
    return is_direct && branch->from + from->target_offset != branch->to ? NULL : from;
}
