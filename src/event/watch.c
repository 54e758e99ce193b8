/*
 * Follows tasks that nobody reports on, by looking in /proc every few ticks. A task is found that much later than it
 * began, and one that lives for less may be missed.
 */
#include "event/engine.h"
#include "event/procfs.h"

/* A process with inherited counters, and its threads and children at the last look. */
struct family {
    pid_t pid;
    precip_pid_list known; /* in order */
};

static PRECIP_VEC(struct family) families;

bool precip_watch_applies(struct precip_context *context)
{
    bool needed = false;
    precip_each_counter (counter, context) {
        const struct precip_pmu *pmu = counter->event->pmu;
        /* A driver that makes no copies has no reason to report forks. */
        if (precip_pmu_can(pmu, PRECIP_PMU_REPORTS_TASKS) && !precip_pmu_can(pmu, PRECIP_PMU_COUNTS_CHILDREN))
            return false;
        needed |= !precip_pmu_can(pmu, PRECIP_PMU_REPORTS_TASKS);
    }
    return needed && context->tid > 0;
}

static bool bequeaths(struct precip_context *context)
{
    precip_each_counter (counter, context)
        if (precip_attr_of(counter)->inherit && !precip_pmu_can(counter->event->pmu, PRECIP_PMU_COUNTS_CHILDREN))
            return precip_watch_applies(context);
    return false;
}

/* The task of a process that new threads inherit from: the one whose counters are oldest. */
static struct precip_context *head_of(pid_t pid)
{
    precip_each_context (context)
        if (context->pid == pid && bequeaths(context))
            return context;
    return NULL;
}

static int compare_pids(const void *a, const void *b)
{
    return PRECIP_COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

/* False if the process has one already, or memory is short. */
static bool add_family(pid_t pid)
{
    precip_vec_each (family, &families)
        if (family->pid == pid)
            return false;
    if (!precip_vec_try_reserve(&families, 1))
        return false;
    precip_vec_push(&families, (struct family){.pid = pid});
    return true;
}

static void adopt_if_new(const precip_pid_list *known, struct precip_context *parent, pid_t pid, pid_t tid)
{
    bool is_new = known && !(known->len && bsearch(&tid, known->items, known->len, sizeof(tid), compare_pids));
    if (!is_new || !parent || !bequeaths(parent) || precip_context_of_task(tid))
        return;
    precip_task_fork(parent->tid, pid, tid);
    add_family(pid);
}

/* Lists a process's threads and children. Those that are not `known` inherit counters, unless that is NULL. */
static void look_for_relatives(pid_t pid, const precip_pid_list *known, precip_pid_list *relatives)
{
    precip_procfs_threads(pid, relatives);
    struct precip_context *head = head_of(pid);
    for (size_t i = 0, threads = relatives->len; i < threads; i++) {
        pid_t thread = relatives->items[i];
        size_t child = relatives->len;
        /* The engine's own thread, which this is, belongs to no workload. */
        if (thread != gettid())
            adopt_if_new(known, head, pid, thread);
        for (precip_procfs_children(thread, relatives); child < relatives->len; child++)
            adopt_if_new(known, precip_context_of_task(thread), relatives->items[child], relatives->items[child]);
    }
    precip_vec_sort(relatives, compare_pids);
}

void precip_watch_begin(struct precip_context *context)
{
    if (bequeaths(context) && add_family(context->pid))
        look_for_relatives(context->pid, NULL, &precip_vec_last(&families)->known);
}

void precip_watch_meet(pid_t pid, pid_t tid)
{
    precip_vec_each (family, &families) {
        if (family->pid == pid) {
            adopt_if_new(&family->known, head_of(pid), pid, tid);
            return;
        }
    }
}

/* Adopting a child adds a family, which moves the others. */
static void look_at_family(size_t position)
{
    precip_scoped(precip_vec_fini) precip_pid_list known = families.items[position].known;
    precip_pid_list now = {0};
    look_for_relatives(families.items[position].pid, &known, &now);
    families.items[position].known = now;
}

static bool is_bound_to_cpu(struct precip_context *context)
{
    precip_each_counter (counter, context)
        if (counter->event->handle.cpu != PRECIP_ANY_CPU)
            return true;
    return false;
}

static void look_at_task(struct precip_context *context)
{
    struct precip_task_stat stat;
    bool seen = precip_procfs_stat(-1, context->tid, &stat), gone = !seen && (errno == ENOENT || errno == ESRCH);
    /* A process's first thread may end long before the others. */
    if (gone || (seen && stat.state == 'Z' && !precip_context_has(context, PRECIP_PMU_COUNTS_CHILDREN))) {
        precip_task_exit(context->tid);
        return;
    }
    if (seen && is_bound_to_cpu(context))
        precip_task_migrate(context->tid, stat.cpu);
    /* By the next look there may be nothing left to read. */
    precip_context_advance(context);
    precip_each_counter (counter, context)
        precip_counter_read(counter);
}

void precip_watch_prune(void)
{
    for (size_t i = families.len; i--;)
        if (!head_of(families.items[i].pid)) {
            precip_vec_fini(&families.items[i].known);
            families.items[i] = families.items[--families.len];
        }
    if (!families.len)
        precip_vec_fini(&families);
}

void precip_watch_tasks(void)
{
    for (size_t i = 0; i < families.len; i++)
        look_at_family(i);
    for (struct precip_context *context = precip_context_first(), *next; context; context = next) {
        next = TAILQ_NEXT(context, link);
        if (precip_watch_applies(context))
            look_at_task(context);
    }
    precip_watch_prune();
}
