/* Shares independent pieces of work among the cores. Its threads start on first need, and sleep between jobs. */
#pragma once

#include <stddef.h>

enum { PRECIP_MAX_WORKERS = 4 };

struct precip_job {
    /** Calls that run at the same time have different values of `worker`; 0 is the caller's own thread. */
    void (*work)(void *context, size_t worker, size_t first, size_t end);
    void *context;
    size_t count; /* of items */
    size_t grain; /* items to a call, enough to be worth waking a thread for */
};

struct precip_team;

struct precip_team *precip_team_new(void);
void precip_team_free(struct precip_team *team);

/** Returns when all items are done. */
void precip_team_run(struct precip_team *team, struct precip_job job);
