/* The counters of one task or CPU, and their clocks. */
#include "event/engine.h"
#include "event/thread_info.h"

static TAILQ_HEAD(, precip_context) contexts = TAILQ_HEAD_INITIALIZER(contexts);

struct precip_context *precip_context_first(void)
{
    return TAILQ_FIRST(&contexts);
}

struct precip_context *precip_context_of_task(pid_t tid)
{
    precip_each_context (context)
        if (context->tid == tid && tid > 0)
            return context;
    return NULL;
}

struct precip_context *precip_context_of_cpu(int cpu)
{
    precip_each_context (context)
        if (context->tid < 0 && context->cpu == cpu)
            return context;
    return NULL;
}

struct precip_context *precip_context_new(pid_t pid, pid_t tid, int cpu)
{
    struct precip_context *context = malloc(sizeof(*context));
    if (!context)
        return NULL;
    *context = (struct precip_context){.pid = pid, .tid = tid, .cpu = cpu};
    TAILQ_INIT(&context->groups);
    TAILQ_INSERT_TAIL(&contexts, context, link);
    precip_context_advance(context);
    return context;
}

void precip_context_end(struct precip_context *context)
{
    if (!context->ended)
        TAILQ_REMOVE(&contexts, context, link);
    context->ended = true;
}

void precip_context_free_if_empty(struct precip_context *context)
{
    if (!TAILQ_EMPTY(&context->groups))
        return;
    precip_context_end(context);
    free(context);
}

bool precip_context_has(struct precip_context *context, enum precip_pmu_capability capability)
{
    precip_each_counter (counter, context)
        if (precip_pmu_can(counter->event->pmu, capability))
            return true;
    return false;
}

void precip_context_advance(struct precip_context *context)
{
    if (context->ended)
        return;
    uint64_t wall_ns = precip_now_ns(), task_ns = wall_ns;
    if (context->tid > 0 && (!precip_thread_clock(context->pid, context->tid, &task_ns) || task_ns < context->task_ns))
        task_ns = context->task_ns;
    precip_each_counter (counter, context) {
        enum precip_state state = precip_counter_effective_state(counter);
        bool by_wall = precip_pmu_can(counter->event->pmu, PRECIP_PMU_WALL_CLOCK);
        uint64_t elapsed_ns = by_wall ? wall_ns - context->wall_ns : task_ns - context->task_ns;
        if (state >= PRECIP_STATE_INACTIVE)
            counter->tally.enabled_ns += elapsed_ns;
        if (state == PRECIP_STATE_ACTIVE)
            counter->tally.running_ns += elapsed_ns;
    }
    context->wall_ns = wall_ns;
    context->task_ns = task_ns;
}
