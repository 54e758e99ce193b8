/* What procfs says about a task. Every call fails, with errno set, once the task is gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"
#include "precip/pmu.h"

enum { PRECIP_COMM_SIZE = 16, PRECIP_STATUS_SIZE = 8192 };

struct precip_task_usage {
    uint64_t minor_faults, major_faults;
    uint64_t user_ns, system_ns; /* in steps of 10 ms */
};

struct precip_task_stat {
    char comm[PRECIP_COMM_SIZE];
    char state; /* 'R' on a CPU or waiting for one, 'Z' ended, ... */
    pid_t parent;
    int cpu;
    uint64_t address_space_bytes;
    struct precip_task_usage own, reaped; /* `reaped` is of the children that its process waited for */
};

struct precip_task_times {
    uint64_t running_ns; /* exact off a CPU; up to a scheduler tick behind on one */
    uint64_t queued_ns;  /* a wait for a CPU is added when it ends */
    uint64_t turns;      /* how often it got a CPU */
};

typedef PRECIP_VEC(pid_t) precip_pid_list;

/** False if /proc is missing, or shows another pid namespace, where the same ids mean other tasks. */
bool precip_procfs_is_ours(void);

/** Opens a file of one thread. */
int precip_procfs_open(pid_t tid, const char *name);

/** Reads a file of one thread as a string, through `fd` if that is not -1. */
bool precip_procfs_read(int fd, pid_t tid, const char *name, char *text, size_t size);

/** The number after `key` in the text of a status or io file; 0 if it is not there. `key` includes its colon. */
uint64_t precip_procfs_field(const char *text, const char *key, int base);

/** One such number from the thread's status file; 0 on failure. */
uint64_t precip_procfs_status(pid_t tid, const char *key, int base);

bool precip_procfs_parse_stat(const char *text, struct precip_task_stat *stat);

/** A line of a maps file, without its newline. The path points into it. */
bool precip_procfs_parse_mapping(const char *line, struct precip_task_mapping *mapping);

/* `fd` is the thread's open file, or -1. */
bool precip_procfs_stat(int fd, pid_t tid, struct precip_task_stat *stat);
bool precip_procfs_times(int fd, pid_t tid, struct precip_task_times *times);

/** The CPU time of all threads that the process has or had; 0 on failure. */
uint64_t precip_process_cpu_ns(pid_t pid);

/** Appends the threads of a process. */
bool precip_procfs_threads(pid_t pid, precip_pid_list *threads);

/** Appends the processes that a thread started and has not waited for. */
bool precip_procfs_children(pid_t tid, precip_pid_list *children);
