/* Opening, controlling and closing events, whichever PMU serves them. */
#include <inttypes.h>
#include <sys/ioctl.h>

#include "event/kernel.h"
#include "event/list.h"
#include "event/ring.h"

enum { MAX_RING_PAGES = 1 << 24 };

static struct precip_error *copy_attr(union precip_attr *ours, const struct perf_event_attr *theirs, const char *name)
{
    size_t size = theirs->size ? theirs->size : PERF_ATTR_SIZE_VER7;
    bool fits = size >= PERF_ATTR_SIZE_VER0 && size <= (size_t)getpagesize();
    for (size_t at = sizeof(*ours); fits && at < size; at++)
        fits = !((const uint8_t *)theirs)[at];
    if (!fits)
        return precip_error_new(E2BIG, "cannot open %s: attr.size is %zu, which no known attr has", name, size);
    memcpy(ours, theirs, MIN(size, sizeof(*ours)));
    ours->attr.size = MIN(size, sizeof(*ours));
    return NULL;
}

/* The PMU of the event's type is asked, or else the kernel, and then every PMU that takes other types. */
static struct precip_error *find_and_open(struct precip_event *request, const struct precip_open_options *options,
                                          struct precip_event **event)
{
    if (options->cgroup && (options->driver || precip_pmu_find_type(request->as.attr.type)))
        return precip_error_new(EINVAL, "cannot open %s: only the kernel's PMUs can count a cgroup", request->name);
    PRECIP_TRY(precip_engine_open(request, options->driver, event));
    if (*event)
        return NULL;
    precip_auto(precip_error) *refusal = precip_kernel_open(request, options->cgroup, event);
    /* The kernel cannot be asked about a member of a group that is not its own. */
    bool led_in_process = request->leader && request->leader->kernel_fd < 0;
    if ((precip_error_code(refusal) == ENOENT || led_in_process) && !options->cgroup)
        PRECIP_TRY(precip_engine_open_foreign(request, event));
    return *event ? NULL : precip_move(&refusal);
}

static void join_group(struct precip_event *event)
{
    PRECIP_LOCKED();
    if (!event->leader) {
        event->leader = event;
        return;
    }
    struct precip_event **link = &event->leader->next_member;
    while (*link)
        link = &(*link)->next_member;
    *link = event;
}

static void leave_group(struct precip_event *event)
{
    PRECIP_LOCKED();
    for (struct precip_event *member = event->leader, *next; member; member = next) {
        next = member->next_member;
        if (event->leader == event) {
            member->leader = member;
            member->next_member = NULL;
        } else if (next == event) {
            member->next_member = event->next_member;
            return;
        }
    }
}

struct precip_error *precip_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu,
                                       const struct precip_open_options *options, struct precip_event **event)
{
    struct precip_open_options given = precip_sized(struct precip_open_options, options);
    char unnamed[64];
    if (!given.name)
        snprintf(unnamed, sizeof(unnamed), "event %#" PRIx64 " of type %u", (uint64_t)attr->config, attr->type);
    precip_autofree char *name = strdup(given.name ? given.name : unnamed);
    struct precip_event request = {
        .name = name, .pid = pid, .cpu = cpu, .kernel_fd = -1, .leader = given.leader, .switched_on = !attr->disabled};
    *event = NULL;
    if (!name)
        return precip_error_nomem();
    PRECIP_TRY(copy_attr(&request.as, attr, name));
    struct precip_error *error = find_and_open(&request, &given, event);
    if (!*event)
        return error;
    (*event)->name = precip_move(&name);
    join_group(*event);
    error = (*event)->ops->finish_open ? (*event)->ops->finish_open(*event) : NULL;
    if (error)
        precip_event_close(precip_move(event));
    return error;
}

void precip_event_close(struct precip_event *event)
{
    if (!event)
        return;
    char *name = event->name;
    struct precip_ring *ring = event->ring;
    struct precip_spec_origin *origin = precip_origin_leave(event);
    leave_group(event);
    event->ops->close(event);
    precip_ring_free(ring);
    precip_origin_release(origin);
    free(name);
}

/* `if_invalid` explains EINVAL, which is all that the kernel says of most mistakes. */
static struct precip_error *control(struct precip_event *event, unsigned long request, uintptr_t argument,
                                    const char *action, const char *if_invalid)
{
    int code = event->ops->control(event, request, argument);
    if (!code)
        return NULL;
    return precip_error_new(code, "cannot %s %s: %s", action, event->name,
                            code == EINVAL && if_invalid ? if_invalid : strerror(code));
}

static uintptr_t scope_flag(enum precip_scope scope)
{
    return scope == PRECIP_WHOLE_GROUP ? PERF_IOC_FLAG_GROUP : 0;
}

