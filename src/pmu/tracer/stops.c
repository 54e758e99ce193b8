/*
 * Reports are only peeked at (WNOWAIT). A stop ends its own report, and a signal that has been reported but not passed
 * on is still delivered if the tracer dies.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "pmu/tracer/tracer.h"

enum {
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
              PTRACE_O_TRACESYSGOOD,
    SYSCALL_STOP = SIGTRAP | 0x80,
};

/* A parent that is killed inside fork never reports its child. */
#define CLAIM_TIMEOUT_NS (50 * PRECIP_NS_PER_MS)
#define WAKING_NS (100 * PRECIP_NS_PER_US) /* the CPU time that waking and stopping can take */

static void consume_report(pid_t tid, int kinds)
{
    siginfo_t report;
    waitid(P_PID, tid, &report, kinds | WNOHANG | __WALL | __WNOTHREAD);
}

static pid_t event_message(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return message;
}

static void resume(struct tracer *tracer, struct tracee *tracee, long signal)
{
    bool mending = tracee->mend.stage != MEND_NONE;
    tracee->state = TRACEE_RUNNING;
    if (mending || tracee->counters)
        ptrace(mending ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, NULL, signal);
    else if (!ptrace(PTRACE_DETACH, tracee->tid, NULL, signal))
        precip_tracee_drop(tracer, tracee);
}

static bool is_ours(pid_t tid)
{
    return precip_procfs_status(tid, "TracerPid:", 10) == (uint64_t)gettid();
}

int precip_tracer_seize(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = precip_tracee_find(tracer, tid);
    if (!tracee || tracee->state != TRACEE_UNTRACED)
        return tracee ? 0 : ESRCH;
    if (!precip_procfs_stat(-1, tid, &tracee->stat) || tracee->stat.state == 'Z')
        return ESRCH;
    /* A thread that a tracee has just started is ours already. */
    if (ptrace(PTRACE_SEIZE, tid, NULL, OPTIONS)) {
        int code = errno;
        if (!is_ours(tid))
            return precip_procfs_status(tid, "VmSize:", 10) ? code : ESRCH;
    }
    tracee->state = TRACEE_RUNNING;
    tracee->charged_system_ns = tracee->stat.own.system_ns;
    if (!tracee->process->maps.known.len)
        precip_maps_scan(&tracee->process->maps, tid, false);
    return 0;
}

static struct tracee *add_newborn(struct tracer *tracer, pid_t tid)
{
    pid_t pid = is_ours(tid) ? precip_procfs_status(tid, "Tgid:", 10) : 0;
    return pid ? precip_tracee_add(tracer, pid, tid) : NULL;
}

static void claim(struct tracer *tracer, const struct tracee *parent, struct tracee *child)
{
    bool held = child->state == TRACEE_UNCLAIMED;
    child->state = TRACEE_RUNNING;
    if (parent) {
        memcpy(child->stat.comm, parent->stat.comm, sizeof(child->stat.comm));
        if (!child->process->maps.known.len)
            precip_maps_copy(&child->process->maps, &parent->process->maps);
        precip_task_fork(parent->tid, child->process->pid, child->tid);
    }
    if (held)
        resume(tracer, child, 0);
}

static void on_fork(struct tracer *tracer, const struct tracee *parent)
{
    pid_t tid = event_message(parent->tid);
    struct tracee *child = precip_tracee_find(tracer, tid) ?: add_newborn(tracer, tid);
    if (child)
        claim(tracer, parent, child);
}

/** The engine reads the thread's counters once more, and then may destroy them. */
static void report_exit(struct tracer *tracer, struct tracee *tracee)
{
    precip_task_exit(tracee->tid);
    for (; tracee->counters; tracee->counters = tracee->counters->next)
        tracee->counters->tracee = NULL;
    tracee->mend.stage = MEND_NONE;
    precip_tracee_keep_files(tracer, tracee, false);
}

/** A thread that calls exec takes the id of its process, whose first thread has gone. */
static struct tracee *on_exec(struct tracer *tracer, pid_t pid)
{
    consume_report(pid, WSTOPPED); /* until then, ptrace refuses a thread whose id has changed */
    pid_t former_tid = event_message(pid);
    struct tracee *tracee = precip_tracee_find(tracer, former_tid), *leader = precip_tracee_find(tracer, pid);
    if (!tracee)
        return leader;
    if (leader != tracee) {
        if (leader) {
            report_exit(tracer, leader);
            precip_tracee_drop(tracer, leader);
        }
        precip_tracee_rename(tracer, tracee, pid);
    }
    precip_task_exec(pid, former_tid);
    precip_procfs_stat(tracee->stat_fd, pid, &tracee->stat);
    precip_task_comm(pid, tracee->stat.comm, true);
    precip_maps_fini(&tracee->process->maps);
    precip_maps_scan(&tracee->process->maps, pid, true);
    return tracee;
}

