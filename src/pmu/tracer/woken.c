/*
 * A signal for a process wakes one thread, but any thread that leaves a stop takes what is pending. The woken one then
 * finds nothing, and would return EINTR with no stop at which to mend it. So it is asked for one.
 */
#include <sys/ptrace.h>

#include "base/clock.h"
#include "pmu/tracer/tracer.h"

enum { SIGNALS_PEEKED = 8 };
#define WARY_NS PRECIP_NS_PER_S /* after an ignored signal, for which more are expected */

static bool would_take_shared_signal(pid_t tid)
{
    siginfo_t pending[SIGNALS_PEEKED];
    struct __ptrace_peeksiginfo_args shared = {.flags = PTRACE_PEEKSIGINFO_SHARED, .nr = SIGNALS_PEEKED};
    uint64_t blocked = 0;
    long count = ptrace(PTRACE_PEEKSIGINFO, tid, &shared, pending);
    if (count > 0)
        ptrace(PTRACE_GETSIGMASK, tid, sizeof(blocked), &blocked);
    for (long i = 0; i < count; i++) {
        if (!(blocked >> (pending[i].si_signo - 1) & 1))
            return true;
    }
    return false;
}

/* A thread whose call is being mended stops at its end in any case. */
static bool is_exposed(const struct tracee *tracee)
{
    return tracee->state == TRACEE_RUNNING && tracee->mend.stage == MEND_NONE;
}

static bool wants_cpu(const struct tracee *tracee)
{
    struct precip_task_stat stat;
    return precip_procfs_stat(tracee->stat_fd, tracee->tid, &stat) && stat.state == 'R';
}

void precip_tracer_guard_others(struct tracer *tracer, const struct tracee *tracee, bool has_signal)
{
    struct tracee_process *process = tracee->process;
    if (process->threads == 1)
        return;
    /* The stops asked for here must not lead to more, or no thread would get on. */
    bool would_take = would_take_shared_signal(tracee->tid), is_new = would_take && !process->woken_caught;
    bool wary = (has_signal || tracee->state == TRACEE_INTERRUPTED) && process->ignored_signal_ns &&
                precip_now_ns() < process->ignored_signal_ns + WARY_NS;
    process->woken_caught = would_take && !has_signal;
    if (!is_new && !wary)
        return;
    /* Whom a pending signal has woken shows only in that it wants a CPU. One yet to come may wake any that waits. */
    precip_vec_each (slot, &tracer->tracees) {
        const struct tracee *other = slot->tracee;
        if (other != tracee && other->process == process && is_exposed(other) &&
            ((wary && other->waits_fail && !wants_cpu(other)) || (is_new && wants_cpu(other))))
            ptrace(PTRACE_INTERRUPT, other->tid, NULL, NULL);
    }
}
