/* How the kernel describes its PMUs. */
#include "pmu/kernel.h"

#include <limits.h>
#include <locale.h>

#include "base/file.h"
#include "event/cpus.h"

#define DEVICES "%s/bus/event_source/devices"

const char *const *precip_sysfs_pmus(struct precip_pool *pool, const char *sysfs)
{
    return precip_pool_folder(pool, precip_pool_format(pool, DEVICES, sysfs));
}

bool precip_sysfs_is_core(const char *sysfs, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), DEVICES "/%s/%s", sysfs, name, strcmp(name, "cpu") ? "cpus" : "type");
    return !access(path, F_OK);
}

static size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    return count;
}

static const struct precip_pmu_format *load_formats(struct precip_pool *pool, const char *folder)
{
    const char *const *names = precip_pool_folder(pool, folder);
    struct precip_pmu_format *formats = precip_pool_alloc(pool, count_names(names) + 1, sizeof(*formats));
    for (struct precip_pmu_format *next = formats; next && *names; names++) {
        const char *bits = precip_pool_keep(pool, precip_read_text("%s/%s", folder, *names));
        if (bits)
            *next++ = (struct precip_pmu_format){*names, bits};
    }
    return formats;
}

/* The program around the library may have a locale with a decimal comma. */
static double parse_scale(const char *text)
{
    locale_t plain = text ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain)
        return 0;
    double scale = strtod_l(text, NULL, plain);
    freelocale(plain);
    return scale;
}

static const struct precip_pmu_event *load_events(struct precip_pool *pool, const char *folder)
{
    const char *const *names = precip_pool_folder(pool, folder);
    struct precip_pmu_event *events = precip_pool_alloc(pool, count_names(names) + 1, sizeof(*events));
    for (struct precip_pmu_event *next = events; next && *names; names++) {
        /* NAME.scale and its like describe NAME. */
        const char *terms = strchr(*names, '.') ? NULL : precip_read_text("%s/%s", folder, *names);
        if (!precip_pool_keep(pool, (char *)terms))
            continue;
        precip_autofree char *scale = precip_read_text("%s/%s.scale", folder, *names);
        const char *unit = precip_pool_keep(pool, precip_read_text("%s/%s.unit", folder, *names));
        *next++ = (struct precip_pmu_event){.name = *names, .terms = terms, .unit = unit, .scale = parse_scale(scale)};
    }
    return events;
}

static void load_cpus(struct precip_pool *pool, const char *folder, struct precip_source *source)
{
    precip_autofree char *text = precip_read_text("%s/cpumask", folder);
    /* SPE has a cpumask like the PMUs of packages and devices, yet it follows tasks. */
    source->system_wide = text && strncmp(source->name, "arm_spe", strlen("arm_spe")) != 0;
    if (!text && !(text = precip_read_text("%s/cpus", folder)))
        return;
    precip_scoped(precip_vec_fini) precip_cpu_list cpus = {0};
    precip_auto(precip_error) *error = precip_cpus_parse(text, &cpus);
    pool->exhausted |= precip_error_code(error) == ENOMEM;
    source->cpus = error ? NULL : precip_pool_keep(pool, precip_move(&cpus.items));
    source->cpu_count = source->cpus ? cpus.len : 0;
}

const struct precip_source *precip_sysfs_load(struct precip_pool *pool, const char *sysfs, const char *name)
{
    const char *folder = precip_pool_format(pool, DEVICES "/%s", sysfs, name);
    long long type = precip_read_number(-1, "%s/type", folder);
    struct precip_source *source = type < 0 ? NULL : precip_pool_alloc(pool, 1, sizeof(*source));
    if (!source)
        return NULL;
    source->name = precip_pool_format(pool, "%s", name);
    source->type = type;
    source->formats = load_formats(pool, precip_pool_format(pool, "%s/format", folder));
    source->events = load_events(pool, precip_pool_format(pool, "%s/events", folder));
    load_cpus(pool, folder, source);
    return pool->exhausted ? NULL : source;
}