/** When a call that a signal has cut began, at the latest: at the last look, if the thread has slept since. */
static uint64_t call_began_ns(const struct tracee *tracee)
{
    struct precip_task_times times;
    bool slept = precip_procfs_times(tracee->times_fd, tracee->tid, &times) &&
                 times.turns == tracee->rested_turns + 1 && times.running_ns < tracee->times.running_ns + WAKING_NS;
    return slept ? tracee->active_ns : precip_now_ns();
}

static bool is_handled(pid_t tid, int signal)
{
    return signal && precip_procfs_status(tid, "SigCgt:", 16) >> (signal - 1) & 1;
}

static void mend_unless_handled(struct tracee *tracee, const struct user_regs_struct *regs,
                                const struct tracee_call *call, bool handled)
{
    uint64_t values[TRACEE_REG_COUNT];
    precip_tracee_perf_regs(regs, values);
    /* On arm64, the return from a handler looks like the end of the call that it cut. */
    bool after_handler = !TRACEE_KNOWS_CALLS && tracee->handled_sp == values[TRACEE_SP];
    if (!precip_mend_is_needed(tracee->tid, call))
        return;
    tracee->handled_sp = handled ? values[TRACEE_SP] : 0;
    if (handled || after_handler)
        return;
    precip_mend_begin(&tracee->mend, tracee->tid, regs, call, call_began_ns(tracee));
    tracee->waits_fail |= call->result == -EINTR;
}

/** A stop between two instructions of the program: for a tick, or for `signal`. */
static void on_pause(struct tracer *tracer, struct tracee *tracee, int signal)
{
    struct user_regs_struct regs;
    struct tracee_call call;
    bool handled = is_handled(tracee->tid, signal);
    if (signal && !handled)
        tracee->process->ignored_signal_ns = precip_now_ns();
    if (tracee->mend.stage != MEND_NONE) {
        tracee->mend.bare_failures = 0;
        if (handled)
            precip_mend_finish(&tracee->mend, tracee->tid);
    } else if (precip_tracee_get_regs(tracee->tid, &regs)) {
        bool in_call = precip_tracee_leaving_call(tracee->tid, &regs, &call);
        if (in_call)
            mend_unless_handled(tracee, &regs, &call, handled);
        if (tracee->state == TRACEE_INTERRUPTED && !signal)
            precip_tracer_sample(tracer, tracee, &regs, in_call ? &call : NULL);
    }
}

static void on_syscall(struct tracer *tracer, struct tracee *tracee)
{
    struct tracee_mend *mend = &tracee->mend;
    bool ticked = tracee->state == TRACEE_INTERRUPTED, inside = mend->stage == MEND_INSIDE;
    if (ticked)
        mend->bare_failures = 0;
    precip_mend_step(mend, tracee->tid);
    if (ticked && inside)
        precip_tracer_sample(tracer, tracee, &mend->regs, &mend->call);
}

static void on_fork_or_exec(struct tracer *tracer, struct tracee *tracee, int event)
{
    struct user_regs_struct regs;
    if (tracee->state == TRACEE_INTERRUPTED && precip_tracee_get_regs(tracee->tid, &regs))
        precip_tracer_sample(tracer, tracee, &regs, &(struct tracee_call){0});
    if (event != PTRACE_EVENT_EXEC)
        on_fork(tracer, tracee);
}

