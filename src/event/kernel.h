/* What the engine needs from the kernel driver. */
#pragma once

#include "event/handle.h"
#include "event/pool.h"

/** Opens an event like `request` with perf_event_open. */
PRECIP_MUST_USE struct precip_error *precip_kernel_open(const struct precip_event *request, bool cgroup,
                                                        struct precip_event **event);

/** A PMU as event names see it, whether sysfs or a driver describes it. */
struct precip_source {
    const char *name;
    uint32_t type;
    struct precip_pmu *driver;
    const struct precip_pmu_format *formats; /* ends with a zeroed one */
    const struct precip_pmu_event *events;   /* ends with a zeroed one */
    const int *cpus;
    size_t cpu_count;
    bool system_wide;
};

/** The names of the PMUs, in order, ending with NULL. `sysfs` is where sysfs is mounted. */
const char *const *precip_sysfs_pmus(struct precip_pool *pool, const char *sysfs);

/** Whether it counts a processor's own events, such as cycles. */
bool precip_sysfs_is_core(const char *sysfs, const char *name);

/** NULL if there is no such PMU. */
const struct precip_source *precip_sysfs_load(struct precip_pool *pool, const char *sysfs, const char *name);

struct precip_tracefs {
    char *path;
    int mount; /* keeps a private mount alive; -1 if there is none */
};

/** Finds tracefs at `given`, if that is not NULL, or else wherever it can. Call precip_tracefs_fini after success. */
PRECIP_MUST_USE struct precip_error *precip_tracefs_init(struct precip_tracefs *tracefs, const char *given);
void precip_tracefs_fini(struct precip_tracefs *tracefs);

/** A uprobe or kprobe, defined as a tracepoint because children cannot inherit events of the probe PMUs. */
struct precip_probe;

struct precip_probe_site {
    const char *file;   /* of a uprobe; NULL for a kprobe */
    uint64_t offset;    /* in the file */
    const char *symbol; /* the kernel function; for a uprobe it only names the tracepoint */
    bool on_return;
};

PRECIP_MUST_USE struct precip_error *precip_probe_define(const char *tracefs, const struct precip_probe_site *site,
                                                         struct precip_probe **probe);

/** "system/event". */
const char *precip_probe_tracepoint(const struct precip_probe *probe);

/** Removes the definition. Close its events first. Accepts NULL. */
void precip_probe_free(struct precip_probe *probe);
