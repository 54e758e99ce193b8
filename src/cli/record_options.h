/* The options of every command that samples. */
#pragma once

#include "cli/event_options.h"
#include "record/output.h"

struct record_settings {
    struct target_options target; /* filled by target_options */
    struct event_settings events; /* filled by event_options and pmu_options */
    const char *frequency, *period, *ring_pages, *call_graph, *branch_filter, *clock;
    uint64_t delay_ms;
    bool stacks, any_branch, addresses, physical_addresses, weights, sample_cpu, switch_events;
    bool user_only, kernel_only, forget_code, quiet, timestamps, inherit;
};

/** -F, -c, -m, -g and the like, which every sampling command has. */
extern const struct cli_option sampling_options[];
/** What more a sample may hold (-b, -d, -W...), and -D, -k, -N, -q. */
extern const struct cli_option recording_options[];

/** Loads the --pmu drivers and checks the rest. Free the list `options->events`, after an error too. */
PRECIP_MUST_USE struct precip_error *record_settings_resolve(const struct record_settings *settings,
                                                             struct record_options *options);

/** Records the command or targets, warns of any loss, and says what was written if `announce` is set. */
PRECIP_MUST_USE struct precip_error *record_command(const struct record_settings *settings, char *const *argv,
                                                    const struct record_output *output, bool announce, int *status);
