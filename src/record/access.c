#include "record/access.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "event/procfs.h"

enum { PARANOID_USER_ONLY = 2 };

bool access_is_refusal(int code)
{
    return code == EPERM || code == EACCES || code == ENOSYS;
}

int access_paranoid(void)
{
    return precip_read_number(ACCESS_NO_PARANOID, "/proc/sys/kernel/perf_event_paranoid");
}

bool access_has_seccomp_filter(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

bool access_has_capability(unsigned capability)
{
    return precip_procfs_status(getpid(), "CapEff:", 16) >> capability & 1;
}

static char *blocker(int code)
{
    int paranoid = access_paranoid();
    if (code == EACCES && paranoid > PARANOID_USER_ONLY)
        return precip_format("kernel.perf_event_paranoid is %d", paranoid);
    if (access_has_seccomp_filter())
        return precip_strdup("by a seccomp filter");
    return precip_strdup(code == ENOSYS ? "this kernel lacks it" : "by a security policy");
}

int access_try(struct perf_event_attr attr, bool on_cpu)
{
    struct precip_event *event = NULL;
    attr.disabled = true;
    precip_auto(precip_error) *error = on_cpu
                                           ? precip_event_open(&attr, PRECIP_ALL_TASKS, sched_getcpu(), NULL, &event)
                                           : precip_event_open(&attr, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event);
    precip_event_close(event);
    return precip_error_code(error);
}

struct perf_event_attr access_user_event(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){.type = type, .config = config, .exclude_kernel = true, .exclude_hv = true};
}

bool access_has_hardware_counters(void)
{
    return !access_try(access_user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), false);
}

char *access_perf_denial(void)
{
    int code = access_try(access_user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), false);
    if (!access_is_refusal(code))
        return NULL;
    precip_autofree char *why = blocker(code);
    return precip_format("perf_event_open is denied (%s, %s)", strerrorname_np(code), why);
}
