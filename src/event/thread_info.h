/* What /proc says of a thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/** Its process; -1 if there is no such thread. */
pid_t precip_thread_process(pid_t tid);

/** The time that it has spent on a CPU. False if it is gone. */
bool precip_thread_clock(pid_t pid, pid_t tid, uint64_t *ns);

struct precip_thread_status {
    bool gone, zombie;
    int cpu; /* where it last ran, or -1 */
};

struct precip_thread_status precip_thread_status(pid_t pid, pid_t tid);
