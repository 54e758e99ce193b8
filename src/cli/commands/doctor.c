#include "cli/command.h"
#include "cli/output.h"
#include "view/checkup.h"

struct settings {
    bool json;
};

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    const struct settings *settings = given;
    struct screen screen = output_screen(stdout);
    precip_scoped(checkup_fini) struct checkup checkup = checkup_run();
    if (settings->json)
        checkup_print_json(stdout, &checkup);
    else
        checkup_print(&screen, &checkup);
    return NULL;
}

static const struct cli_option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct settings, json), .help = "print one JSON object"},
    {0},
};

const struct command command_doctor = {
    .name = "doctor",
    .summary = "show what this machine can measure, and how accurately",
    .description = "Tries each way of measuring as the current user, and says what works, what blocks the rest, and "
                   "the remedy. It changes nothing.",
    .examples = "precip doctor  # what works here",
    .groups = (const struct option_group[]){{options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
