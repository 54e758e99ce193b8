#include "record/hardware.h"

#include "base/file.h"

static long long capability(const char *devices, const char *name)
{
    return MAX(precip_read_number(0, "%s/cpu/caps/%s", devices, name),
               precip_read_number(0, "%s/cpu_core/caps/%s", devices, name));
}

struct hardware hardware_probe(void)
{
    precip_autofree char *devices = precip_format("%s/bus/event_source/devices", getenv("SYSFS_PATH") ?: "/sys");
    precip_autofree char *filter_format = precip_read_text("%s/ibs_op/format/swfilt", devices);
    struct hardware hardware = {
        .max_precise = capability(devices, "max_precise"),
        .branch_depth = capability(devices, "branches"),
        .has_ibs = precip_read_number(-1, "%s/ibs_op/type", devices) >= 0,
        .ibs_filters = filter_format != NULL,
    };
    while (precip_read_number(-1, "%s/arm_spe_%u/type", devices, hardware.spe_count) >= 0)
        hardware.spe_count++;
    return hardware;
}

static char *spe_names(unsigned count)
{
    char *names = precip_strdup("");
    for (unsigned i = 0; i < count; i++) {
        precip_autofree char *before = names;
        names = precip_format("%s%sarm_spe_%u/ts_enable=1,jitter=1/", before, i ? "," : "", i);
    }
    return names;
}

event_choices hardware_default_events(const struct hardware *hardware, const struct record_options *options,
                                      bool takes_aux)
{
    event_choices choices = {0};
    bool wants_branches = options->branch_types || options->call_graph == CALL_GRAPH_LBR;
    /* SPE has neither stacks nor a frequency. */
    if (hardware->spe_count && takes_aux && !options->call_graph && !wants_branches && !options->frequency_hz)
        precip_vec_push(&choices, spe_names(hardware->spe_count));
    if (hardware->max_precise)
        precip_vec_push(&choices, precip_strdup("cycles:P"));
    if (hardware->has_ibs && !wants_branches)
        precip_vec_push(&choices, precip_strdup("cycles:pp"));
    if (hardware->ibs_filters && !wants_branches)
        precip_vec_push(&choices, precip_strdup("ibs_op/swfilt=1/"));
    precip_vec_push(&choices, precip_strdup("cycles"));
    if (!wants_branches)
        precip_vec_push(&choices, precip_strdup("cpu-clock"));
    return choices;
}

void event_choices_fini(event_choices *choices)
{
    precip_vec_each (names, choices)
        free(*names);
    precip_vec_fini(choices);
}

const char *hardware_describe(const struct hardware *hardware, const struct precip_event_spec *spec)
{
    if (spec->driver)
        return "sampled through ptrace; skid is corrected when read";
    if (spec->attr.type == PERF_TYPE_SOFTWARE)
        return "a timer; skid is corrected when read";
    if (spec_writes_aux(spec))
        return "Arm SPE: exact addresses";
    if (hardware->has_ibs && (spec->attr.precise_ip || !strcmp(spec->pmu, "ibs_op")))
        return "AMD IBS: exact addresses";
    if (spec->attr.precise_ip)
        return spec->attr.precise_ip > 1 ? "Intel PEBS: exact addresses" : "Intel PEBS, one instruction late";
    return "a counter that is not precise; skid is corrected when read";
}

bool spec_writes_aux(const struct precip_event_spec *spec)
{
    return !strncmp(spec->pmu, "arm_spe", strlen("arm_spe"));
}

bool spec_allows_cpu(const struct precip_event_spec *spec, int cpu)
{
    for (size_t i = 0; i < spec->cpu_count; i++) {
        if (spec->cpus[i] == cpu)
            return true;
    }
    return !spec->cpus || cpu == PRECIP_ANY_CPU;
}
