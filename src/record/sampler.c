#include "record/sampler.h"

#include <poll.h>

enum {
    TRACKER_RING_BYTES = 128 << 10,
    MAX_BYTES_OF_THREAD_RINGS = 64 << 20,
    MIN_THREAD_RING_BYTES = 512 << 10,
    USUAL_AUX_BYTES = 256 << 10,
    MAX_LOOKS_FOR_THREADS = 8,
};

enum ring_kind { RING_SAMPLES, RING_TRACKER, RING_AUX, RING_IN_PROCESS };

/* Where one copy of the events is opened. */
struct place {
    pid_t pid; /* a thread, a cgroup's descriptor, or PRECIP_ALL_TASKS */
    bool is_cgroup;
    uint32_t thread;
};

static struct ring_key ring_key_of(const struct sampler *sampler, size_t position, const struct place *place, int cpu)
{
    const struct precip_event_spec *spec = plan_spec(sampler->plan, position);
    if (spec->driver)
        return (struct ring_key){cpu, cpu < 0 ? place->pid : -1, RING_IN_PROCESS};
    if (spec_writes_aux(spec))
        return (struct ring_key){cpu, -1, RING_AUX};
    return (struct ring_key){cpu, -1, position == sampler->plan->event_count ? RING_TRACKER : RING_SAMPLES};
}

static struct precip_map_options ring_size(const struct plan *plan, struct ring_key key)
{
    size_t bytes = plan->ring_bytes, aux_bytes = 0, page = getpagesize();
    if (key.kind == RING_TRACKER || key.kind == RING_AUX)
        bytes = MIN(bytes, TRACKER_RING_BYTES);
    if (key.kind == RING_AUX)
        aux_bytes = plan->context->options->aux_bytes ?: MIN(USUAL_AUX_BYTES, plan->ring_bytes);
    while (key.tid > 0 && bytes > MIN_THREAD_RING_BYTES &&
           bytes * plan->context->targets->threads.len > MAX_BYTES_OF_THREAD_RINGS)
        bytes /= 2;
    return (struct precip_map_options){sizeof(struct precip_map_options), .pages = howmany(bytes, page),
                                       .aux_pages = howmany(aux_bytes, page)};
}

static struct precip_error *connect_to_ring(struct sampler *sampler, struct precip_event *event, struct ring_key key)
{
    const struct sampler_ring *shared = precip_map_find(&sampler->rings, key);
    if (shared)
        return precip_event_set_output(event, shared->owner);
    struct precip_map_options size = ring_size(sampler->plan, key);
    struct precip_ring *ring;
    precip_auto(precip_error) *error = precip_event_map(event, &size, &ring);
    if (!error) {
        *precip_map_put(&sampler->rings, key, NULL) = (struct sampler_ring){
            key, event, ring, size.pages * getpagesize(), size.aux_pages != 0, key.kind == RING_SAMPLES};
        return NULL;
    }
    /* A ring of its own is not worth halving the samples' rings for. */
    bool is_tracker = key.kind == RING_TRACKER;
    key.kind = RING_SAMPLES;
    if (is_tracker && (shared = precip_map_find(&sampler->rings, key)))
        return precip_event_set_output(event, shared->owner);
    sampler->ring_refused = precip_error_code(error) == EPERM || precip_error_code(error) == ENOMEM;
    return precip_move(&error);
}

static struct precip_error *open_group(struct sampler *sampler, size_t leader, const struct place *place, int cpu)
{
    struct precip_open_options options = {sizeof(options), .cgroup = place->is_cgroup};
    for (size_t position = leader; position < leader + plan_spec(sampler->plan, leader)->group_size; position++) {
        struct precip_event *event;
        PRECIP_TRY(precip_spec_open(plan_spec(sampler->plan, position), place->pid, cpu, &options, &event));
        precip_vec_push(&sampler->events, (struct sampler_event){event, position, place->thread});
        PRECIP_TRY(connect_to_ring(sampler, event, ring_key_of(sampler, position, place, cpu)));
        options.leader = options.leader ?: event;
    }
    return NULL;
}

static struct precip_error *open_on_cpus(struct sampler *sampler, size_t leader, const struct place *place,
                                         const precip_cpu_list *cpus)
{
    const struct precip_event_spec *spec = plan_spec(sampler->plan, leader);
    if (spec->driver && place->pid != PRECIP_ALL_TASKS && !place->is_cgroup)
        return open_group(sampler, leader, place, PRECIP_ANY_CPU);
    precip_vec_each (cpu, cpus) {
        if (spec_allows_cpu(spec, *cpu))
            PRECIP_TRY(open_group(sampler, leader, place, *cpu));
    }
    return NULL;
}

