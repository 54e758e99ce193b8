#include "record/twins.h"

void twins_init(struct twins *twins, const struct sampler *sampler)
{
    *twins = (struct twins){0};
    if (!sampler->has_late_threads)
        return;
    precip_vec_each (open, &sampler->events) {
        if (plan_spec(sampler->plan, open->spec)->system_wide)
            continue;
        pid_t tid = sampler->plan->context->targets->threads.items[open->thread].thread.tid;
        precip_map_put(&twins->origins, precip_event_id(open->event), NULL)->thread = open->thread;
        precip_map_put(&twins->latest, tid, NULL)->thread = open->thread;
    }
}

void twins_fini(struct twins *twins)
{
    precip_map_fini(&twins->origins);
    precip_map_fini(&twins->latest);
}

bool twins_repeat(struct twins *twins, const struct record *record)
{
    if (!twins->origins.len)
        return false;
    if (record->type == PERF_RECORD_EXIT) {
        __auto_type ended = precip_map_find(&twins->latest, record->tid);
        if (ended)
            ended->thread = 0;
    }
    __auto_type origin = record->type == PERF_RECORD_SAMPLE ? precip_map_find(&twins->origins, record->id) : NULL;
    if (!origin)
        return false;
    __auto_type latest = precip_map_put(&twins->latest, record->tid, NULL);
    latest->thread = MAX(latest->thread, origin->thread);
    return origin->thread < latest->thread;
}
