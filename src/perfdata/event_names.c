#include "perfdata/event_names.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/hw_breakpoint.h>

#include "event/list.h"
#include "perfdata/format.h"

struct search {
    uint32_t type;
    uint64_t config;
    char *name;
};

static void offer_generic(void *context, const struct precip_event_info *info)
{
    struct search *search = context;
    struct perf_event_attr attr = {0};
    if (search->name || !precip_generic_parse(info->name, &attr) || attr.type != search->type ||
        attr.config != search->config)
        return;
    bool known_by_alias = !strcmp(info->alias, "cycles") || !strcmp(info->alias, "branches");
    search->name = precip_strdup(known_by_alias ? info->alias : info->name);
}

static char *generic_name(const struct recording_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    bool names_a_pmu = attr->type != PERF_TYPE_SOFTWARE && attr->config >> PERF_PMU_TYPE_SHIFT;
    struct search search = {attr->type, names_a_pmu ? attr->config & PERF_HW_EVENT_MASK : attr->config, NULL};
    precip_generic_catalog(PRECIP_KIND_HARDWARE | PRECIP_KIND_SOFTWARE | PRECIP_KIND_CACHE, offer_generic, &search);
    precip_autofree char *name = search.name;
    return name && names_a_pmu && *event->pmu ? precip_format("%s/%s/", event->pmu, name) : precip_move(&name);
}

static char *tracepoint_name(const struct recording *recording, uint64_t id)
{
    const struct tracepoint_format *format = recording_find_format(recording, id);
    if (!format || strncmp(format->text, "name: ", strlen("name: ")) != 0)
        return NULL;
    const char *name = format->text + strlen("name: ");
    return precip_format("%.*s:%.*s", NAME_MAX, format->system, (int)MIN(strcspn(name, "\n"), NAME_MAX), name);
}

static char *bare_name(const struct recording *recording, const struct recording_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    uint64_t config = attr->config;
    char *name = attr->type == PERF_TYPE_TRACEPOINT ? tracepoint_name(recording, config) : generic_name(event);
    if (name)
        return name;
    if (attr->type == PERF_TYPE_RAW)
        return precip_format("r%" PRIx64, config);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return precip_format("mem:0x%llx:%s%s%s", attr->bp_addr, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
                             attr->bp_type & HW_BREAKPOINT_W ? "w" : "", attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
    if (*event->pmu)
        return precip_format("%s/config=0x%" PRIx64 "/", event->pmu, config);
    return precip_format("type%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
}

static char *name_of(const struct recording *recording, const struct recording_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return bare_name(recording, event);
    bool filtered = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    precip_autofree char *name = bare_name(recording, event);
    precip_autofree char *modifiers = precip_format(
        "%s%s%s%.*s%s", filtered && !attr->exclude_kernel ? "k" : "", filtered && !attr->exclude_user ? "u" : "",
        filtered && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
        attr->exclude_guest == attr->exclude_host ? ""
        : attr->exclude_guest                     ? "H"
                                                  : "G");
    bool needs_colon = *modifiers && name[strlen(name) - 1] != '/';
    return precip_format("%s%s%s", name, needs_colon ? ":" : "", modifiers);
}

void event_names_complete(struct recording *recording)
{
    precip_vec_each (event, &recording->events)
        if (!*event->name) {
            precip_autofree char *name = name_of(recording, event);
            event->name = recording_keep(recording, name);
        }
}
