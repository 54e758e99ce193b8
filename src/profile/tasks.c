#include "profile/tasks.h"

#include "base/arena.h"

enum { FEWEST_EXITS_A_SWEEP = 256 };

/* A thread is still sampled on its way out, so it outlasts one sweep. */
enum life { LIVE, ENDED, ENDED_BEFORE_SWEEP };

struct process {
    int32_t key;         /* pid */
    uint32_t changed_at; /* in the count of all changes */
    struct space *space;
};

struct known_task {
    int32_t key; /* tid */
    uint32_t process;
    enum life life;
    struct task task;
};

struct tasks {
    struct binary_store *store;
    struct space *kernel;
    PRECIP_MAP(struct process) processes;
    PRECIP_MAP(struct known_task) threads;
    struct known_task *last;
    struct precip_strings comms;
    size_t exits; /* since the last sweep */
    uint32_t changes, kernel_changed_at;
};

struct tasks *tasks_new(struct binary_store *store)
{
    struct tasks *tasks = precip_new(struct tasks);
    tasks->store = store;
    tasks->kernel = space_new(store);
    return tasks;
}

static void replace_space(struct process *process, struct space *space)
{
    if (process->space)
        space_free(process->space);
    process->space = space;
}

void tasks_free(struct tasks *tasks)
{
    if (!tasks)
        return;
    precip_vec_each (process, &tasks->processes)
        replace_space(process, NULL);
    space_free(tasks->kernel);
    precip_map_fini(&tasks->processes);
    precip_map_fini(&tasks->threads);
    precip_strings_fini(&tasks->comms);
    free(tasks);
}

static void start_thread(struct tasks *tasks, struct known_task *known, int32_t pid)
{
    known->process = precip_map_intern(&tasks->processes, pid, NULL);
    known->life = LIVE;
    known->task = (struct task){.pid = pid, .tid = known->key};
}

/* A thread that has been reaped reads as pid -1. */
static bool is_of_other_process(const struct known_task *known, int32_t pid)
{
    return known->task.pid != pid && pid != -1;
}

static struct known_task *find(struct tasks *tasks, int32_t pid, int32_t tid)
{
    bool is_new;
    struct known_task *known = precip_map_put(&tasks->threads, tid, &is_new);
    if (is_new || is_of_other_process(known, pid))
        start_thread(tasks, known, pid);
    return tasks->last = known;
}

static void name_after_id(struct tasks *tasks, struct task *task)
{
    char name[sizeof(":-2147483648")];
    snprintf(name, sizeof(name), ":%d", task->tid);
    task->comm = precip_string_intern(&tasks->comms, task->tid ? name : "swapper");
}

struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct known_task *known = tasks->last;
    if (!known || known->key != tid || known->task.pid != pid)
        known = find(tasks, pid, tid);
    struct process *process = &tasks->processes.items[known->process];
    if (!process->space) {
        process->space = space_new(tasks->store);
        process->changed_at = ++tasks->changes;
    }
    if (!known->task.comm)
        name_after_id(tasks, &known->task);
    known->task.space = process->space;
    known->task.generation = MAX(process->changed_at, tasks->kernel_changed_at);
    return &known->task;
}

bool tasks_would_replace(struct tasks *tasks, int32_t pid, int32_t tid)
{
    tasks->last = precip_map_find(&tasks->threads, tid);
    return tasks->last && is_of_other_process(tasks->last, pid);
}

static void apply_comm(struct tasks *tasks, const struct record *record)
{
    struct known_task *known = find(tasks, record->pid, record->tid);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        start_thread(tasks, known, record->pid);
        replace_space(&tasks->processes.items[known->process], NULL);
    }
    known->task.named = true;
    known->task.comm = precip_string_intern(&tasks->comms, record->comm);
    known->task.mark = 0;
}

static void apply_fork(struct tasks *tasks, const struct record *record)
{
    struct known_task parent = *find(tasks, record->parent.pid, record->parent.tid);
    struct known_task *child = find(tasks, record->pid, record->tid);
    start_thread(tasks, child, record->pid);
    child->task.named = parent.task.named;
    child->task.comm = parent.task.named ? parent.task.comm : NULL;
    /* A fork made up for a process that was already running is followed by its own mappings. */
    if (record->pid == record->parent.pid || record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    const struct space *inherited = tasks->processes.items[parent.process].space;
    replace_space(&tasks->processes.items[child->process], inherited ? space_clone(inherited, record->pid) : NULL);
    tasks->processes.items[child->process].changed_at = ++tasks->changes;
}

static void apply_mapping(struct tasks *tasks, const struct record *record)
{
    if (record->type == PERF_RECORD_KSYMBOL || record_cpumode(record) == PERF_RECORD_MISC_KERNEL) {
        space_apply(tasks->kernel, record);
        tasks->kernel_changed_at = ++tasks->changes;
    } else if (record_cpumode(record) != PERF_RECORD_MISC_GUEST_KERNEL) {
        space_apply(tasks_get(tasks, record->pid, record->tid)->space, record);
        tasks->processes.items[tasks->last->process].changed_at = ++tasks->changes;
    }
}

/* Forgets the threads that ended long ago, and the processes that have no others. */
static void sweep(struct tasks *tasks)
{
    precip_scoped(precip_map_fini) __auto_type processes = tasks->processes;
    precip_scoped(precip_map_fini) __auto_type threads = tasks->threads;
    memset(&tasks->processes, 0, sizeof(processes));
    memset(&tasks->threads, 0, sizeof(threads));
    precip_vec_each (known, &threads) {
        if (known->life == ENDED_BEFORE_SWEEP)
            continue;
        struct process *old = &processes.items[known->process];
        bool is_new;
        known->life = known->life == ENDED ? ENDED_BEFORE_SWEEP : LIVE;
        known->process = precip_map_intern(&tasks->processes, old->key, &is_new);
        if (is_new)
            tasks->processes.items[known->process] =
                (struct process){old->key, old->changed_at, precip_move(&old->space)};
        *precip_map_put(&tasks->threads, known->key, NULL) = *known;
    }
    precip_vec_each (process, &processes)
        replace_space(process, NULL);
    tasks->last = NULL;
    tasks->exits = 0;
}

static void apply_exit(struct tasks *tasks, const struct record *record)
{
    find(tasks, record->pid, record->tid)->life = ENDED;
    if (++tasks->exits >= MAX(tasks->threads.len / 4, FEWEST_EXITS_A_SWEEP))
        sweep(tasks);
}

void tasks_apply(struct tasks *tasks, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_KSYMBOL:
        apply_mapping(tasks, record);
        break;
    case PERF_RECORD_COMM:
        apply_comm(tasks, record);
        break;
    case PERF_RECORD_FORK:
        apply_fork(tasks, record);
        break;
    case PERF_RECORD_EXIT:
        apply_exit(tasks, record);
        break;
    default:
        break;
    }
}

void tasks_clear_marks(struct tasks *tasks)
{
    precip_vec_each (known, &tasks->threads)
        known->task.mark = 0;
}

struct space *tasks_kernel_space(const struct tasks *tasks)
{
    return tasks->kernel;
}
