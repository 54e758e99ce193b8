/* The options that name events. */
#pragma once

#include "cli/command.h"
#include "precip/event.h"

struct event_settings {
    word_list events, filters, pmus;
};

/** -e and --filter; they fill a struct event_settings, and pmu_options fill its `pmus`. */
extern const struct cli_option event_options[];

PRECIP_DEFINE_AUTO(precip_event_list)

/** Loads the PMUs, and parses the events. The caller frees the list, after an error too. */
PRECIP_MUST_USE struct precip_error *event_settings_list(const struct event_settings *settings,
                                                         struct precip_event_list **list);
