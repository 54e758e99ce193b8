/* What /proc says of running tasks. A task that has ended gives an empty answer, never an error. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

typedef PRECIP_VEC(pid_t) pid_list;

/** These append to the list. */
void procfs_processes(pid_list *pids);
void procfs_threads(pid_t pid, pid_list *tids);

struct task_status {
    pid_t pid, parent;
    bool zombie;
    long threads; /* of its process, a leader that has ended included */
};

bool procfs_status(pid_t tid, struct task_status *status);
