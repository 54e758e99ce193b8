#include <sys/stat.h>

#include "cli/input.h"
#include "cli/output.h"
#include "cli/pmus.h"
#include "cli/record_options.h"
#include "cli/target_options.h"
#include "view/summary.h"

struct settings {
    struct record_settings record;
    struct input_settings input;
    const char *output;
};

static struct precip_error *summarize(const struct settings *settings)
{
    precip_auto(profile) *profile = NULL;
    struct input_settings input = settings->input;
    input.profile.stacks = true;
    PRECIP_TRY(input_load_files(&input, &settings->output, 1, &profile));
    struct screen screen = output_screen(stderr);
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (profile_event_is_shown(profile, event))
            PRECIP_TRY(summary_print(&screen, profile, event));
    precip_autofree char *path = text_safe(settings->output);
    screen_printf(&screen, STYLE_DIM,
                  "\nThe recording is %s. For more: precip report, precip annotate, precip export -o profile.html\n",
                  path);
    return NULL;
}

static struct precip_error *run(void *given, char **operands, int *status)
{
    struct settings *settings = given;
    struct stat existing;
    if (!strcmp(settings->output, "-") || (!stat(settings->output, &existing) && !S_ISREG(existing.st_mode)))
        return precip_error_new(EINVAL, "run reads its recording back, so -o must name a file; record can stream");
    settings->record.stacks = true;
    PRECIP_TRY(
        record_command(&settings->record, operands, &(struct record_output){.path = settings->output}, false, status));
    return summarize(settings);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"output", 'o', OPTION_PATH, SETTING(output), "FILE", .help = "keep the recording here instead of perf.data"},
    {0},
};

const struct command command_run = {
    .name = "run",
    .summary = "profile a command and print its hot functions, lines and instructions",
    .operands = "[--] COMMAND [ARG...]",
    .description =
        "Records the command with stacks, then prints the answer to stderr: the hot functions, their hottest "
        "lines, instructions and struct fields, and how far to trust them. The recording stays for report, "
        "annotate and export. The exit status is the command's.",
    .examples = "precip run -- ./server --port 8080  # Ctrl-C ends the command and prints the answer\n"
                "precip run -p 1234 -- sleep 5  # five seconds of a running process",
    .groups = (const struct option_group[]){{options, 0},
                                            {event_options, SETTING(record.events)},
                                            {sampling_options, SETTING(record)},
                                            {target_options, SETTING(record.target)},
                                            {pmu_options, SETTING(record.events.pmus)},
                                            {input_code_options, SETTING(input)},
                                            {0}},
    .operands_end_options = true,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.output = "perf.data"},
    .run = run,
};
