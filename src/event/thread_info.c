#include "event/thread_info.h"

#include "base/clock.h"
#include "base/file.h"

enum { STAT_STATE = 3, STAT_USER_TICKS = 14, STAT_SYSTEM_TICKS = 15, STAT_CPU = 39 };

pid_t precip_thread_process(pid_t tid)
{
    if (tid == gettid())
        return getpid();
    precip_autofree char *status = precip_read_text("/proc/%d/status", tid);
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : -1;
}

/* Numbered as in proc(5). The second is the name, which may hold anything. */
static const char *stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')');
    for (int field = STAT_STATE; at && field <= number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

/* The kernel's numbering of clocks, for which libc has no call that takes a thread id. */
static clockid_t clock_of_own_thread(pid_t tid)
{
    enum { PER_THREAD = 4, SCHEDULER_TIME = 2, ID_SHIFT = 3 };
    return (clockid_t)(~(unsigned)tid << ID_SHIFT | PER_THREAD | SCHEDULER_TIME);
}

bool precip_thread_clock(pid_t pid, pid_t tid, uint64_t *ns)
{
    if (pid == getpid())
        return (*ns = precip_clock_ns(clock_of_own_thread(tid)));
    long long precise = precip_read_number(-1, "/proc/%d/task/%d/schedstat", pid, tid);
    *ns = precise;
    if (precise >= 0)
        return true;
    /* Not every kernel has schedstat. */
    precip_autofree char *stat = precip_read_text("/proc/%d/task/%d/stat", pid, tid);
    if (stat)
        *ns = (strtoull(stat_field(stat, STAT_USER_TICKS), NULL, 10) +
               strtoull(stat_field(stat, STAT_SYSTEM_TICKS), NULL, 10)) *
              (PRECIP_NS_PER_S / sysconf(_SC_CLK_TCK));
    return stat;
}

struct precip_thread_status precip_thread_status(pid_t pid, pid_t tid)
{
    precip_autofree char *stat = precip_read_text("/proc/%d/task/%d/stat", pid, tid);
    if (!stat)
        return (struct precip_thread_status){.gone = errno == ENOENT || errno == ESRCH, .cpu = -1};
    char state = *stat_field(stat, STAT_STATE);
    return (struct precip_thread_status){.zombie = state == 'Z' || state == 'X',
                                         .cpu = (int)strtol(stat_field(stat, STAT_CPU), NULL, 10)};
}
