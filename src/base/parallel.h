/* Shares independent pieces of work among the cores. */
#pragma once

#include <stddef.h>

enum { PRECIP_MAX_WORKERS = 4 };

/**
 * Calls `work` once for each item below `count`, and returns when all are done. Calls that run at the same time have
 * different values of `worker`, below PRECIP_MAX_WORKERS; 0 is the caller's own thread.
 */
void precip_parallel_for(size_t count, void (*work)(void *context, size_t worker, size_t item), void *context);
