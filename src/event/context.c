/* The counters of one task or CPU, and their clocks. */
#include "event/engine.h"
#include "event/procfs.h"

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

/* The kernel's numbering of clocks, for which libc has no call that takes a thread id. */
static clockid_t clock_of_own_thread(pid_t tid)
{
    enum { PER_THREAD = 4, SCHEDULER_TIME = 2, ID_SHIFT = 3 };
    return (clockid_t)(~(unsigned)tid << ID_SHIFT | PER_THREAD | SCHEDULER_TIME);
}

/* The time that its task has spent on a CPU; 0 once the task is gone. */
static uint64_t task_clock_ns(const struct precip_context *context)
{
    struct precip_task_times times;
    struct precip_task_stat stat;
    if (context->pid == getpid())
        return precip_clock_ns(clock_of_own_thread(context->tid));
    if (precip_procfs_times(-1, context->tid, &times))
        return times.running_ns;
    /* Not every kernel has schedstat. */
    return precip_procfs_stat(-1, context->tid, &stat) ? stat.own.user_ns + stat.own.system_ns : 0;
}

void precip_context_advance(struct precip_context *context)
{
    if (context->ended)
        return;
    uint64_t wall_ns = precip_now_ns(), task_ns = context->tid > 0 ? task_clock_ns(context) : wall_ns;
    task_ns = MAX(task_ns, context->task_ns);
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
