/* Threads, processes and their mappings, as a stream of records in time order changes them. */
#pragma once

#include "binary/space.h"

struct task {
    int32_t pid, tid;
    const char *comm; /* lives as long as the tasks; ":TID" until a name is recorded */
    bool named;
    struct space *space; /* of its process */
    uint32_t generation; /* grows whenever that space or the kernel's changes */
    uint32_t mark;       /* the caller's; cleared when the name or the process changes */
};

struct tasks;

struct tasks *tasks_new(struct binary_store *store);
void tasks_free(struct tasks *tasks);
PRECIP_DEFINE_AUTO(tasks)

/** Follows MMAP, KSYMBOL, COMM, FORK and EXIT, and ignores the rest. */
void tasks_apply(struct tasks *tasks, const struct record *record);

/** Never NULL. Valid until the next call on `tasks`. */
struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid);

/** Whether tasks_get would forget a thread, because another process now has its id. */
bool tasks_would_replace(struct tasks *tasks, int32_t pid, int32_t tid);

void tasks_clear_marks(struct tasks *tasks);

struct space *tasks_kernel_space(const struct tasks *tasks);
