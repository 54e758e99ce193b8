/*
 * Counts without perf_event_open, from the totals that the kernel keeps for every task. An inherited event on a
 * process's first thread covers the whole process and its descendants; any other covers one thread.
 *
 * A parent takes over the totals of each child that it waits for, so a tree's total is the sum over its live processes.
 * That misses orphans, and the context switches of a task between the last read and its end. But once a child of our
 * own has ended, and until it is waited for, waitid tells what it and all that it waited for have used.
 */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "event/procfs.h"
#include "pmu/builtin.h"

enum { KIB = 1024, IO_SIZE = 512, PATH_SIZE = 64 };

struct thread_switches {
    pid_t tid;
    uint64_t count;
};

struct proc_counter {
    uint64_t event;
    pid_t tid;
    bool whole_tree, running;
    int io_fd; /* an ordinary user cannot open it once the task has ended */
    uint64_t total;
    PRECIP_VEC(struct thread_switches) switches; /* by tid, as last seen, since no process keeps their sum */
};

/** The line of an io file that holds this event, or NULL. */
static const char *io_key(uint64_t event)
{
    static const char *const keys[] = {"rchar:", "wchar:", "read_bytes:", "write_bytes:"};
    return event - PRECIP_PROC_READ_BYTES < PRECIP_COUNT(keys) ? keys[event - PRECIP_PROC_READ_BYTES] : NULL;
}

static bool is_clock(uint64_t event)
{
    return event == PERF_COUNT_SW_CPU_CLOCK || event == PERF_COUNT_SW_TASK_CLOCK;
}

/** Whether part_of_usage gives it. */
static bool is_usage(uint64_t event)
{
    return event == PERF_COUNT_SW_PAGE_FAULTS || event == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           event == PERF_COUNT_SW_PAGE_FAULTS_MAJ || event == PRECIP_PROC_USER_TIME || event == PRECIP_PROC_SYSTEM_TIME;
}

static uint64_t part_of_usage(uint64_t event, const struct precip_task_usage *usage)
{
    switch (event) {
    case PERF_COUNT_SW_PAGE_FAULTS:
        return usage->minor_faults + usage->major_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return usage->minor_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return usage->major_faults;
    case PRECIP_PROC_USER_TIME:
        return usage->user_ns;
    case PRECIP_PROC_SYSTEM_TIME:
        return usage->system_ns;
    default:
        return usage->user_ns + usage->system_ns;
    }
}

static uint64_t thread_total(uint64_t event, pid_t tid)
{
    struct precip_task_times times;
    struct precip_task_stat stat;
    char status[PRECIP_STATUS_SIZE];
    if (is_clock(event))
        return precip_procfs_times(-1, tid, &times) ? times.running_ns : 0;
    if (is_usage(event))
        return precip_procfs_stat(-1, tid, &stat) ? part_of_usage(event, &stat.own) : 0;
    if (!precip_procfs_read(-1, tid, "status", status, sizeof(status)))
        return 0;
    if (event == PRECIP_PROC_PEAK_MEMORY)
        return precip_procfs_field(status, "VmHWM:", 10) * KIB;
    return precip_procfs_field(status, "voluntary_ctxt_switches:", 10) +
           precip_procfs_field(status, "nonvoluntary_ctxt_switches:", 10);
}

static uint64_t io_total(uint64_t event, int fd)
{
    char text[IO_SIZE];
    return fd >= 0 && precip_procfs_read(fd, 0, "io", text, sizeof(text)) ? precip_procfs_field(text, io_key(event), 10)
                                                                          : 0;
}

