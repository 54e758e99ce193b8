#include "event/list.h"

/* The environment must not steer a privileged program's reads and writes. */
static const char *choose_path(struct precip_pool *pool, const char *given, const char *variable, const char *usual)
{
    const char *path = given ? given : secure_getenv(variable);
    return path && *path ? precip_pool_format(pool, "%s", path) : usual;
}

PRECIP_DEFINE_AUTO(precip_event_list)

struct precip_error *precip_event_list_new(const struct precip_list_options *options, struct precip_event_list **list)
{
    precip_auto(precip_event_list) *made = calloc(1, sizeof(*made));
    if (!made)
        return precip_error_nomem();
    made->options = precip_sized(struct precip_list_options, options);
    made->options.sysfs = choose_path(&made->pool, made->options.sysfs, "SYSFS_PATH", "/sys");
    made->options.tracefs = choose_path(&made->pool, made->options.tracefs, "TRACEFS_PATH", NULL);
    if (made->pool.exhausted)
        return precip_error_nomem();
    *list = precip_move(&made);
    return NULL;
}

void precip_list_truncate(struct precip_event_list *list, size_t length)
{
    while (list->specs.len > length)
        precip_origin_release(list->specs.items[--list->specs.len]->origin);
}

void precip_event_list_free(struct precip_event_list *list)
{
    if (!list)
        return;
    precip_list_truncate(list, 0);
    if (list->tracefs.path)
        precip_tracefs_fini(&list->tracefs);
    precip_vec_fini(&list->specs);
    precip_vec_fini(&list->loaded);
    precip_vec_fini(&list->cores);
    precip_pool_fini(&list->pool);
    free(list);
}

void precip_spec_set_source(struct precip_event_spec *spec, const struct precip_source *source)
{
    spec->pmu = source->name;
    spec->driver = source->driver;
    spec->cpus = source->cpus;
    spec->cpu_count = source->cpu_count;
    spec->system_wide = source->system_wide;
}

struct precip_error *precip_list_add(struct precip_event_list *list, const char *name, const char *pmu, uint32_t type,
                                     struct precip_event_spec **added)
{
    if (list->specs.len >= PRECIP_MAX_SPECS)
        return precip_error_new(E2BIG, "a list holds at most %d events", PRECIP_MAX_SPECS);
    struct precip_event_spec *spec = precip_pool_alloc(&list->pool, 1, sizeof(*spec));
    if (!spec || !precip_vec_try_reserve(&list->specs, 1) || !(spec->origin = calloc(1, sizeof(*spec->origin))))
        return precip_error_nomem();
    spec->origin->holders = 1;
    spec->attr.size = PERF_ATTR_SIZE_VER7;
    spec->attr.type = type;
    spec->name = name;
    spec->pmu = pmu;
    spec->unit = "";
    spec->scale = 1;
    spec->leader = list->specs.len;
    spec->group_size = 1;
    spec->request = list->requests;
    precip_vec_push(&list->specs, spec);
    *added = spec;
    return NULL;
}

struct precip_error *precip_event_list_filter(struct precip_event_list *list, const char *filter)
{
    bool applied = false;
    for (size_t i = list->last_text; i < list->specs.len; i++) {
        struct precip_event_spec *spec = list->specs.items[i];
        if (!spec->tracepoint && spec->attr.type < PERF_TYPE_MAX)
            continue;
        spec->filter = spec->filter && spec->tracepoint
                           ? precip_pool_format(&list->pool, "(%s) && (%s)", spec->filter, filter)
                           : precip_pool_format(&list->pool, "%s", filter);
        applied = true;
    }
    if (!applied)
        return precip_error_new(EINVAL, "the filter '%s' must follow a tracepoint, or an event of a PMU that filters",
                                filter);
    return list->pool.exhausted ? precip_error_nomem() : NULL;
}

size_t precip_event_list_length(const struct precip_event_list *list)
{
    return list->specs.len;
}

struct precip_event_spec *precip_event_list_at(const struct precip_event_list *list, size_t position)
{
    return list->specs.items[position];
}

struct precip_error *precip_event_list_tracefs(struct precip_event_list *list, const char **path)
{
    if (!list->tracefs.path)
        PRECIP_TRY(precip_tracefs_init(&list->tracefs, list->options.tracefs));
    *path = list->tracefs.path;
    return NULL;
}
