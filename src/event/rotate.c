/*
 * Taking turns when counters are short.
 *
 * The kernel switches counters while their task is stopped. Here the task runs on, and this thread may be preempted
 * halfway, so the switch is cut out of the record: no group that takes part counts or runs during it.
 */
#include "event/engine.h"

enum { SETTLE_ATTEMPTS = 3, SETTLE_LIMIT_US = 100 };

/* Reads counts and clock at nearly one instant. */
static void settle(struct precip_context *context)
{
    for (int attempt = 0; attempt < SETTLE_ATTEMPTS; attempt++) {
        uint64_t start_ns = precip_now_ns();
        precip_context_advance(context);
        precip_each_counter (counter, context)
            if (counter->switching)
                precip_counter_read(counter);
        if (precip_now_ns() - start_ns < SETTLE_LIMIT_US * PRECIP_NS_PER_US)
            return;
    }
}

static bool is_in_line(struct precip_counter *leader, const struct precip_pmu *pmu)
{
    return leader->state >= PRECIP_STATE_INACTIVE && !precip_attr_of(leader)->pinned &&
           precip_counter_is_here(leader) && precip_group_hardware(leader) == pmu;
}

static bool any_waits(struct precip_context *context, const struct precip_pmu *pmu)
{
    precip_each_group (leader, context)
        if (leader->state == PRECIP_STATE_INACTIVE && is_in_line(leader, pmu))
            return true;
    return false;
}

static void move_first_to_back(struct precip_context *context)
{
    struct precip_counter *first = TAILQ_FIRST(&context->groups);
    while (!first->switching)
        first = TAILQ_NEXT(first, of_context);
    TAILQ_REMOVE(&context->groups, first, of_context);
    TAILQ_INSERT_TAIL(&context->groups, first, of_context);
}

static void rotate(struct precip_context *context, const struct precip_pmu *pmu)
{
    precip_each_counter (counter, context)
        counter->switching = is_in_line(counter->leader, pmu);
    settle(context);
    precip_each_counter (counter, context)
        counter->before_switch = counter->tally;
    precip_each_group (leader, context)
        if (leader->switching)
            precip_group_schedule_out(leader);
    move_first_to_back(context);
    precip_schedule(context);
    settle(context);
    precip_each_counter (counter, context)
        if (counter->switching) {
            counter->tally.value = counter->before_switch.value;
            counter->tally.running_ns = counter->before_switch.running_ns;
        }
}

/* As in the kernel, the groups of a task that has not run since the last turn keep their places. */
static bool has_run(struct precip_context *context, const struct precip_pmu *pmu)
{
    precip_context_advance(context);
    return context->task_ns != context->task_ns_at_rotation || precip_pmu_can(pmu, PRECIP_PMU_WALL_CLOCK);
}

void precip_rotate(struct precip_context *context)
{
    for (const struct precip_pmu *pmu = precip_pmu_first(); pmu; pmu = pmu->next)
        if (any_waits(context, pmu) && has_run(context, pmu))
            rotate(context, pmu);
    context->task_ns_at_rotation = context->task_ns;
}
