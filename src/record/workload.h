/* The command that is measured: forked at once, and held back until its events are open. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "base/error.h"

/** What precip changes for itself while it measures, and what the command must still find as it was. */
struct inheritance {
    sigset_t signal_mask;
    struct sigaction on_child;
    struct rlimit descriptors;
};

struct workload;

/**
 * Forks a child that waits for workload_start(). Fails with ENOENT or EACCES if there is no such program to run.
 * `stdout_taken` sends the command's output to stderr, for when stdout carries a recording. `argv` must outlive it.
 */
PRECIP_MUST_USE struct precip_error *workload_new(char *const *argv, const struct inheritance *inheritance,
                                                  bool stdout_taken, struct workload **workload);

/** Kills a command that is still there. */
void workload_free(struct workload *workload);
PRECIP_DEFINE_AUTO(workload)

pid_t workload_pid(const struct workload *workload);

/** The file that it will run. */
const char *workload_program(const struct workload *workload);

/** Readable once the command has ended. */
int workload_fd(const struct workload *workload);

/** Lets the child exec, and returns when it has. */
PRECIP_MUST_USE struct precip_error *workload_start(struct workload *workload);

void workload_signal(const struct workload *workload, int signal);

/** Waits for the end, and returns the status as a shell gives it: 128 plus the signal that killed. */
int workload_wait(struct workload *workload);

/** What the command and the children that it waited for have used. Zero before workload_wait(). */
const struct rusage *workload_usage(const struct workload *workload);