static struct precip_error *open_events(struct sampler *sampler, const struct place *place, bool system_wide)
{
    const struct plan *plan = sampler->plan;
    for (size_t leader = 0; leader < plan->event_count; leader += plan_spec(plan, leader)->group_size) {
        if (plan_spec(plan, leader)->system_wide == system_wide)
            PRECIP_TRY(open_on_cpus(sampler, leader, place, &plan->context->targets->cpus));
    }
    return NULL;
}

/* Code that is sampled on one CPU may have been mapped on any. */
static struct precip_error *open_dummy(struct sampler *sampler, const struct place *place)
{
    if (sampler->plan->tracker != sampler->plan->event_count)
        return NULL;
    precip_scoped(precip_vec_fini) precip_cpu_list online = {0};
    const struct targets *targets = sampler->plan->context->targets;
    if (targets->cpus_chosen)
        PRECIP_TRY(precip_cpus_online(&online));
    return open_on_cpus(sampler, sampler->plan->tracker, place, targets->cpus_chosen ? &online : &targets->cpus);
}

static struct precip_error *open_on_thread(struct sampler *sampler, const struct targets *targets, size_t position)
{
    struct place place = {.pid = targets->threads.items[position].thread.tid, .thread = position};
    precip_auto(precip_error) *error = open_events(sampler, &place, false) ?: open_dummy(sampler, &place);
    if (!error || precip_error_code(error) == ESRCH || !thread_is_alive(place.pid))
        return NULL;
    return precip_move(&error);
}

static struct precip_error *open_on_threads(struct sampler *sampler, struct targets *targets)
{
    size_t opened = 0;
    targets_find_threads_anew(targets);
    for (int look = 1; opened < targets->threads.len; look++) {
        for (; opened < targets->threads.len; opened++)
            PRECIP_TRY(open_on_thread(sampler, targets, opened));
        if (look < MAX_LOOKS_FOR_THREADS && targets_find_late_threads(targets))
            sampler->has_late_threads = true;
    }
    return NULL;
}

static struct precip_error *open_everywhere(struct sampler *sampler, struct targets *targets)
{
    const struct place all_tasks = {.pid = PRECIP_ALL_TASKS};
    PRECIP_TRY(open_events(sampler, &all_tasks, true));
    if (targets->kind != TARGET_CPUS)
        return open_on_threads(sampler, targets);
    precip_vec_each (cgroup, &targets->cgroups)
        PRECIP_TRY(open_events(sampler, &(struct place){.pid = cgroup->fd, .is_cgroup = true}, false));
    if (!targets->cgroups.len)
        PRECIP_TRY(open_events(sampler, &all_tasks, false));
    return open_dummy(sampler, &all_tasks);
}

struct precip_error *sampler_open(struct sampler *sampler, struct plan *plan, struct targets *targets)
{
    for (;;) {
        *sampler = (struct sampler){.plan = plan};
        precip_auto(precip_error) *error = open_everywhere(sampler, targets);
        if (!error && !sampler->events.len)
            return precip_error_new(ESRCH, "there is nothing to record: the tasks have ended");
        if (!error || !sampler->ring_refused || !plan_shrink_rings(plan))
            return precip_move(&error);
        sampler_fini(sampler);
    }
}

void sampler_fini(struct sampler *sampler)
{
    /* Last first, so that members go before their leaders and a ring outlives those who write to it. */
    while (sampler->events.len)
        precip_event_close(sampler->events.items[--sampler->events.len].event);
    precip_vec_fini(&sampler->events);
    precip_map_fini(&sampler->rings);
}

struct precip_error *sampler_enable(struct sampler *sampler, unsigned parts)
{
    precip_vec_each (open, &sampler->events) {
        const struct perf_event_attr *attr = &plan_spec(sampler->plan, open->spec)->attr;
        unsigned part = open->spec == sampler->plan->event_count ? SAMPLER_TRACKER : SAMPLER_EVENTS;
        if (attr->disabled && !attr->enable_on_exec && parts & part)
            PRECIP_TRY(precip_event_enable(open->event, PRECIP_EVENT_ONLY));
    }
    return NULL;
}

void sampler_disable(struct sampler *sampler)
{
    precip_vec_each (open, &sampler->events)
        precip_error_free(precip_event_disable(open->event, PRECIP_EVENT_ONLY));
}

void sampler_resume_aux(struct sampler *sampler)
{
    precip_vec_each (open, &sampler->events) {
        if (spec_writes_aux(plan_spec(sampler->plan, open->spec)))
            precip_error_free(precip_event_enable(open->event, PRECIP_EVENT_ONLY));
    }
}

bool sampler_has_tasks(const struct sampler *sampler)
{
    struct pollfd hangup = {.fd = precip_event_fd(precip_vec_last(&sampler->events)->event)};
    return !poll(&hangup, 1, 0);
}

uint64_t sampler_lost(const struct sampler *sampler)
{
    uint64_t lost = 0;
    precip_vec_each (open, &sampler->events) {
        struct precip_count count = {0};
        precip_error_free(precip_event_read(open->event, &count));
        lost += count.lost;
    }
    return lost;
}