static int open_process_io(pid_t pid)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof(path), "/proc/%d/io", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/** Returns the rise since the thread was last seen. */
static uint64_t new_switches(struct proc_counter *proc, pid_t tid)
{
    size_t after = precip_upper_bound(proc->switches.items, proc->switches.len, tid, tid);
    uint64_t count = thread_total(proc->event, tid);
    if (!count || !precip_vec_try_reserve(&proc->switches, 1))
        return 0;
    struct thread_switches *seen = after ? &proc->switches.items[after - 1] : NULL;
    uint64_t before = seen && seen->tid == tid ? seen->count : 0;
    if (!before)
        seen = precip_vec_splice(&proc->switches, after, 0, 1);
    *seen = (struct thread_switches){tid, count};
    return count - MIN(before, count);
}

static uint64_t process_total(struct proc_counter *proc, pid_t pid, const precip_pid_list *threads)
{
    uint64_t event = proc->event, total = 0;
    if (io_key(event)) {
        precip_autoclose int fd = pid == proc->tid ? -1 : open_process_io(pid);
        return io_total(event, pid == proc->tid ? proc->io_fd : fd);
    }
    if (event == PRECIP_PROC_PEAK_MEMORY)
        return thread_total(event, pid);
    if (event == PERF_COUNT_SW_CONTEXT_SWITCHES) {
        precip_vec_each (tid, threads)
            total += new_switches(proc, *tid);
        return total;
    }
    struct precip_task_stat stat;
    precip_autofree char *text = precip_read_text("/proc/%d/stat", pid);
    if (!text || !precip_procfs_parse_stat(text, &stat))
        return 0;
    uint64_t own = is_clock(event) ? precip_process_cpu_ns(pid) : part_of_usage(event, &stat.own);
    return own + part_of_usage(event, &stat.reaped);
}

/** Parents come first, so that a child that is waited for meanwhile is missed for once, and never counted twice. */
static uint64_t tree_total(struct proc_counter *proc)
{
    precip_scoped(precip_vec_fini) precip_pid_list descendants = {0}, threads = {0};
    uint64_t total = proc->event == PERF_COUNT_SW_CONTEXT_SWITCHES ? proc->total : 0;
    for (size_t i = 0; i <= descendants.len; i++) {
        pid_t pid = i ? descendants.items[i - 1] : proc->tid;
        threads.len = 0;
        precip_procfs_threads(pid, &threads);
        uint64_t part = process_total(proc, pid, &threads);
        total = proc->event == PRECIP_PROC_PEAK_MEMORY ? MAX(total, part) : total + part;
        precip_vec_each (tid, &threads)
            precip_procfs_children(*tid, &descendants);
    }
    return total;
}

/** glibc's waitid has no rusage. */
static bool usage_of_ended_child(pid_t pid, struct rusage *usage)
{
    siginfo_t report = {0};
    return !syscall(SYS_waitid, P_PID, pid, &report, WEXITED | WNOHANG | WNOWAIT, usage) && report.si_pid &&
           report.si_code != CLD_TRAPPED;
}

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * PRECIP_NS_PER_S + time.tv_usec * PRECIP_NS_PER_US;
}

static uint64_t usage_total(uint64_t event, const struct rusage *usage)
{
    if (event == PERF_COUNT_SW_CONTEXT_SWITCHES)
        return usage->ru_nvcsw + usage->ru_nivcsw;
    if (event == PRECIP_PROC_PEAK_MEMORY)
        return usage->ru_maxrss * KIB;
    return part_of_usage(event, &(struct precip_task_usage){usage->ru_minflt, usage->ru_majflt, ns_of(usage->ru_utime),
                                                            ns_of(usage->ru_stime)});
}

static uint64_t current_total(struct proc_counter *proc)
{
    struct rusage usage;
    if (proc->event == PRECIP_PROC_DURATION)
        return precip_now_ns();
    if (!proc->whole_tree)
        return io_key(proc->event) ? io_total(proc->event, proc->io_fd) : thread_total(proc->event, proc->tid);
    if (!io_key(proc->event) && usage_of_ended_child(proc->tid, &usage))
        return usage_total(proc->event, &usage);
    return tree_total(proc);
}

