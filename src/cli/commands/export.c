#include <sys/stat.h>

#include "base/file.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/export/export.h"
#include "view/trust.h"

enum { FORMAT_UNSET = -1 };

struct settings {
    struct input_settings input;
    struct export_spec spec;
    const char *output, *event;
    int format;
    enum option_switch inlines;
};

/* In the order of --format's words. */
static const struct format {
    struct precip_error *(*write)(FILE *out, struct profile *profile, const struct export_spec *spec);
    const char *endings[5];
    bool is_binary;
} formats[] = {
    {export_folded, .endings = {".folded", ".collapsed", ".txt"}},
    {export_svg, .endings = {".svg"}},
    {export_html, .endings = {".html", ".htm"}},
    {export_pprof, {".pprof", ".pprof.gz", ".pb.gz", ".pb", ".prof"}, true},
    {export_firefox, .endings = {".json"}},
};

static bool ends_in(const char *path, const char *ending)
{
    return ending && strlen(path) >= strlen(ending) && !strcasecmp(path + strlen(path) - strlen(ending), ending);
}

static const struct format *format_of(const struct settings *settings)
{
    if (settings->format != FORMAT_UNSET)
        return &formats[settings->format];
    for (const struct format *format = formats; format < formats + PRECIP_COUNT(formats); format++)
        for (size_t i = 0; i < PRECIP_COUNT(format->endings); i++)
            if (ends_in(settings->output, format->endings[i]))
                return format;
    return NULL;
}

static struct precip_error *write_file(const struct settings *settings, const struct format *format,
                                       struct profile *profile)
{
    precip_scoped(precip_draft_fini) struct precip_draft draft = {0};
    PRECIP_TRY(input_check_output(profile, settings->output));
    PRECIP_TRY(precip_draft_open(&draft, settings->output, DEFFILEMODE));
    PRECIP_TRY(format->write(draft.file, profile, &settings->spec));
    return precip_draft_commit(&draft);
}

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    const struct format *format = format_of(settings);
    bool to_stdout = !strcmp(settings->output, "-");
    if (!format)
        return precip_error_new(EINVAL,
                                "cannot tell the format of '%s'; give --format folded, svg, html, pprof or "
                                "firefox, or -o with an ending such as .svg",
                                settings->output);
    if (to_stdout && format->is_binary && isatty(STDOUT_FILENO))
        return precip_error_new(EINVAL, "this format is binary, and is not written to a terminal; give -o FILE");

    precip_auto(profile) *profile = NULL;
    settings->input.profile.stacks = true;
    settings->spec.inlines = settings->inlines != SWITCH_OFF;
    PRECIP_TRY(input_load(&settings->input, &profile));
    PRECIP_TRY(profile_find_event(profile, settings->event, &settings->spec.event));
    PRECIP_TRY(hit_filter_check(&settings->spec.filter, profile));
    trust_warn(profile, &profile->options.binaries.notices);
    if (!settings->event && profile->events.items[settings->spec.event].samples < profile_sample_count(profile))
        say("exporting %s only; -e picks another event", profile->events.items[settings->spec.event].name);
    return to_stdout ? format->write(stdout, profile, &settings->spec) : write_file(settings, format, profile);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"format", 0, OPTION_CHOICE, SETTING(format), "folded|svg|html|pprof|firefox",
     .help = "by default it follows from the output's ending"},
    {"output", 'o', OPTION_PATH, SETTING(output), "FILE", .help = "write here instead of stdout"},
    {"event", 'e', OPTION_TEXT, SETTING(event), "NAME", .help = "the event to export; the first by default"},
    {"inline", 0, OPTION_SWITCH, SETTING(inlines), .help = "show inlined functions as frames; on by default"},
    {0},
};

const struct command command_export = {
    .name = "export",
    .summary = "write a flame graph, a web page, or a file for pprof or the Firefox Profiler",
    .description = "Writes one event of a recording, with corrected addresses, for people and for other viewers. An "
                   "export holds names and weights, and neither registers nor stack contents.",
    .examples = "precip export -o profile.html  # one page with flame graph, source and fields\n"
                "precip export -o flame.svg  # an interactive flame graph\n"
                "precip export -o cpu.pb.gz  # for pprof, Pyroscope and Parca\n"
                "precip export -o profile.json  # for the Firefox Profiler\n"
                "precip export --format folded | flamegraph.pl >flame.svg  # for other tools",
    .groups = (const struct option_group[]){{input_file_options, SETTING(input)},
                                            {options, 0},
                                            {filter_options, SETTING(spec.filter)},
                                            {input_range_options, SETTING(input)},
                                            {input_code_options, SETTING(input)},
                                            {input_verbose_options, SETTING(input)},
                                            {0}},
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.output = "-", .format = FORMAT_UNSET},
    .run = run,
};
