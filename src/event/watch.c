/*
 * Follows tasks that nobody reports on, by looking in /proc every few ticks. A task is found that much later than it
 * began, and one that lives for less may be missed.
 */
#include "base/file.h"
#include "event/engine.h"
#include "event/pool.h"
#include "event/thread_info.h"

struct relative {
    pid_t tid;
    pid_t parent_tid; /* 0 for a thread, whose creator /proc does not give */
};
typedef PRECIP_VEC(struct relative) relative_list;

/* A process with inherited counters, and its threads and children at the last look. */
struct family {
    pid_t pid;
    relative_list known;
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

static int compare_relatives(const void *a, const void *b)
{
    return PRECIP_COMPARE(((const struct relative *)a)->tid, ((const struct relative *)b)->tid);
}

static bool add_relative(relative_list *relatives, long tid, long parent_tid)
{
    if (!precip_vec_try_reserve(relatives, 1))
        return false;
    precip_vec_push(relatives, (struct relative){(pid_t)tid, (pid_t)parent_tid});
    return true;
}

/* False if memory is short. */
static bool list_relatives(pid_t pid, relative_list *relatives)
{
    precip_scoped(precip_pool_fini) struct precip_pool pool = {0};
    const char *folder = precip_pool_format(&pool, "/proc/%d/task", pid);
    bool complete = true;
    for (const char *const *thread = precip_pool_folder(&pool, folder); *thread; thread++) {
        long tid = strtol(*thread, NULL, 10), child;
        precip_autofree char *children = precip_read_text("%s/%ld/children", folder, tid);
        complete &= add_relative(relatives, tid, 0);
        for (char *at = children; at && (child = strtol(at, &at, 10)) > 0;)
            complete &= add_relative(relatives, child, tid);
    }
    precip_vec_sort(relatives, compare_relatives);
    return complete && !pool.exhausted;
}

static struct family *add_family(pid_t pid)
{
    precip_vec_each (family, &families)
        if (family->pid == pid)
            return NULL;
    if (!precip_vec_try_reserve(&families, 1))
        return NULL;
    precip_vec_push(&families, (struct family){.pid = pid});
    return precip_vec_last(&families);
}

void precip_watch_begin(struct precip_context *context)
{
    struct family *family = bequeaths(context) ? add_family(context->pid) : NULL;
    if (family)
        list_relatives(family->pid, &family->known);
}

static void adopt(pid_t pid, const struct relative *relative)
{
    struct precip_context *parent = relative->parent_tid ? precip_context_of_task(relative->parent_tid) : head_of(pid);
    pid_t process = relative->parent_tid ? relative->tid : pid;
    /* The engine's own thread, which this is, belongs to no workload. */
    if (parent && bequeaths(parent) && relative->tid != gettid() && !precip_context_of_task(relative->tid))
        precip_task_fork(parent->tid, process, relative->tid);
}

static void look_at_family(size_t position)
{
    pid_t pid = families.items[position].pid;
    precip_scoped(precip_vec_fini) relative_list now = {0};
    if (!list_relatives(pid, &now))
        return;
    /* Threads go first, since they may be the parents of the children. */
    for (int children = 0; children <= 1; children++)
        precip_vec_each (relative, &now) {
            const relative_list *known = &families.items[position].known;
            if ((relative->parent_tid != 0) != children ||
                (known->len && bsearch(relative, known->items, known->len, sizeof(*relative), compare_relatives)))
                continue;
            adopt(pid, relative);
            if (children && head_of(relative->tid))
                add_family(relative->tid);
        }
    relative_list before = families.items[position].known;
    families.items[position].known = now;
    now = before;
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
    struct precip_thread_status status = precip_thread_status(context->pid, context->tid);
    /* A process's first thread may end long before the others. */
    if (status.gone || (status.zombie && !precip_context_has(context, PRECIP_PMU_COUNTS_CHILDREN))) {
        precip_task_exit(context->tid);
        return;
    }
    if (status.cpu >= 0 && is_bound_to_cpu(context))
        precip_task_migrate(context->tid, status.cpu);
    /* By the next look there may be nothing left to read. */
    precip_context_advance(context);
    precip_each_counter (counter, context)
        if (counter->running)
            precip_driver_of(counter)->read(counter);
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