static void note_switch(struct precip_event *event, enum precip_scope scope, bool on)
{
    PRECIP_LOCKED();
    for (struct precip_event *member = event->leader; member; member = member->next_member)
        if (member == event || scope == PRECIP_WHOLE_GROUP)
            member->switched_on = on;
}

struct precip_error *precip_event_enable(struct precip_event *event, enum precip_scope scope)
{
    note_switch(event, scope, true);
    return control(event, PERF_EVENT_IOC_ENABLE, scope_flag(scope), "enable", NULL);
}

struct precip_error *precip_event_disable(struct precip_event *event, enum precip_scope scope)
{
    struct precip_error *error = control(event, PERF_EVENT_IOC_DISABLE, scope_flag(scope), "disable", NULL);
    note_switch(event, scope, false);
    return error;
}

struct precip_error *precip_event_reset(struct precip_event *event, enum precip_scope scope)
{
    return control(event, PERF_EVENT_IOC_RESET, scope_flag(scope), "reset", NULL);
}

struct precip_error *precip_event_refresh(struct precip_event *event, int overflows)
{
    PRECIP_TRY(control(event, PERF_EVENT_IOC_REFRESH, overflows, "refresh", "it must sample, and not be inherited"));
    note_switch(event, PRECIP_EVENT_ONLY, true);
    return NULL;
}

struct precip_error *precip_event_set_period(struct precip_event *event, uint64_t period)
{
    PRECIP_TRY(control(event, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period, "set the period of",
                       "it must sample, and the value must be positive and within the highest sample rate"));
    PRECIP_LOCKED();
    event->as.attr.sample_period = period;
    return NULL;
}

struct precip_error *precip_event_set_filter(struct precip_event *event, const char *filter)
{
    int code = event->ops->control(event, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filter);
    if (!code)
        return NULL;
    bool tracepoint = event->as.attr.type == PERF_TYPE_TRACEPOINT;
    return precip_error_new(code, "cannot filter %s by '%s': %s", event->name, filter,
                            tracepoint ? "compare fields of the tracepoint's format file with values, as in 'fd == 1'"
                                       : "its PMU does not take this filter");
}

struct precip_error *precip_event_set_output(struct precip_event *event, struct precip_event *target)
{
    if (event->ops != target->ops)
        return precip_error_new(EINVAL, "%s cannot share a ring with %s: only one of them is the kernel's", event->name,
                                target->name);
    return control(event, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)target, "redirect",
                   "only the target may be mapped, and both need the same CPU or task, clock and direction");
}

struct precip_error *precip_event_pause_output(struct precip_event *event, bool paused)
{
    return control(event, PERF_EVENT_IOC_PAUSE_OUTPUT, paused, "pause", "it has no ring");
}

static const char *map_mistake(const struct precip_event *event, const struct precip_map_options *options)
{
    if (event->ring)
        return "it is mapped already";
    if (!powerof2(options->pages) || !powerof2(options->aux_pages) ||
        MAX(options->pages, options->aux_pages) > MAX_RING_PAGES)
        return "the number of pages must be a power of two, up to 2^24";
    if (options->overwrite && !event->as.attr.write_backward)
        return "an overwriting ring can only be read if attr.write_backward is set";
    if (options->overwrite && options->aux_pages)
        return "an AUX area needs a ring that does not overwrite";
    return NULL;
}

static const char *map_failure(const struct precip_event *event, const struct precip_map_options *options, int code)
{
    if (code == EPERM)
        return "that is more locked memory than this user may have; ask for fewer pages, or raise `ulimit -l` or "
               "kernel.perf_event_mlock_kb";
    if (code == EINVAL && event->as.attr.inherit && event->cpu == PRECIP_ANY_CPU && !options->aux_pages)
        return "an inherited event must be opened once for each CPU";
    if (code == EOPNOTSUPP && options->aux_pages)
        return "its PMU has no AUX area";
    return strerror(code);
}

struct precip_error *precip_event_map(struct precip_event *event, const struct precip_map_options *options,
                                      struct precip_ring **ring)
{
    struct precip_map_options given = precip_sized(struct precip_map_options, options);
    const char *mistake = map_mistake(event, &given);
    int code = mistake ? EINVAL : precip_ring_new(event, &given, &event->ring);
    if (code)
        return precip_error_new(code, "cannot map %zu pages for %s: %s", given.pages + given.aux_pages, event->name,
                                mistake ? mistake : map_failure(event, &given, code));
    if (ring)
        *ring = event->ring;
    return NULL;
}

uint64_t precip_event_id(const struct precip_event *event)
{
    return event->id;
}

const struct perf_event_attr *precip_event_attr(const struct precip_event *event)
{
    return &event->as.attr;
}

int precip_event_fd(const struct precip_event *event)
{
    return event->ops->fd((struct precip_event *)event);
}
