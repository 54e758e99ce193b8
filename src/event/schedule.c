/*
 * Who gets the counters. A group goes on whole or not at all. On each CPU the order is: the CPU's pinned groups, its
 * tasks' pinned groups, the CPU's flexible groups, its tasks' flexible groups.
 */
#include "event/engine.h"

/* A PMU is marked within one pass by holding that pass's number. */
static uint64_t pass;

struct precip_pmu *precip_group_hardware(struct precip_counter *leader)
{
    precip_each_member (member, leader)
        if (!precip_pmu_can(member->event->pmu, PRECIP_PMU_SOFTWARE))
            return member->event->pmu;
    return NULL;
}

struct precip_pmu *precip_group_pmu(struct precip_counter *leader)
{
    return precip_group_hardware(leader) ?: leader->event->pmu;
}

static void schedule_out(struct precip_counter *counter)
{
    if (counter->state != PRECIP_STATE_ACTIVE)
        return;
    precip_sampling_unthrottle(counter);
    counter->running = false;
    precip_driver_of(counter)->del(counter);
    counter->state = PRECIP_STATE_INACTIVE;
}

void precip_group_schedule_out(struct precip_counter *leader)
{
    precip_each_member (member, leader)
        schedule_out(member);
}

static bool add_members(struct precip_counter *leader)
{
    precip_each_member (member, leader) {
        if (member->state != PRECIP_STATE_INACTIVE)
            continue;
        if (!precip_driver_of(member)->add(member, PRECIP_EF_START))
            return false;
        member->state = PRECIP_STATE_ACTIVE;
        member->running = true;
    }
    return true;
}

static bool schedule_in(struct precip_counter *leader)
{
    struct precip_pmu *pmu = precip_group_pmu(leader);
    pmu->driver.start_txn(pmu, PRECIP_TXN_ADD);
    if (add_members(leader) && pmu->driver.commit_txn(pmu))
        return true;
    /* What a member counted during the failed attempt has no running time to go with it. */
    precip_each_member (member, leader) {
        uint64_t value = member->tally.value;
        schedule_out(member);
        member->tally.value = value;
    }
    pmu->driver.cancel_txn(pmu);
    return false;
}

/* The contexts that compete with one are those on its CPU, or itself alone if that is unknown. */
static struct precip_context *next_rival(struct precip_context *context, struct precip_context *after)
{
    if (context->cpu < 0)
        return after ? NULL : context;
    struct precip_context *rival = after ? TAILQ_NEXT(after, link) : precip_context_first();
    while (rival && rival->cpu != context->cpu)
        rival = TAILQ_NEXT(rival, link);
    return rival;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `rival` is a declarator
#define precip_each_rival(rival, context)                                                                              \
    for (struct precip_context *rival = next_rival((context), NULL); rival; rival = next_rival((context), rival))
// NOLINTEND(bugprone-macro-parentheses)

static bool is_excluded(struct precip_counter *leader, const struct precip_pmu *pmu)
{
    precip_each_rival (rival, leader->context)
        precip_each_group (other, rival)
            if (other->state == PRECIP_STATE_ACTIVE && precip_group_hardware(other) == pmu &&
                (precip_attr_of(other)->exclusive || precip_attr_of(leader)->exclusive))
                return true;
    return false;
}

static bool is_waiting(const struct precip_counter *leader, bool pinned)
{
    return leader->state == PRECIP_STATE_INACTIVE && precip_attr_of(leader)->pinned == pinned &&
           precip_counter_is_here(leader);
}

/* Once a group has failed, later ones may not overtake it on that PMU, or a large group would never get a turn. */
static void schedule_groups(struct precip_context *context, bool pinned)
{
    uint64_t this_pass = ++pass;
    precip_each_group (leader, context) {
        if (!is_waiting(leader, pinned))
            continue;
        struct precip_pmu *pmu = precip_group_hardware(leader);
        bool may_try = !pmu || (pmu->marked_in_pass != this_pass && !is_excluded(leader, pmu));
        if (may_try && schedule_in(leader))
            continue;
        if (pmu)
            pmu->marked_in_pass = this_pass;
        if (pinned)
            leader->state = PRECIP_STATE_ERROR;
    }
}

static void schedule_rivals(struct precip_context *context, bool tasks, bool pinned)
{
    precip_each_rival (rival, context)
        if ((rival->tid > 0) == tasks)
            schedule_groups(rival, pinned);
}

void precip_schedule(struct precip_context *context)
{
    if (context->ended)
        return;
    precip_each_rival (rival, context) {
        if (rival != context)
            precip_context_advance(rival);
        precip_each_group (leader, rival)
            if (precip_group_hardware(leader) || !precip_counter_is_here(leader))
                precip_group_schedule_out(leader);
    }
    schedule_rivals(context, false, true);
    schedule_rivals(context, true, true);
    schedule_rivals(context, false, false);
    schedule_rivals(context, true, false);
}

static void move_first_to_back(struct precip_context *context, const struct precip_pmu *pmu)
{
    precip_each_group (leader, context) {
        bool in_line = leader->state >= PRECIP_STATE_INACTIVE && !precip_attr_of(leader)->pinned &&
                       precip_counter_is_here(leader) && precip_group_hardware(leader) == pmu;
        if (in_line) {
            TAILQ_REMOVE(&context->groups, leader, of_context);
            TAILQ_INSERT_TAIL(&context->groups, leader, of_context);
            return;
        }
    }
}

void precip_rotate(struct precip_context *context)
{
    uint64_t this_pass = ++pass;
    bool any_waits = false;
    precip_each_group (leader, context)
        if (is_waiting(leader, false)) {
            precip_group_pmu(leader)->marked_in_pass = this_pass;
            any_waits = true;
        }
    if (!any_waits)
        return;
    /* As in the kernel, a task that has not run since its last turn keeps its place. */
    uint64_t task_ns = context->task_ns_at_rotation;
    precip_context_advance(context);
    if (task_ns == context->task_ns && !precip_context_has(context, PRECIP_PMU_WALL_CLOCK))
        return;
    context->task_ns_at_rotation = context->task_ns;
    for (const struct precip_pmu *pmu = precip_pmu_first(); pmu; pmu = pmu->next)
        if (pmu->marked_in_pass == this_pass)
            move_first_to_back(context, pmu);
    precip_schedule(context);
}
