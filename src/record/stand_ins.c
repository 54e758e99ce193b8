#include "record/stand_ins.h"

#include "pmu/builtin.h"
#include "record/access.h"

bool stand_in_is_proc(const struct precip_event_spec *spec)
{
    return precip_builtin_is(spec->driver, &precip_proc_driver);
}

static void give_to_proc(struct precip_event_spec *spec)
{
    spec->driver = precip_builtin_pmu(&precip_proc_driver);
    spec->attr.exclude_kernel = spec->attr.exclude_hv = spec->attr.exclude_guest = false;
    spec->narrowed_to_user = spec->system_wide = false;
}

struct precip_error *stand_ins_for_denial(struct counter_plan *plan, const struct targets *targets, const char *denial,
                                          struct counts *counts)
{
    if (targets->kind == TARGET_CPUS)
        return precip_error_new(EPERM, "%s, and -a, -C and -G need it; give a command or -p, or see 'precip doctor'",
                                denial);
    plan->denied = true;
    bool modes_given = false;
    for (size_t i = 0; i < precip_event_list_length(plan->events); i++) {
        struct precip_event_spec *spec = precip_event_list_at(plan->events, i);
        modes_given |= !spec->driver && spec->modes_given;
        if (!spec->driver)
            give_to_proc(spec);
    }
    counts_note(counts, "%s, so the counts come from /proc%s; see 'precip doctor'.", denial,
                modes_given ? " and include the kernel's part" : "");
    if (plan->first_default || !plan->end_default)
        return NULL;
    PRECIP_TRY(precip_event_list_parse(plan->events, "read-bytes,write-bytes,peak-memory"));
    plan->end_default = precip_event_list_length(plan->events);
    return NULL;
}

static bool is_software(const struct precip_event_spec *spec, uint64_t config)
{
    return spec->attr.type == PERF_TYPE_SOFTWARE && spec->attr.config == config;
}

bool stand_ins_for_user_mode(struct counter_plan *plan, const struct targets *targets, struct counts *counts)
{
    bool narrowed = false, replaced = false, has_migrations = false;
    for (size_t i = 0; i < precip_event_list_length(plan->events); i++) {
        struct precip_event_spec *spec = precip_event_list_at(plan->events, i);
        if (!spec->narrowed_to_user)
            continue;
        narrowed = true;
        has_migrations |= is_software(spec, PERF_COUNT_SW_CPU_MIGRATIONS);
        /* They happen in the kernel, so user mode has none. */
        if (is_software(spec, PERF_COUNT_SW_CONTEXT_SWITCHES) && spec->group_size == 1 &&
            targets->kind != TARGET_CPUS) {
            give_to_proc(spec);
            replaced = true;
        }
    }
    if (narrowed && !counts->elapsed_s.count)
        counts_note(counts, "Only user mode was counted, since kernel.perf_event_paranoid is %d%s%s.",
                    access_paranoid(), has_migrations ? "; that leaves out all migrations" : "",
                    replaced ? "; context switches come from /proc" : "");
    return replaced;
}

void stand_ins_note_missing(struct counter_plan *plan, struct counts *counts, const struct count_row *row,
                            const struct precip_error *error)
{
    if (count_is_hardware(row) && !plan->lacks_pmu)
        plan->lacks_pmu = !access_has_hardware_counters();
    if (count_is_hardware(row) && plan->lacks_pmu)
        counts_note(counts, "This machine offers no hardware PMU, so cycles, instructions, branches and caches cannot "
                            "be counted.");
    else if (!row->by_default)
        counts_note(counts, "%s.", precip_error_message(error));
}
