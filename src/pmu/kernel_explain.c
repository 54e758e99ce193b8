/* perf_event_open gives one errno for many causes. This finds the likely one, and says what to do about it. */
#include "pmu/kernel.h"

#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "event/list.h"

#define SYSCTL "/proc/sys/kernel/perf_event_"

enum { PARANOID_NO_CPUS = 1, PARANOID_NO_KERNEL = 2, PARANOID_NOTHING = 3 };

/* The kernel checks the flags before any permission, so another answer than EINVAL did not come from it. */
static bool syscall_is_blocked(void)
{
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL;
}

static const char *why_denied(struct precip_pool *pool, const struct precip_event *request)
{
    const struct perf_event_attr *attr = &request->as.attr;
    long long paranoid = precip_read_number(-1, SYSCTL "paranoid");
    const char *level = precip_pool_format(pool, "kernel.perf_event_paranoid is %lld", paranoid);
    bool sees_kernel =
        !attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel);
    if (syscall_is_blocked())
        return access(SYSCTL "paranoid", F_OK)
                   ? "this kernel has no perf_event_open"
                   : "a seccomp filter denies perf_event_open; in Docker, start the container with --cap-add PERFMON";
    if (request->pid > 0 && kill(request->pid, 0) && errno == EPERM)
        return precip_pool_format(pool, "task %d belongs to another user; run as that user, or as root", request->pid);
    if (paranoid >= PARANOID_NO_CPUS && request->pid == PRECIP_ALL_TASKS)
        return precip_pool_format(pool,
                                  "%s, which forbids measuring a whole CPU; measure one command or process, "
                                  "run as root, or set it to 0",
                                  level);
    if (paranoid >= PARANOID_NOTHING)
        return precip_pool_format(pool, "%s, which forbids all measuring; run as root, or set it to 2", level);
    if (paranoid >= PARANOID_NO_KERNEL && sees_kernel)
        return precip_pool_format(pool,
                                  "%s, which forbids measuring the kernel; ask for user mode with :u, run as "
                                  "root, or set it to 1",
                                  level);
    return precip_pool_format(pool, "permission denied (%s); it needs CAP_PERFMON, or a security module forbids it",
                              level);
}

static const char *why_unknown(struct precip_pool *pool, const struct perf_event_attr *attr)
{
    if (!precip_generic_is_hardware(attr))
        return "this kernel does not have this event";
    for (const char *const *name = precip_sysfs_pmus(pool, "/sys"); *name; name++)
        if (precip_sysfs_is_core("/sys", *name))
            return attr->precise_ip ? "this processor cannot sample it precisely; leave out :p"
                                    : "this processor does not count it; `precip list` shows what it does";
    return "this machine has no hardware counters, as is usual for virtual machines; software events such as "
           "cpu-clock work";
}

static const char *why_unsupported(const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return "its PMU does not record branches";
    if (attr->precise_ip)
        return "its PMU is not that precise; use fewer p's, or :P for the most that it has";
    if (attr->sample_period)
        return "its PMU can count but not sample; count it, or sample cpu-clock";
    return "its PMU does not support these settings";
}

static const char *why_invalid_breakpoint(const struct perf_event_attr *attr)
{
    if (attr->bp_type != HW_BREAKPOINT_X && attr->bp_len && attr->bp_addr % attr->bp_len)
        return "the address must be a multiple of the length";
    if (attr->bp_type == HW_BREAKPOINT_R)
        return "this processor cannot watch reads alone; use :rw";
    return "this processor cannot watch that address with that length and access; lengths are 1, 2, 4 and 8";
}

static const char *why_invalid(struct precip_pool *pool, const struct precip_event *request)
{
    const struct perf_event_attr *attr = &request->as.attr;
    long long max_rate = precip_read_number(INT64_MAX, SYSCTL "max_sample_rate");
    if (attr->freq && attr->sample_freq > (uint64_t)max_rate)
        return precip_pool_format(pool,
                                  "%llu Hz is above kernel.perf_event_max_sample_rate, which is %lld; ask for "
                                  "less, or raise it",
                                  attr->sample_freq, max_rate);
    if (request->cpu >= sysconf(_SC_NPROCESSORS_CONF))
        return precip_pool_format(pool, "there is no CPU %d", request->cpu);
    if (request->pid == PRECIP_ALL_TASKS && request->cpu == PRECIP_ANY_CPU)
        return "it needs a task, a CPU or both";
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return why_invalid_breakpoint(attr);
    if (request->leader)
        return precip_pool_format(pool,
                                  "it cannot join the group of %s, which may be too large for the PMU or use "
                                  "another one; split the group",
                                  request->leader->name);
    if (attr->type >= PERF_TYPE_MAX && (attr->exclude_kernel || attr->exclude_user))
        return "its PMU may be unable to tell user mode from the kernel; leave out :u and :k, which needs root";
    if (attr->type >= PERF_TYPE_MAX)
        return "its PMU refuses these settings; it may only count, and only whole CPUs (-a)";
    return "the kernel refuses these settings";
}

static const char *why(struct precip_pool *pool, const struct precip_event *request, int code)
{
    switch (code) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return why_denied(pool, request);
    case ENOENT:
    case ENXIO:
        return why_unknown(pool, &request->as.attr);
    case EOPNOTSUPP:
        return why_unsupported(&request->as.attr);
    case EINVAL:
        return why_invalid(pool, request);
    case ESRCH:
        return precip_pool_format(pool, "there is no task %d", request->pid);
    case ENODEV:
        return "its CPU is offline, or lacks this PMU";
    case ENOSPC:
        return "all debug registers are taken (x86 has four); watch fewer addresses";
    case EBUSY:
        return "another profiler has its PMU for itself";
    case EMFILE:
        return "too many open files; measure fewer events or threads, or raise `ulimit -n`";
    case E2BIG:
        return "it uses a setting that this kernel is too old for, or its group is too large";
    case EOVERFLOW:
        return "the call chain is longer than kernel.perf_event_max_stack allows";
    default:
        return strerror(code);
    }
}

struct precip_error *precip_kernel_explain(const struct precip_event *request, int code)
{
    precip_scoped(precip_pool_fini) struct precip_pool pool = {0};
    return precip_error_new(code, "cannot open %s: %s", request->name, why(&pool, request, code));
}
