/*
 * The tracing thread sleeps in waitid, and a signal of its own wakes it for ticks and requests. One that comes just
 * before the sleep is made up for by the next tick. When the thread ends, in whatever way, the kernel lets every tracee
 * go on without stopping it.
 */
#include <pthread.h>
#include <semaphore.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/slice.h"
#include "pmu/builtin.h"
#include "pmu/tracer/tracer.h"

#define WAKE_SIGNAL (SIGRTMAX - 1)
#define SHORTEST_TICK_NS (PRECIP_NS_PER_S / PRECIP_TRACER_MAX_HZ)
#define IDLE_TICK_NS (10 * PRECIP_NS_PER_MS)
#define LONGEST_WAKE_NS (120 * PRECIP_NS_PER_US) /* from getting a CPU to starting the tick */
#define RETRY_WAKE_NS PRECIP_NS_PER_MS
#define LEAVE_TIMEOUT_NS PRECIP_NS_PER_S
enum { SHARE_OF_DESCRIPTORS = 4, MANY_TRACEES = 64 };

/** `control` is held from a request to its answer. The engine's lock guards `started`, `wanted` and `answer` too. */
static struct {
    pthread_mutex_t control;
    pthread_t thread;
    pid_t tid;
    bool started;
    pid_t wanted; /* the thread to seize, or 0 */
    int answer;
    sem_t answered;
} worker = {.control = PTHREAD_MUTEX_INITIALIZER};

struct ticker {
    timer_t timer;
    uint64_t interval_ns, next_ns;
};

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){ns / PRECIP_NS_PER_S, ns % PRECIP_NS_PER_S};
}

static void answer(int code)
{
    worker.wanted = 0;
    worker.answer = code;
    sem_post(&worker.answered);
}

static void update_period(struct tracer *tracer, struct ticker *ticker)
{
    uint64_t shortest = UINT64_MAX;
    precip_vec_each (slot, &tracer->tracees)
        shortest = MIN(shortest, precip_tracee_period(slot->tracee) ?: UINT64_MAX);
    tracer->period_ns = shortest == UINT64_MAX ? 0 : MAX(shortest, SHORTEST_TICK_NS);
    tracer->period_is_stale = false;
    uint64_t interval_ns = tracer->period_ns ?: IDLE_TICK_NS;
    if (interval_ns == ticker->interval_ns)
        return;
    ticker->interval_ns = interval_ns;
    ticker->next_ns = precip_now_ns() + interval_ns;
    struct itimerspec setting = {timespec_of(interval_ns), timespec_of(ticker->next_ns)};
    timer_settime(ticker->timer, TIMER_ABSTIME, &setting, NULL);
}

static void tick_if_due(struct tracer *tracer, struct ticker *ticker)
{
    uint64_t now_ns = precip_now_ns();
    if (now_ns < ticker->next_ns)
        return;
    uint64_t late_ns = (now_ns - ticker->next_ns) % ticker->interval_ns;
    tracer->tick_ns = now_ns - MIN(late_ns, LONGEST_WAKE_NS);
    tracer->tick_cpu = late_ns < LONGEST_WAKE_NS ? sched_getcpu() : -1;
    precip_tracer_tidy(tracer);
    if (tracer->period_ns)
        precip_tracer_tick(tracer);
    else
        precip_tracer_idle_tick(tracer);
    /* Ticks that take long must leave as much time for the stops. */
    uint64_t rested_ns = 2 * precip_now_ns() - now_ns;
    ticker->next_ns = rested_ns + ticker->interval_ns - (rested_ns - ticker->next_ns) % ticker->interval_ns;
}

/** Whether some system call would show the marks of a stop if the thread ended now. */
static bool hasten_unsettled(struct tracer *tracer)
{
    bool unsettled = false;
    precip_vec_each (slot, &tracer->tracees) {
        struct tracee *tracee = slot->tracee;
        bool transferring = precip_mend_holds_result(&tracee->mend);
        if (transferring && tracer->impatient && tracee->state == TRACEE_RUNNING &&
            !ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL))
            tracee->state = TRACEE_INTERRUPTED;
        unsettled |= transferring || tracee->state == TRACEE_INTERRUPTED;
    }
    return unsettled;
}

/** Sleeps, without the engine's lock, until there is a report or a signal. */
static void serve_report(struct tracer *tracer)
{
    siginfo_t report = {0};
    /* An ended child of ours would be reported over and over, until its owner has waited for it. */
    int kinds = tracer->has_ended_child ? WSTOPPED : WSTOPPED | WEXITED;
    /* Waiting for any tracee looks at each, while the one that has stopped stands still. */
    pid_t awaited = tracer->tracees.len > MANY_TRACEES && tracer->interrupts == 1 ? tracer->last_interrupted : 0;
    tracer->interrupts = 0;
    precip_engine_unlock();
    if (waitid(awaited ? P_PID : P_ALL, awaited, &report, kinds | WNOWAIT | __WALL | __WNOTHREAD) && errno == ECHILD &&
        !awaited)
        pause();
    precip_engine_lock();
    if (report.si_pid)
        precip_tracer_handle(tracer, &report);
}

