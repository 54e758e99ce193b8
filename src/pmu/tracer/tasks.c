#include "base/clock.h"
#include "pmu/tracer/tracer.h"

enum { FILES_KEPT = 2 };

static size_t position_after(const struct tracer *tracer, pid_t tid)
{
    return precip_upper_bound(tracer->tracees.items, tracer->tracees.len, tid, tid);
}

struct tracee *precip_tracee_find(const struct tracer *tracer, pid_t tid)
{
    size_t after = position_after(tracer, tid);
    return after && tracer->tracees.items[after - 1].tid == tid ? tracer->tracees.items[after - 1].tracee : NULL;
}

/* The caller has made room. */
static void insert(struct tracer *tracer, struct tracee *tracee)
{
    size_t position = position_after(tracer, tracee->tid);
    *precip_vec_splice(&tracer->tracees, position, 0, 1) = (struct tracee_slot){tracee->tid, tracee};
}

static void extract(struct tracer *tracer, const struct tracee *tracee)
{
    size_t position = position_after(tracer, tracee->tid) - 1;
    precip_vec_splice(&tracer->tracees, position, 1, 0);
}

static struct tracee_process *join_process(struct tracer *tracer, pid_t pid)
{
    precip_vec_each (known, &tracer->processes) {
        if ((*known)->pid == pid) {
            (*known)->threads++;
            return *known;
        }
    }
    struct tracee_process *process = precip_vec_try_reserve(&tracer->processes, 1) ? malloc(sizeof(*process)) : NULL;
    if (process) {
        *process = (struct tracee_process){.pid = pid, .threads = 1};
        tracer->processes.items[tracer->processes.len++] = process;
    }
    return process;
}

static void leave_process(struct tracer *tracer, struct tracee_process *process)
{
    if (--process->threads)
        return;
    precip_vec_each (known, &tracer->processes)
        if (*known == process)
            *known = tracer->processes.items[--tracer->processes.len];
    precip_maps_fini(&process->maps);
    free(process);
}

struct tracee *precip_tracee_add(struct tracer *tracer, pid_t pid, pid_t tid)
{
    struct tracee *known = precip_tracee_find(tracer, tid);
    if (known)
        return known;
    precip_autofree struct tracee *tracee = malloc(sizeof(*tracee));
    struct tracee_process *process =
        tracee && precip_vec_try_reserve(&tracer->tracees, 1) ? join_process(tracer, pid) : NULL;
    if (!process)
        return NULL;
    *tracee =
        (struct tracee){.tid = tid, .process = process, .stat_fd = -1, .times_fd = -1, .active_ns = precip_now_ns()};
    insert(tracer, tracee);
    return precip_move(&tracee);
}

void precip_tracee_drop(struct tracer *tracer, struct tracee *tracee)
{
    precip_tracee_keep_files(tracer, tracee, false);
    tracee->state = TRACEE_UNTRACED;
    tracee->mend.stage = MEND_NONE;
    if (tracee->counters)
        return;
    extract(tracer, tracee);
    leave_process(tracer, tracee->process);
    free(tracee);
}

void precip_tracee_rename(struct tracer *tracer, struct tracee *tracee, pid_t tid)
{
    precip_tracee_keep_files(tracer, tracee, false);
    extract(tracer, tracee);
    tracee->tid = tid;
    insert(tracer, tracee);
}

bool precip_tracee_read_times(struct tracee *tracee)
{
    uint64_t before_ns = tracee->times.running_ns;
    if (!precip_procfs_times(tracee->times_fd, tracee->tid, &tracee->times))
        return false;
    tracee->process->explained_ns += tracee->times.running_ns - before_ns;
    return true;
}

void precip_tracee_keep_files(struct tracer *tracer, struct tracee *tracee, bool keep)
{
    if (keep && tracee->times_fd < 0 && tracer->spare_fds >= FILES_KEPT) {
        tracee->times_fd = precip_procfs_open(tracee->tid, "schedstat");
        if (tracee->times_fd < 0)
            return;
        tracee->stat_fd = precip_procfs_open(tracee->tid, "stat");
        tracer->spare_fds -= FILES_KEPT;
    } else if (!keep && tracee->times_fd >= 0) {
        precip_cleanup_fd(&tracee->times_fd);
        precip_cleanup_fd(&tracee->stat_fd);
        tracee->times_fd = tracee->stat_fd = -1;
        tracer->spare_fds += FILES_KEPT;
    }
}

uint64_t precip_tracee_counter_period(const struct tracee_counter *link)
{
    bool counts_time = link->running && precip_counter_attr(link->counter)->config != PERF_COUNT_SW_DUMMY;
    return counts_time ? precip_counter_period(link->counter) : 0;
}

uint64_t precip_tracee_period(const struct tracee *tracee)
{
    uint64_t shortest = 0;
    for (const struct tracee_counter *link = tracee->counters; link; link = link->next) {
        uint64_t period = precip_tracee_counter_period(link);
        if (period && (!shortest || period < shortest))
            shortest = period;
    }
    return shortest;
}