static struct precip_error *event_init(struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_counter_attr(counter);
    struct proc_counter *proc = precip_counter_data(counter);
    uint64_t event = attr->config;
    bool is_known = is_clock(event) || is_usage(event) || event == PERF_COUNT_SW_CONTEXT_SWITCHES || io_key(event) ||
                    event == PRECIP_PROC_PEAK_MEMORY || event == PRECIP_PROC_DURATION;
    if (!is_known || (attr->type != PERF_TYPE_SOFTWARE && attr->type != precip_pmu_type(precip_counter_pmu(counter))))
        return precip_error_new(ENOENT, "procfs does not count it");
    pid_t tid = precip_counter_tid(counter);
    *proc = (struct proc_counter){event, tid, attr->inherit && tid == precip_counter_pid(counter), .io_fd = -1};
    if (!io_key(event))
        return NULL;
    proc->io_fd = proc->whole_tree ? open_process_io(tid) : precip_procfs_open(tid, "io");
    return proc->io_fd < 0 ? precip_error_errno("cannot read /proc/%d/io", tid) : NULL;
}

static void destroy(struct precip_counter *counter)
{
    struct proc_counter *proc = precip_counter_data(counter);
    precip_cleanup_fd(&proc->io_fd);
    precip_vec_fini(&proc->switches);
}

static void start(struct precip_counter *counter, unsigned flags)
{
    struct proc_counter *proc = precip_counter_data(counter);
    (void)flags;
    proc->running = true;
    /* A peak is a level, and counts from zero. */
    if (proc->event != PRECIP_PROC_PEAK_MEMORY)
        proc->total = current_total(proc);
}

static void read_counter(struct precip_counter *counter)
{
    struct proc_counter *proc = precip_counter_data(counter);
    uint64_t total = proc->running ? current_total(proc) : 0;
    if (total <= proc->total)
        return;
    precip_counter_add(counter, total - proc->total);
    proc->total = total;
}

static void stop(struct precip_counter *counter, unsigned flags)
{
    struct proc_counter *proc = precip_counter_data(counter);
    if (flags & PRECIP_EF_UPDATE)
        read_counter(counter);
    proc->running = false;
}

static const struct precip_pmu_event events[] = {
    {"task-clock", "event=1", "CPU time", "msec", 1e-6},
    {"page-faults", "event=2", "page faults", NULL, 0},
    {"context-switches", "event=3", "context switches", NULL, 0},
    {"minor-faults", "event=5", "page faults that needed no I/O", NULL, 0},
    {"major-faults", "event=6", "page faults that needed I/O", NULL, 0},
    {"read-bytes", "event=0x80", "bytes read by system calls, from any source", "B", 0},
    {"write-bytes", "event=0x81", "bytes written by system calls", "B", 0},
    {"disk-read-bytes", "event=0x82", "bytes fetched from storage", "B", 0},
    {"disk-write-bytes", "event=0x83", "bytes bound for storage", "B", 0},
    {"peak-memory", "event=0x84", "the highest resident size of any one process", "B", 0},
    {"user_time", "event=0x85", "CPU time in user mode", "ns", 0},
    {"system_time", "event=0x86", "CPU time in the kernel", "ns", 0},
    {"duration_time", "event=0x87", "time on the wall clock", "ns", 0},
    {0},
};

const struct precip_pmu_driver precip_proc_driver = {
    .size = sizeof(precip_proc_driver),
    .name = "proc",
    .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_TASKS_ONLY | PRECIP_PMU_COUNTS_CHILDREN | PRECIP_PMU_WALL_CLOCK |
                    PRECIP_PMU_REPORTS_TASKS,
    .formats = (const struct precip_pmu_format[]){{"event", "config:0-7"}, {0}},
    .events = events,
    .counter_size = sizeof(struct proc_counter),
    .event_init = event_init,
    .destroy = destroy,
    .start = start,
    .stop = stop,
    .read = read_counter,
};