static void serve(struct tracer *tracer, struct ticker *ticker)
{
    for (tracer->period_is_stale = true; !tracer->leaving; serve_report(tracer)) {
        if (worker.wanted)
            answer(precip_tracer_seize(tracer, worker.wanted));
        if (tracer->period_is_stale)
            update_period(tracer, ticker);
        tick_if_due(tracer, ticker);
    }
    update_period(tracer, ticker);
    for (uint64_t start_ns = precip_now_ns(), waited_ns = 0;
         waited_ns < LEAVE_TIMEOUT_NS && hasten_unsettled(tracer);) {
        serve_report(tracer);
        waited_ns = precip_now_ns() - start_ns;
        tracer->impatient = waited_ns > LEAVE_TIMEOUT_NS / 2;
    }
}

static void *run(void *argument)
{
    struct tracer *tracer = argument;
    struct ticker ticker = {0};
    struct sigevent wake = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL, ._sigev_un._tid = gettid()};
    int code = timer_create(CLOCK_MONOTONIC, &wake, &ticker.timer) ? errno : 0;
    precip_ask_for_short_slices();
    precip_engine_lock();
    worker.tid = gettid();
    worker.started = !code;
    if (code) {
        answer(code);
    } else {
        serve(tracer, &ticker);
        timer_delete(ticker.timer);
        worker.started = false;
    }
    precip_engine_unlock();
    return NULL;
}

static void interrupt_sleep(int signal)
{
    (void)signal;
}

static int start_thread(struct tracer *tracer)
{
    struct rlimit files = {0};
    sigset_t others, before;
    getrlimit(RLIMIT_NOFILE, &files);
    tracer->spare_fds = files.rlim_cur / SHARE_OF_DESCRIPTORS;
    sem_init(&worker.answered, 0, 0);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = interrupt_sleep}, NULL);
    /* The program's signals stay with its own threads. A blocked SIGCHLD would not be discarded, and wake them. */
    sigfillset(&others);
    sigdelset(&others, WAKE_SIGNAL);
    sigdelset(&others, SIGCHLD);
    pthread_sigmask(SIG_SETMASK, &others, &before);
    int code = pthread_create(&worker.thread, NULL, run, tracer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

void precip_tracer_wake(void)
{
    if (worker.started && !pthread_equal(worker.thread, pthread_self()))
        pthread_kill(worker.thread, WAKE_SIGNAL);
}

static bool await_answer(void)
{
    struct timespec retry = timespec_of(precip_now_ns() + RETRY_WAKE_NS);
    return !sem_clockwait(&worker.answered, CLOCK_MONOTONIC, &retry);
}

static int request_seize(struct tracer *tracer, pid_t tid)
{
    precip_engine_lock();
    worker.wanted = tid;
    int code = worker.started ? 0 : start_thread(tracer);
    for (bool answered = code; !answered; precip_engine_lock()) {
        precip_tracer_wake();
        precip_engine_unlock();
        answered = await_answer();
    }
    bool failed_to_start = !code && !worker.started;
    precip_engine_unlock();
    if (failed_to_start)
        pthread_join(worker.thread, NULL);
    return code ?: worker.answer;
}

int precip_tracer_follow(struct tracer *tracer, pid_t tid)
{
    pthread_mutex_lock(&worker.control);
    int code = request_seize(tracer, tid);
    pthread_mutex_unlock(&worker.control);
    return code;
}

static void join_thread(void)
{
    for (bool joined = false; !joined;) {
        precip_engine_lock();
        precip_tracer_wake();
        precip_engine_unlock();
        struct timespec retry = timespec_of(precip_clock_ns(CLOCK_REALTIME) + RETRY_WAKE_NS);
        joined = !pthread_timedjoin_np(worker.thread, NULL, &retry);
    }
    /* A thread can be joined a moment before the kernel has let its tracees go. */
    while (!tgkill(getpid(), worker.tid, 0))
        sched_yield();
}

void precip_tracer_leave(struct tracer *tracer)
{
    pthread_mutex_lock(&worker.control);
    precip_engine_lock();
    bool leaving = tracer->leaving = worker.started && !tracer->counters;
    precip_engine_unlock();
    if (leaving) {
        join_thread();
        precip_engine_lock();
        for (size_t i = tracer->tracees.len; i--;)
            precip_tracee_drop(tracer, tracer->tracees.items[i].tracee);
        tracer->leaving = tracer->impatient = tracer->has_ended_child = false;
        precip_engine_unlock();
    }
    pthread_mutex_unlock(&worker.control);
}
