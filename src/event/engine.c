/* In-process events as their user sees them: opening, controlling, reading and closing. */
#include <sys/ioctl.h>

#include "event/engine.h"
#include "event/procfs.h"

enum { MOST_FORWARDS = 8 };

static struct precip_engine_event *event_of(struct precip_event *handle)
{
    return (struct precip_engine_event *)handle;
}

static void reset(struct precip_counter *counter)
{
    precip_counter_read(counter);
    counter->tally.value = counter->sampling.at_tick.value = 0;
}

static void apply(struct precip_engine_event *event, unsigned long request)
{
    precip_each_instance (counter, event)
        if (request == PERF_EVENT_IOC_RESET)
            reset(counter);
        else
            precip_counter_switch(counter, request == PERF_EVENT_IOC_ENABLE);
}

/* Siblings are enabled before their leader and disabled after it, so that the group starts and stops as one. */
static void apply_to_group(struct precip_counter *leader, unsigned long request)
{
    if (request != PERF_EVENT_IOC_ENABLE)
        apply(leader->event, request);
    precip_each_member (sibling, leader->next_member)
        apply(sibling->event, request);
    if (request == PERF_EVENT_IOC_ENABLE)
        apply(leader->event, request);
}

static int refresh(struct precip_engine_event *event, int overflows)
{
    if (event->handle.as.attr.inherit || !event->handle.as.attr.sample_period)
        return EINVAL;
    event->refreshes = (int)((unsigned)event->refreshes + overflows);
    precip_counter_switch(event->original, true);
    return 0;
}

static int set_period(struct precip_engine_event *event, uint64_t period)
{
    struct perf_event_attr *attr = &event->handle.as.attr;
    if (!attr->sample_period || !period || period > (attr->freq ? PRECIP_MAX_SAMPLE_RATE : INT64_MAX))
        return EINVAL;
    attr->sample_period = period;
    precip_sampling_set_period(event->original, period);
    return 0;
}

static int set_filter(struct precip_engine_event *event, const char *filter)
{
    if (!event->pmu->driver.set_filter)
        return EINVAL;
    precip_auto(precip_error) *error = event->pmu->driver.set_filter(event->original, filter);
    return precip_error_code(error);
}

static int pause_output(struct precip_engine_event *event, bool paused)
{
    if (!event->output || !event->output->writer.ring->size)
        return EINVAL;
    event->output->writer.paused = paused;
    return 0;
}

static int control(struct precip_event *handle, unsigned long request, uintptr_t argument)
{
    struct precip_engine_event *event = event_of(handle);
    PRECIP_LOCKED();
    switch (request) {
    case PERF_EVENT_IOC_ENABLE:
    case PERF_EVENT_IOC_DISABLE:
    case PERF_EVENT_IOC_RESET:
        if (argument & PERF_IOC_FLAG_GROUP)
            apply_to_group(event->original->leader, request);
        else
            apply(event, request);
        return 0;
    case PERF_EVENT_IOC_REFRESH:
        return refresh(event, (int)argument);
    case PERF_EVENT_IOC_PERIOD:
        return set_period(event, *(const uint64_t *)argument);
    case PERF_EVENT_IOC_SET_FILTER:
        return set_filter(event, (const char *)argument);
    case PERF_EVENT_IOC_SET_OUTPUT:
        return precip_output_redirect(event, event_of((struct precip_event *)argument));
    case PERF_EVENT_IOC_PAUSE_OUTPUT:
        return pause_output(event, argument);
    default:
        return ENOTTY;
    }
}

static int read_counts(struct precip_event *handle, uint64_t *words, size_t *size)
{
    struct precip_engine_event *event = event_of(handle);
    struct precip_counter *original = event->original;
    uint64_t format = handle->as.attr.read_format;
    PRECIP_LOCKED();
    if (original->state == PRECIP_STATE_ERROR) {
        *size = 0;
        return 0;
    }
    if (*size < precip_read_words(format, precip_group_size(original->leader)) * sizeof(*words))
        return ENOSPC;
    precip_each_instance (counter, event)
        precip_counter_update(counter);
    *size = precip_counter_format(original, true, words) * sizeof(*words);
    return 0;
}

static struct precip_error *finish_open(struct precip_event *handle)
{
    struct precip_counter *counter = event_of(handle)->original;
    precip_engine_lock();
    int code = precip_context_needs_ticks(counter->context) ? precip_ticker_start() : 0;
    precip_engine_unlock();
    if (code)
        return precip_error_new(code, "cannot open %s: cannot start a thread: %s", handle->name, strerror(code));
    return precip_driver_of(counter)->opened ? precip_driver_of(counter)->opened(counter) : NULL;
}

/* True if it was its PMU's last. */
static bool dismantle(struct precip_engine_event *event)
{
    PRECIP_LOCKED();
    while (!LIST_EMPTY(&event->copies))
        precip_counter_remove(LIST_FIRST(&event->copies));
    precip_counter_remove(event->original);
    precip_output_close(event);
    precip_watch_prune();
    return !--event->pmu->events;
}

