#include "cli/command.h"
#include "cli/event_options.h"
#include "cli/output.h"
#include "view/checkup.h"
#include "view/trial.h"

struct settings {
    bool json, skid;
    struct event_settings events;
};

static struct precip_error *measure_correction(const struct settings *settings, const struct screen *screen)
{
    precip_auto(precip_event_list) *events = NULL;
    PRECIP_TRY(event_settings_list(&settings->events, &events));
    struct record_options options = {.events = settings->events.events.len ? events : NULL,
                                     .notices = stderr_notices()};
    precip_scoped(trial_fini) struct trial trial = {0};
    PRECIP_TRY(trial_run(&options, &trial));
    if (settings->json)
        trial_print_json(screen->out, &trial);
    else
        trial_print(screen, &trial);
    return NULL;
}

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    const struct settings *settings = given;
    struct screen screen = output_screen(stdout);
    if (settings->skid)
        return measure_correction(settings, &screen);
    if (settings->events.events.len)
        return precip_error_new(EINVAL, "-e chooses the event that --skid measures; give --skid too");
    precip_scoped(checkup_fini) struct checkup checkup = checkup_run();
    if (settings->json)
        checkup_print_json(stdout, &checkup);
    else
        checkup_print(&screen, &checkup);
    return NULL;
}

static const struct cli_option options[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct settings, json), .help = "print one JSON object"},
    {"skid", 0, OPTION_FLAG, offsetof(struct settings, skid),
     .help = "profile loops whose slow instruction is known, and show raw and corrected accuracy"},
    {0},
};

const struct command command_doctor = {
    .name = "doctor",
    .summary = "show what this machine can measure, and how accurately",
    .description = "Tries each way of measuring as the current user, and says what works, what blocks the rest, and "
                   "the remedy. It changes nothing.",
    .examples = "precip doctor  # what works here\n"
                "precip doctor --skid  # how often the right instruction is blamed; takes five seconds",
    .groups = (const struct option_group[]){{options, 0}, {event_options, offsetof(struct settings, events)}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
