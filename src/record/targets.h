/*
 * What is measured, and for how long: a command, running tasks, or CPUs. Given with tasks or CPUs, a command only
 * says how long. The order of calls is: open, open the events, start, wait, read the events, finish, free.
 *
 * While targets exist, SIGINT, SIGTERM and SIGHUP end the measurement and not precip, a closed pipe or a file size
 * limit fails the write, and the descriptor limit is raised. Open them before starting any thread.
 */
#pragma once

#include "base/map.h"
#include "event/cpus.h"
#include "event/procfs.h"
#include "record/workload.h"

struct target_options {
    const char *pids, *tids, *cpus, *cgroups; /* comma-separated, or NULL */
    bool all_cpus, no_inherit;
    bool stdout_taken; /* see workload_new */
};

enum target_kind { TARGET_COMMAND, TARGET_TASKS, TARGET_CPUS };

struct target_thread {
    pid_t pid, tid;
    bool late; /* found after the first look, so it may have inherited the events opened before */
};

struct target_cgroup {
    const char *name;
    int fd;
};

struct targets {
    enum target_kind kind;
    bool inherit;
    precip_cpu_list cpus; /* those of -C, or else all that are online */
    bool cpus_chosen;
    PRECIP_MAP(struct {
        pid_t key;
        struct target_thread thread;
    }) threads;                               /* to open events on, in the order found; none for TARGET_CPUS */
    PRECIP_VEC(struct target_cgroup) cgroups; /* only for TARGET_CPUS */
    precip_pid_list pids, tids;               /* as given with -p and -t */
    struct workload *workload;                /* NULL without a command */
    int signal;                               /* that asked for the end, or 0 */

    bool signal_from_terminal, command_ended, took_over;
    int signal_fd;
    struct inheritance inheritance;
    char *cgroup_names;
};

/** `argv` is NULL or empty if there is no command, and outlives the targets. */
PRECIP_MUST_USE struct precip_error *targets_open(const struct target_options *options, char *const *argv,
                                                  struct targets **targets);
void targets_free(struct targets *targets);
PRECIP_DEFINE_AUTO(targets)

/** Looks at the processes of -p again, and appends their new threads as late ones. Returns how many. */
size_t targets_find_late_threads(struct targets *targets);

/** Forgets the threads and looks afresh, for a caller that has closed its events and tries again. */
void targets_find_threads_anew(struct targets *targets);

/** False for a thread that is gone, or is only waiting to be reaped. */
bool thread_is_alive(pid_t tid);

/** Runs the command, if there is one. For TARGET_COMMAND this turns on events that have enable_on_exec. */
PRECIP_MUST_USE struct precip_error *targets_start(struct targets *targets);

/**
 * Waits for the end: of the command, of all the tasks, or by a signal. Returns true then and ever after, and false
 * once `timeout_ms` have passed (-1 for never) or `other_fd` is readable (-1 for none). The command is not reaped.
 */
bool targets_wait(struct targets *targets, int timeout_ms, int other_fd);

/** The same, but only a signal is an end. */
bool targets_wait_for_signal(struct targets *targets, int timeout_ms, int other_fd);

/** Ends a command that still runs, gently at first, and returns its status as workload_wait does; 0 without one. */
int targets_finish(struct targets *targets);
