#include "view/script.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/file_info.h"
#include "view/trust.h"

struct settings {
    struct input_settings input;
    struct script_options script;
    word_list fields;
    enum option_switch inlines;
    bool hide_stacks, json, header, header_only;
};

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    precip_auto(profile) *profile = NULL;
    const struct script_options *script = &settings->script;
    if (settings->json && (script_shows_records(script) || settings->header || settings->header_only ||
                           script->relative_time || script->delta_time))
        return precip_error_new(EINVAL, "--json holds the samples alone, with their own times; leave it out, or use "
                                        "'precip report --header-only --json'");
    settings->input.profile.stacks = !settings->hide_stacks;
    settings->input.profile.for_replay = true;
    PRECIP_TRY(input_load(&settings->input, &profile));
    PRECIP_TRY(hit_filter_check(&settings->script.filter, profile));

    precip_autofree field_set *fields = precip_alloc(profile->events.len, sizeof(*fields));
    for (uint32_t event = 0; event < profile->events.len; event++)
        PRECIP_TRY(script_fields_of(profile, event, settings->fields.items, settings->fields.len, &fields[event]));
    settings->script.fields = fields;
    settings->script.inlines = settings->inlines != SWITCH_OFF;
    trust_warn(profile, &profile->options.binaries.notices);
    if (settings->json)
        return script_print_json(stdout, profile, &settings->script);
    FILE *out = output_paged().out;
    for (size_t i = 0; (settings->header || settings->header_only) && i < profile->sources.len; i++)
        file_header_print(out, profile_reader(profile, i));
    return settings->header_only ? NULL : script_print(out, profile, script);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"fields", 'F', OPTION_LIST, SETTING(fields), "LIST",
     .help =
         "comm, pid, tid, cpu, time, period, event, trace, addr, data_src, weight, ip, rawip, prev, how, sym, symoff, "
         "dso, srcline, iregs, uregs, brstack, phys_addr; + and - change the defaults"},
    {"hide-call-graph", 'G', OPTION_FLAG, SETTING(hide_stacks), .help = "print one line a sample, without its stack"},
    {"inline", 0, OPTION_SWITCH, SETTING(inlines), .help = "show inlined functions as frames; on by default"},
    {"max-stack", 0, OPTION_COUNT, SETTING(script.max_stack), "N",
     .help = "print at most this many addresses of a stack"},
    {"ns", 0, OPTION_FLAG, SETTING(script.nanoseconds), .help = "print times with nine decimals"},
    {"reltime", 0, OPTION_FLAG, SETTING(script.relative_time), .help = "print times since the first sample"},
    {"deltatime", 0, OPTION_FLAG, SETTING(script.delta_time), .help = "print times since the sample before"},
    {"header", 0, OPTION_FLAG, SETTING(header), .help = "start with what the recording says of itself"},
    {"header-only", 0, OPTION_FLAG, SETTING(header_only), .help = "print only that"},
    {"show-mmap-events", 0, OPTION_FLAG, SETTING(script.records.mmaps), .help = "print mappings too"},
    {"show-task-events", 0, OPTION_FLAG, SETTING(script.records.tasks), .help = "print forks, exits and new names too"},
    {"show-switch-events", 0, OPTION_FLAG, SETTING(script.records.switches), .help = "print context switches too"},
    {"show-lost-events", 0, OPTION_FLAG, SETTING(script.records.losses), .help = "print where records were lost"},
    {"full-source-path", 0, OPTION_FLAG, SETTING(script.full_paths), .help = "print srcline with its folder"},
    {"json", 0, OPTION_FLAG, SETTING(json), .help = "print one JSON object"},
    {0},
};

const struct command command_script = {
    .name = "script",
    .summary = "print every sample, in time order",
    .description =
        "Prints the samples in perf's format, so that tools such as stackcollapse-perf.pl read them. ip and "
        "the stack describe the corrected sample.\n\n"
        "rawip is the address as recorded, prev the instruction that most likely ran before it, and how says "
        "whether the blame is exact, traced, estimated or raw.",
    .examples = "precip script | stackcollapse-perf.pl  # fold the stacks\n"
                "precip script -G -F ip,rawip,prev,how,sym  # see each correction",
    .groups = (const struct option_group[]){{input_file_options, SETTING(input)},
                                            {options, 0},
                                            {filter_options, SETTING(script.filter)},
                                            {input_range_options, SETTING(input)},
                                            {input_code_options, SETTING(input)},
                                            {input_verbose_options, SETTING(input)},
                                            {0}},
    .without_letters = "d",
    .settings_size = sizeof(struct settings),
    .run = run,
};
