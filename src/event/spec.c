/* Opening an event from its spec, and asking for less where the name allows it. */
#include "event/list.h"

struct precip_spec_origin *precip_origin_leave(struct precip_event *event)
{
    PRECIP_LOCKED();
    if (event->origin)
        LIST_REMOVE(event, of_origin);
    return event->origin;
}

void precip_origin_release(struct precip_spec_origin *origin)
{
    if (!origin || __atomic_sub_fetch(&origin->holders, 1, __ATOMIC_ACQ_REL))
        return;
    precip_probe_free(origin->probe);
    free(origin);
}

static void join_origin(struct precip_event *event, struct precip_spec_origin *origin)
{
    PRECIP_LOCKED();
    event->origin = origin;
    __atomic_add_fetch(&origin->holders, 1, __ATOMIC_RELAXED);
    LIST_INSERT_HEAD(&origin->events, event, of_origin);
}

struct target {
    pid_t pid;
    int cpu;
    struct precip_open_options options;
};

static bool is_denial(int code)
{
    return code == EACCES || code == EPERM;
}

static struct precip_error *open_most_precise(struct precip_event_spec *spec, const struct target *target,
                                              struct precip_event **event)
{
    for (;; spec->attr.precise_ip--) {
        struct precip_error *error = precip_event_open(&spec->attr, target->pid, target->cpu, &target->options, event);
        int code = precip_error_code(error);
        bool precision_may_be_why = code == EOPNOTSUPP || code == EINVAL || code == ENOENT;
        if (!precision_may_be_why || !spec->most_precise || !spec->attr.precise_ip)
            return error;
        precip_error_free(error);
    }
}

/* Changes the spec only if it succeeds. */
static struct precip_error *open_permitted(struct precip_event_spec *spec, const struct target *target,
                                           struct precip_event **event)
{
    struct precip_event_spec attempt = *spec;
    precip_auto(precip_error) *error = open_most_precise(&attempt, target, event);
    if (is_denial(precip_error_code(error)) && !spec->modes_given && !spec->attr.exclude_kernel) {
        attempt = *spec;
        attempt.attr.exclude_kernel = attempt.attr.exclude_hv = attempt.narrowed_to_user = true;
        attempt.attr.exclude_callchain_kernel = !!(attempt.attr.sample_type & PERF_SAMPLE_CALLCHAIN);
        precip_auto(precip_error) *second = open_most_precise(&attempt, target, event);
        /* A PMU that cannot leave out the kernel says EINVAL, which hides that permission is what is missing. */
        if (precip_error_code(second) != EINVAL || attempt.attr.type < PERF_TYPE_MAX) {
            precip_error_free(error);
            error = precip_move(&second);
        }
    }
    if (!error)
        *spec = attempt;
    return precip_move(&error);
}

struct precip_error *precip_spec_open(struct precip_event_spec *spec, pid_t pid, int cpu,
                                      const struct precip_open_options *options, struct precip_event **event)
{
    struct target target = {pid, cpu, precip_sized(struct precip_open_options, options)};
    target.options.size = sizeof(target.options);
    if (!target.options.name)
        target.options.name = spec->name;
    if (!target.options.driver)
        target.options.driver = spec->driver;
    *event = NULL;
    if (spec->symbol && !spec->attr.bp_addr)
        return precip_error_new(EINVAL, "cannot open %s: the address of %s is not known", spec->name, spec->symbol);
    PRECIP_TRY(open_permitted(spec, &target, event));
    if (spec->origin)
        join_origin(*event, spec->origin);
    precip_auto(precip_error) *error = spec->filter ? precip_event_set_filter(*event, spec->filter) : NULL;
    if (!error)
        return NULL;
    precip_event_close(precip_move(event));
    return precip_error_new(EBADMSG, "%s", precip_error_message(error));
}
