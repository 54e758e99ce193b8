#include "base/file.h"
#include "pmu/builtin.h"
#include "pmu/tracer/tracer.h"

static struct tracer tracer;

static struct precip_error *check_attr(const struct perf_event_attr *attr)
{
    bool is_ours = attr->type == PERF_TYPE_SOFTWARE || attr->type >= PERF_TYPE_MAX;
    if (!is_ours || (attr->config != PERF_COUNT_SW_CPU_CLOCK && attr->config != PERF_COUNT_SW_TASK_CLOCK &&
                     attr->config != PERF_COUNT_SW_DUMMY))
        return precip_error_new(ENOENT, "the tracer samples CPU time only: use cpu-clock");
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return precip_error_new(EOPNOTSUPP, "the tracer has no branch records");
    return NULL;
}

static struct precip_error *event_init(struct precip_counter *counter)
{
    struct tracee_counter *link = precip_counter_data(counter);
    PRECIP_TRY(check_attr(precip_counter_attr(counter)));
    if (precip_counter_pid(counter) == getpid())
        return precip_error_new(EINVAL, "the tracer cannot sample its own process");
    struct tracee *tracee = precip_tracee_add(&tracer, precip_counter_pid(counter), precip_counter_tid(counter));
    if (!tracee)
        return precip_error_nomem();
    *link = (struct tracee_counter){.counter = counter, .tracee = tracee, .next = tracee->counters};
    tracee->counters = link;
    tracer.counters++;
    return NULL;
}

static void destroy(struct precip_counter *counter)
{
    struct tracee_counter *link = precip_counter_data(counter);
    tracer.counters--;
    if (!link->tracee)
        return;
    struct tracee_counter **place = &link->tracee->counters;
    while (*place != link)
        place = &(*place)->next;
    *place = link->next;
    if (link->tracee->state == TRACEE_UNTRACED)
        precip_tracee_drop(&tracer, link->tracee);
}

static struct precip_error *explain_refusal(int code, pid_t tid)
{
    long long scope = precip_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
    pid_t other = precip_procfs_status(tid, "TracerPid:", 10);
    if (code == ESRCH)
        return precip_error_new(code, "cannot trace %d: it has ended", tid);
    if (other)
        return precip_error_new(EBUSY, "cannot trace %d: %d traces it already, as a debugger does", tid, other);
    if (scope && geteuid())
        return precip_error_new(code, "cannot trace %d: kernel.yama.ptrace_scope is %lld; %sadd CAP_SYS_PTRACE", tid,
                                scope, scope == 1 ? "start it as precip's command, or " : "");
    return precip_error_new(code,
                            "cannot trace %d: %s; be its owner or add CAP_SYS_PTRACE, and let seccomp allow ptrace",
                            tid, strerror(code));
}

static struct precip_error *opened(struct precip_counter *counter)
{
    struct precip_task_times times;
    pid_t tid = precip_counter_tid(counter);
    if (!precip_procfs_is_ours())
        return precip_error_new(ENOTSUP, "the tracer needs a /proc of this pid namespace; mount one");
    if (!precip_procfs_times(-1, getpid(), &times))
        return precip_error_new(ENOTSUP, "the tracer needs /proc/PID/schedstat, which this kernel lacks");
    int code = precip_tracer_follow(&tracer, tid);
    return code ? explain_refusal(code, tid) : NULL;
}

static void read_counter(struct precip_counter *counter)
{
    struct tracee_counter *link = precip_counter_data(counter);
    struct precip_task_times times;
    if (!link->running || !link->tracee || precip_counter_attr(counter)->config == PERF_COUNT_SW_DUMMY ||
        !precip_procfs_times(link->tracee->times_fd, link->tracee->tid, &times))
        return;
    precip_counter_add(counter, times.running_ns - link->counted_ns);
    link->counted_ns = times.running_ns;
}

static void start(struct precip_counter *counter, unsigned flags)
{
    struct tracee_counter *link = precip_counter_data(counter);
    struct tracee *tracee = link->tracee;
    if (!tracee)
        return;
    precip_tracee_read_times(tracee);
    if (!precip_tracee_period(tracee))
        tracee->charged_ns = tracee->times.running_ns;
    if (flags & PRECIP_EF_RELOAD)
        link->progress_ns = 0;
    link->started_ns = link->counted_ns = tracee->times.running_ns;
    link->running = true;
    tracer.period_is_stale = true;
    precip_tracer_wake();
}

static void stop(struct precip_counter *counter, unsigned flags)
{
    struct tracee_counter *link = precip_counter_data(counter);
    if (flags & PRECIP_EF_UPDATE)
        read_counter(counter);
    precip_tracer_settle(&tracer, link);
    link->running = false;
    tracer.period_is_stale = true;
}

static void idle(struct precip_pmu *pmu)
{
    (void)pmu;
    precip_tracer_leave(&tracer);
}

const struct precip_pmu_driver precip_tracer_driver = {
    .size = sizeof(precip_tracer_driver),
    .name = "tracer",
    .capabilities = PRECIP_PMU_SAMPLES | PRECIP_PMU_EXCLUDES | PRECIP_PMU_SOFTWARE | PRECIP_PMU_TASKS_ONLY |
                    PRECIP_PMU_NANOSECONDS | PRECIP_PMU_REPORTS_TASKS,
    .formats = (const struct precip_pmu_format[]){{"event", "config:0-7"}, {0}},
    .events =
        (const struct precip_pmu_event[]){{"cpu-clock", "event=0", "CPU time, sampled through ptrace", "msec", 1e-6},
                                          {0}},
    .counter_size = sizeof(struct tracee_counter),
    .event_init = event_init,
    .opened = opened,
    .destroy = destroy,
    .start = start,
    .stop = stop,
    .read = read_counter,
    .idle = idle,
};
