/* What each kind of event says about the address in its samples. */
#include <linux/hw_breakpoint.h>

#include "binary/scan.h"
#include "skid/skid.h"

const char *skid_how_name(enum skid_how how)
{
    static const char *const names[HOW_COUNT] = {"exact", "traced", "estimated", "raw"};
    return names[how];
}

static bool is_x86(const struct recording *recording)
{
    return !*recording->arch || strstr(recording->arch, "86") || !strcmp(recording->arch, "amd64");
}

static enum skid_treatment software_treatment(uint64_t config)
{
    return config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK ? TREAT_INTERRUPT : TREAT_EXACT;
}

static bool counts_cycles(const struct recording *recording, const struct recording_event *event)
{
    enum { INTEL_CYCLES = 0x3c, AMD_CYCLES = 0x76, ARM_CYCLES = 0x11 };
    uint64_t config = event->attr.config;
    if (event->attr.type == PERF_TYPE_HARDWARE) {
        config &= UINT32_MAX; /* the rest names the PMU of a hybrid processor */
        return config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES ||
               config == PERF_COUNT_HW_BUS_CYCLES;
    }
    if (event->attr.type != PERF_TYPE_RAW && !starts_with(event->pmu, "cpu") && !starts_with(event->pmu, "armv"))
        return false;
    if (!is_x86(recording))
        return config == ARM_CYCLES;
    return config == (starts_with(recording->cpu_id, "AuthenticAMD") ? AMD_CYCLES : INTEL_CYCLES);
}

/* Precise sampling on AMD is IBS, whose samples are exact or else taken by a late interrupt. */
static bool is_pebs(const struct recording *recording, const struct recording_event *event)
{
    return event->attr.precise_ip && is_x86(recording) && !starts_with(event->pmu, "ibs") &&
           !starts_with(recording->cpu_id, "AuthenticAMD") && !starts_with(recording->cpu_id, "HygonGenuine");
}

enum skid_treatment skid_treatment_of(const struct recording *recording, const struct recording_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (recording->corrected || attr->type == PERF_TYPE_TRACEPOINT || !strcmp(event->pmu, "uprobe") ||
        !strcmp(event->pmu, "kprobe") || starts_with(event->pmu, "arm_spe"))
        return TREAT_EXACT;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return software_treatment(attr->config);
    /* x86 traps after a watched access; arm64 before it. */
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return attr->bp_type != HW_BREAKPOINT_X && is_x86(recording) ? TREAT_ONE_BACK : TREAT_EXACT;
    if (!strcmp(event->pmu, "tracer"))
        return TREAT_INTERRUPT;
    if (is_pebs(recording, event))
        return TREAT_ONE_BACK;
    return counts_cycles(recording, event) ? TREAT_INTERRUPT : TREAT_UNBOUNDED;
}