/** Any stop takes the place of the one that a tick has asked for. */
static void on_stop(struct tracer *tracer, struct tracee *tracee, int signal, int event)
{
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        /* Job control has stopped it, and only SIGCONT may wake it. */
        tracee->state = TRACEE_RUNNING;
        ptrace(PTRACE_LISTEN, tracee->tid, NULL, NULL);
        return;
    }
    bool is_signal = !event && signal != SYSCALL_STOP;
    if (is_signal || event == PTRACE_EVENT_STOP)
        on_pause(tracer, tracee, is_signal ? signal : 0);
    else if (!event)
        on_syscall(tracer, tracee);
    else if (event == PTRACE_EVENT_EXIT)
        report_exit(tracer, tracee); /* without counters it is let go, and its parent hears of its end as usual */
    else
        on_fork_or_exec(tracer, tracee, event);
    if (tracer->impatient && tracee->mend.stage == MEND_ENTERING && precip_mend_holds_result(&tracee->mend))
        precip_mend_finish(&tracee->mend, tracee->tid);
    /* Until it gets a CPU again it stands where it was stopped, which says nothing of where its time goes. */
    if (event != PTRACE_EVENT_STOP && tracee->counters && precip_tracee_read_times(tracee))
        tracee->rested_turns = tracee->times.turns;
    precip_tracer_guard_others(tracer, tracee, is_signal);
    resume(tracer, tracee, is_signal ? signal : 0);
}

static bool is_our_child(pid_t tid)
{
    return precip_procfs_status(tid, "PPid:", 10) == (uint64_t)getpid() &&
           precip_procfs_status(tid, "Tgid:", 10) == (uint64_t)tid;
}

/** A thread that is killed can end without its exit stop. Waiting for our own child would take its status away. */
static void on_death(struct tracer *tracer, struct tracee *tracee)
{
    report_exit(tracer, tracee);
    if (is_our_child(tracee->tid)) {
        tracee->state = TRACEE_ENDED;
        tracer->has_ended_child = true;
        return;
    }
    consume_report(tracee->tid, WEXITED);
    precip_tracee_drop(tracer, tracee);
}

/** A new task may stop before its parent has reported it. It waits, so that its records come in order. */
static void on_stranger(struct tracer *tracer, pid_t tid, bool stopped, int event)
{
    struct tracee *tracee = stopped && event == PTRACE_EVENT_STOP ? add_newborn(tracer, tid) : NULL;
    if (tracee)
        tracee->state = TRACEE_UNCLAIMED;
    tracer->has_unclaimed |= tracee != NULL;
    consume_report(tid, stopped ? WSTOPPED : WEXITED);
    if (stopped && !tracee)
        ptrace(PTRACE_DETACH, tid, NULL, NULL);
}

void precip_tracer_handle(struct tracer *tracer, const siginfo_t *report)
{
    bool stopped = report->si_code == CLD_TRAPPED || report->si_code == CLD_STOPPED;
    int signal = report->si_status & 0xff, event = report->si_status >> 8;
    struct tracee *tracee = stopped && event == PTRACE_EVENT_EXEC ? on_exec(tracer, report->si_pid)
                                                                  : precip_tracee_find(tracer, report->si_pid);
    if (!tracee)
        on_stranger(tracer, report->si_pid, stopped, event);
    else if (stopped)
        on_stop(tracer, tracee, signal, event);
    else
        on_death(tracer, tracee);
}

static void tidy(struct tracer *tracer, struct tracee *tracee, uint64_t now_ns, bool deaths_are_unreported)
{
    siginfo_t report = {0};
    tracer->has_unclaimed |= tracee->state == TRACEE_UNCLAIMED;
    if (tracee->state == TRACEE_UNCLAIMED && now_ns - tracee->active_ns > CLAIM_TIMEOUT_NS) {
        pid_t pid = tracee->process->pid;
        pid_t parent = pid == tracee->tid ? (pid_t)precip_procfs_status(pid, "PPid:", 10) : pid;
        claim(tracer, precip_tracee_find(tracer, parent), tracee);
    } else if (deaths_are_unreported && tracee->state != TRACEE_UNTRACED) {
        if (waitid(P_PID, tracee->tid, &report, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD)) {
            report_exit(tracer, tracee);
            precip_tracee_drop(tracer, tracee);
        } else if (report.si_pid) {
            precip_tracer_handle(tracer, &report);
        }
    }
}

void precip_tracer_tidy(struct tracer *tracer)
{
    uint64_t now_ns = precip_now_ns();
    bool deaths_are_unreported = tracer->has_ended_child;
    if (!deaths_are_unreported && !tracer->has_unclaimed)
        return;
    tracer->has_ended_child = tracer->has_unclaimed = false;
    /* Backwards, since tracees may go. */
    for (size_t i = tracer->tracees.len; i--;)
        if (i < tracer->tracees.len)
            tidy(tracer, tracer->tracees.items[i].tracee, now_ns, deaths_are_unreported);
}
