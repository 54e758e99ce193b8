/* Who gets the counters. A group goes on whole or not at all, in order of priority and then of its place in line. */
#include "event/engine.h"

enum priority { CPU_PINNED, TASK_PINNED, CPU_FLEXIBLE, TASK_FLEXIBLE, PRIORITY_COUNT };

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

static enum priority priority_of(const struct precip_counter *leader)
{
    if (precip_attr_of(leader)->pinned)
        return leader->context->tid > 0 ? TASK_PINNED : CPU_PINNED;
    return leader->context->tid > 0 ? TASK_FLEXIBLE : CPU_FLEXIBLE;
}

static bool is_waiting(const struct precip_counter *leader)
{
    return leader->state == PRECIP_STATE_INACTIVE && precip_counter_is_here(leader);
}

/* Once a group has failed, later ones may not overtake it on that PMU, or a large group would never get a turn. */
static void schedule_groups(struct precip_context *context, enum priority priority)
{
    uint64_t this_pass = ++pass;
    precip_each_group (leader, context) {
        if (!is_waiting(leader) || priority_of(leader) != priority)
            continue;
        struct precip_pmu *pmu = precip_group_hardware(leader);
        bool may_try = !pmu || (pmu->failed_in_pass != this_pass && !is_excluded(leader, pmu));
        if (may_try && schedule_in(leader))
            continue;
        if (pmu)
            pmu->failed_in_pass = this_pass;
        if (precip_attr_of(leader)->pinned)
            leader->state = PRECIP_STATE_ERROR;
    }
}

static enum priority most_urgent_wait(struct precip_context *context)
{
    enum priority most_urgent = PRIORITY_COUNT;
    precip_each_rival (rival, context)
        precip_each_group (leader, rival)
            if (is_waiting(leader) && precip_group_hardware(leader))
                most_urgent = MIN(most_urgent, priority_of(leader));
    return most_urgent;
}

void precip_schedule(struct precip_context *context)
{
    if (context->ended)
        return;
    /* A counter misses what happens while it is off, so only those that may have to yield are taken off. */
    enum priority most_urgent = most_urgent_wait(context);
    precip_each_rival (rival, context) {
        if (rival != context)
            precip_context_advance(rival);
        precip_each_group (leader, rival)
            if (!precip_counter_is_here(leader) || (priority_of(leader) > most_urgent && precip_group_hardware(leader)))
                precip_group_schedule_out(leader);
    }
    for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++)
        precip_each_rival (rival, context)
            schedule_groups(rival, priority);
}
