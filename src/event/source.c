/* The PMUs that an event name can mean: those registered in this process, and those in sysfs. */
#include <fnmatch.h>

#include "event/list.h"
#include "event/registry.h"

static const struct precip_source *describe_driver(struct precip_pool *pool, struct precip_pmu *pmu)
{
    static const struct precip_pmu_format no_formats[1];
    static const struct precip_pmu_event no_events[1];
    static const int first_cpu[] = {0};
    const struct precip_pmu_driver *driver = &pmu->driver;
    bool system_wide = driver->capabilities & PRECIP_PMU_SYSTEM_WIDE;
    struct precip_source *source = precip_pool_alloc(pool, 1, sizeof(*source));
    if (source)
        *source = (struct precip_source){
            .name = driver->name,
            .type = pmu->type,
            .driver = pmu,
            .formats = driver->formats ? driver->formats : no_formats,
            .events = driver->events ? driver->events : no_events,
            .cpus = system_wide ? first_cpu : NULL,
            .cpu_count = system_wide,
            .system_wide = system_wide,
        };
    return source;
}

static void collect(struct precip_event_list *list, precip_source_list *sources, const struct precip_source *source)
{
    if (!precip_vec_try_reserve(sources, 1))
        list->pool.exhausted = true;
    else if (source)
        precip_vec_push(sources, source);
}

static const char *const *sysfs_names(struct precip_event_list *list)
{
    if (!list->sysfs_names)
        list->sysfs_names = precip_sysfs_pmus(&list->pool, list->options.sysfs);
    return list->sysfs_names;
}

static const struct precip_source *from_sysfs(struct precip_event_list *list, const char *name)
{
    precip_vec_each (loaded, &list->loaded)
        if (!strcmp((*loaded)->name, name))
            return *loaded;
    const struct precip_source *source = precip_sysfs_load(&list->pool, list->options.sysfs, name);
    collect(list, &list->loaded, source);
    return source;
}

const struct precip_source *precip_source_find(struct precip_event_list *list, const char *name)
{
    struct precip_pmu *pmu = precip_pmu_find(name);
    return pmu ? describe_driver(&list->pool, pmu) : from_sysfs(list, name);
}

static bool is_instance_of(const char *pattern, const char *name)
{
    size_t length = strlen(pattern);
    if (!length || strncmp(name, pattern, length) != 0)
        return !fnmatch(pattern, name, 0);
    const char *number = name + length + (name[length] == '_');
    return !number[strspn(number, "0123456789")];
}

static bool names_pmu(const char *pattern, const char *name)
{
    static const char prefix[] = "uncore_";
    return is_instance_of(pattern, name) ||
           (!strncmp(name, prefix, strlen(prefix)) && is_instance_of(pattern, name + strlen(prefix)));
}

void precip_sources_match(struct precip_event_list *list, unsigned where, const char *pattern,
                          precip_source_list *found)
{
    if (where & PRECIP_SOURCES_DRIVERS) {
        PRECIP_LOCKED();
        for (struct precip_pmu *pmu = precip_pmu_first(); pmu; pmu = pmu->next)
            if (names_pmu(pattern, pmu->driver.name))
                collect(list, found, describe_driver(&list->pool, pmu));
    }
    if (where & PRECIP_SOURCES_SYSFS)
        for (const char *const *name = sysfs_names(list); *name; name++)
            if (names_pmu(pattern, *name))
                collect(list, found, from_sysfs(list, *name));
}

const precip_source_list *precip_sources_hybrid(struct precip_event_list *list)
{
    const char *sysfs = list->options.sysfs, *first = NULL;
    if (list->cores_known)
        return &list->cores;
    list->cores_known = true;
    if (precip_sysfs_is_core(sysfs, "cpu"))
        return &list->cores;
    /* One kind of core needs no description, so none is loaded until a second turns up. */
    for (const char *const *name = sysfs_names(list); *name; name++) {
        if (!precip_sysfs_is_core(sysfs, *name))
            continue;
        if (first && !list->cores.len)
            collect(list, &list->cores, from_sysfs(list, first));
        if (first)
            collect(list, &list->cores, from_sysfs(list, *name));
        else
            first = *name;
    }
    return &list->cores;
}

const struct precip_pmu_event *precip_source_event(const struct precip_source *source, const char *name)
{
    for (const struct precip_pmu_event *event = source->events; event->name; event++)
        if (!strcasecmp(event->name, name))
            return event;
    return NULL;
}
