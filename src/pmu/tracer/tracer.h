/*
 * The tracer's state. A thread has one ptrace tracer at most, so one thread of ours serves every event in the process,
 * and the engine's lock guards all that is here.
 *
 *   driver.c   what the engine calls          thread.c   the tracing thread: its start, its loop, its end
 *   tasks.c    the table of tracees           stops.c    what each ptrace stop means
 *   ticks.c    whom to interrupt              sample.c   what an interrupted thread is charged, and its sample
 *   woken.c    threads that a signal woke in vain
 */
#pragma once

#include <signal.h>

#include "base/error.h"
#include "event/procfs.h"
#include "pmu/tracer/maps.h"
#include "pmu/tracer/mend.h"

struct tracee_process {
    pid_t pid;
    unsigned threads;
    struct tracee_maps maps;
    /* Its CPU clock tells when a dormant thread has woken, without a look at each. */
    bool has_dormant, sweep_unfinished;
    uint64_t clock_ns, explained_ns;
    uint64_t sweep_ns;          /* the clock when the search under way began, or 0 */
    uint64_t ignored_signal_ns; /* when one of its threads last took a signal that it has no handler for */
    bool woken_caught;          /* for the signal that is pending for it */
};

enum tracee_state {
    TRACEE_UNTRACED,  /* not yet, or no longer */
    TRACEE_UNCLAIMED, /* new and stopped, until its parent reports it */
    TRACEE_RUNNING,   /* or asleep */
    TRACEE_INTERRUPTED,
    TRACEE_ENDED, /* but for its parent's wait, which is this process's */
};

struct tracee {
    pid_t tid;
    enum tracee_state state;
    struct tracee_process *process;
    struct tracee_counter *counters;
    struct tracee_mend mend;
    uint64_t handled_sp; /* where a signal handler last cut a call */
    int stat_fd, times_fd;
    struct precip_task_stat stat;   /* at the last look */
    struct precip_task_times times; /* at the last look */
    uint64_t rested_turns;          /* its turns when it was last known to be off a CPU */
    uint64_t active_ns;             /* when it was last known to have run */
    uint64_t ticked_ns;             /* the time of the tick that interrupted it */
    uint64_t charged_ns;            /* the CPU time that its samples stand for */
    uint64_t charged_system_ns;     /* the same for those in system calls */
    uint64_t swept_ns;              /* the last search that looked at it */
    bool displaced;                 /* that tick came on time and on its CPU, so the tracer may have preempted it */
    bool dormant;
    bool waits_fail; /* it has been seen in a call that a stop fails with EINTR */
};

/** The driver's part of a counter. */
struct tracee_counter {
    struct precip_counter *counter;
    struct tracee *tracee;
    struct tracee_counter *next;
    bool running;
    uint64_t started_ns;  /* the thread's CPU time at the start */
    uint64_t counted_ns;  /* and at the last read */
    uint64_t progress_ns; /* towards the next sample */
};

struct tracee_slot {
    pid_t tid;
    struct tracee *tracee;
};

enum { TRACER_STACK_BYTES = 1 << 16, TRACER_CHAIN_LENGTH = 1024 };

struct tracer {
    PRECIP_VEC(struct tracee_slot) tracees; /* by tid */
    PRECIP_VEC(struct tracee_process *) processes;
    size_t counters;
    size_t spare_fds;
    uint64_t tick_ns;    /* when the tracing thread was woken for the last tick */
    int tick_cpu;        /* where it ran then; -1 if it had to wait */
    unsigned interrupts; /* since the last wait */
    pid_t last_interrupted;
    uint64_t period_ns;   /* between ticks; 0 while nothing samples */
    uint64_t settled_ns;  /* CPU time of the counters that have stopped since the last loss */
    int64_t unsampled_ns; /* the part of it that no sample stands for */
    bool period_is_stale;
    bool has_ended_child; /* some tracee is TRACEE_ENDED */
    bool has_unclaimed;   /* some tracee may be TRACEE_UNCLAIMED */
    bool leaving;
    bool impatient; /* to leave: a transfer that is being completed returns short */
    uint64_t stack[TRACER_STACK_BYTES / sizeof(uint64_t)];
    uint64_t chain[TRACER_CHAIN_LENGTH];
};

/* ---- tasks.c ---- */

struct tracee *precip_tracee_find(const struct tracer *tracer, pid_t tid);

/** The tracee, added as untraced if it was missing. NULL when memory is short. */
struct tracee *precip_tracee_add(struct tracer *tracer, pid_t pid, pid_t tid);

/** Marks it untraced, and frees it unless it has counters. */
void precip_tracee_drop(struct tracer *tracer, struct tracee *tracee);

/** For a thread that exec has given its process's id, which no tracee may have. */
void precip_tracee_rename(struct tracer *tracer, struct tracee *tracee, pid_t tid);

/** Updates `times`. */
bool precip_tracee_read_times(struct tracee *tracee);

/** Keeps open, or closes, the files that each tick reads. */
void precip_tracee_keep_files(struct tracer *tracer, struct tracee *tracee, bool keep);

/** 0 unless it is running and samples. */
uint64_t precip_tracee_counter_period(const struct tracee_counter *link);

/** The shortest period of its running counters; 0 if none samples. */
uint64_t precip_tracee_period(const struct tracee *tracee);

/* ---- thread.c; call the first two without the engine's lock ---- */

/** Starts the thread if need be, and has it seize a tracee that is in the table. Returns an errno value. */
int precip_tracer_follow(struct tracer *tracer, pid_t tid);

/** If no counter is left, ends the thread, which lets every tracee go. */
void precip_tracer_leave(struct tracer *tracer);

/** Has the thread look at `period_is_stale` soon. */
void precip_tracer_wake(void);

/* ---- stops.c ---- */

/** Returns an errno value. */
int precip_tracer_seize(struct tracer *tracer, pid_t tid);

/** Deals with what waitid reported under WNOWAIT. */
void precip_tracer_handle(struct tracer *tracer, const siginfo_t *report);

/** Deals with the tracees that no report will come for. */
void precip_tracer_tidy(struct tracer *tracer);

/* ---- woken.c ---- */

/** Call it before a stopped tracee goes on, as it may then take a signal that was to wake another thread. */
void precip_tracer_guard_others(struct tracer *tracer, const struct tracee *tracee, bool has_signal);

/* ---- ticks.c and sample.c ---- */

/** Interrupts the threads that are running. */
void precip_tracer_tick(struct tracer *tracer);

/** In place of that while nothing samples: reports new mappings, for the samples of another PMU. */
void precip_tracer_idle_tick(struct tracer *tracer);

/** For a counter that stops: what its thread is still owed, beyond the usual lag, counts as lost samples. */
void precip_tracer_settle(struct tracer *tracer, const struct tracee_counter *link);

/** Samples a tracee that has stopped for a tick. `call` is the system call that it is leaving, or NULL. */
void precip_tracer_sample(struct tracer *tracer, struct tracee *tracee, const struct user_regs_struct *regs,
                          const struct tracee_call *call);