static void close_event(struct precip_event *handle)
{
    precip_autofree struct precip_engine_event *event = event_of(handle);
    void (*idle)(struct precip_pmu *) = event->pmu->driver.idle;
    if (dismantle(event) && idle)
        idle(event->pmu);
}

static const struct precip_event_ops engine_ops = {
    .control = control,
    .read = read_counts,
    .map = precip_output_map,
    .fd = precip_output_fd,
    .finish_open = finish_open,
    .close = close_event,
};

static struct precip_error *find_context(const struct precip_event *request, struct precip_context **context)
{
    bool on_cpu = request->pid == PRECIP_ALL_TASKS;
    pid_t tid = request->pid == PRECIP_THIS_THREAD ? gettid() : request->pid;
    *context = on_cpu ? precip_context_of_cpu(request->cpu) : precip_context_of_task(tid);
    if (*context)
        return NULL;
    pid_t pid = on_cpu ? -1 : tid == gettid() ? getpid() : (pid_t)precip_procfs_status(tid, "Tgid:", 10);
    if (!pid)
        return precip_error_new(ESRCH, "cannot open %s: there is no task %d", request->name, tid);
    *context = precip_context_new(pid, tid, on_cpu ? request->cpu : -1);
    return *context ? NULL : precip_error_nomem();
}

static struct precip_error *install(struct precip_engine_event *event, struct precip_context *context)
{
    struct precip_event *handle = &event->handle;
    struct precip_counter *counter, *leader = handle->leader ? event_of(handle->leader)->original : NULL;
    PRECIP_TRY(precip_counter_new(event, context, &counter));
    struct precip_error *error = precip_check_placement(counter, leader);
    if (error) {
        precip_counter_discard(counter);
        return error;
    }
    handle->id = counter->id;
    event->pmu->events++;
    precip_context_advance(context);
    precip_counter_attach(counter, leader, !handle->as.attr.disabled);
    struct precip_task_stat stat;
    if (context->cpu < 0 && handle->cpu != PRECIP_ANY_CPU && precip_procfs_stat(-1, context->tid, &stat))
        context->cpu = stat.cpu;
    precip_schedule(context);
    precip_watch_begin(context);
    return NULL;
}

/* Leaves in `request` the type and config that the PMU chose, in case it forwards the event. */
static struct precip_error *offer(struct precip_event *request, struct precip_pmu *pmu, struct precip_event **opened)
{
    struct precip_context *context;
    PRECIP_TRY(precip_check_attr(request));
    if (request->leader && request->leader->ops != &engine_ops)
        return precip_error_new(EINVAL, "cannot open %s: it cannot share a group with the kernel's event %s",
                                request->name, request->leader->name);
    precip_autofree struct precip_engine_event *event = malloc(sizeof(*event));
    if (!event)
        return precip_error_nomem();
    *event = (struct precip_engine_event){.handle = *request, .pmu = pmu, .wakeup = {-1, -1}};
    struct perf_event_attr *attr = &event->handle.as.attr;
    event->handle.ops = &engine_ops;
    if (attr->freq && attr->sample_freq && precip_pmu_can(pmu, PRECIP_PMU_NANOSECONDS)) {
        attr->sample_period = PRECIP_NS_PER_S / attr->sample_freq;
        attr->freq = false;
    }
    PRECIP_TRY(find_context(request, &context));
    struct precip_error *error = install(event, context);
    if (!error) {
        *opened = &precip_move(&event)->handle;
        return NULL;
    }
    if (attr->type != request->as.attr.type)
        request->as = event->handle.as;
    precip_context_free_if_empty(context);
    return strstr(precip_error_message(error), request->name)
               ? error
               : precip_error_wrap(error, "cannot open %s", request->name);
}

struct precip_error *precip_engine_open_foreign(const struct precip_event *request, struct precip_event **event)
{
    PRECIP_LOCKED();
    for (struct precip_pmu *pmu = precip_pmu_first(); pmu && !*event; pmu = pmu->next) {
        if (!precip_pmu_can(pmu, PRECIP_PMU_OTHER_TYPES))
            continue;
        struct precip_event copy = *request;
        precip_auto(precip_error) *error = offer(&copy, pmu, event);
        if (precip_error_code(error) != ENOENT)
            return precip_move(&error);
    }
    return NULL;
}

struct precip_error *precip_engine_open(struct precip_event *request, struct precip_pmu *driver,
                                        struct precip_event **event)
{
    PRECIP_LOCKED();

    for (int forwards = 0; forwards < MOST_FORWARDS; forwards++) {
        uint32_t type = request->as.attr.type;
        struct precip_pmu *pmu = driver && !forwards ? driver : precip_pmu_find_type(type);
        precip_auto(precip_error) *error = pmu ? offer(request, pmu, event) : NULL;
        if (precip_error_code(error) != ENOENT || request->as.attr.type == type)
            return precip_move(&error);
    }
    return precip_error_new(ELOOP, "cannot open %s: its PMUs forward it in a circle", request->name);
}
