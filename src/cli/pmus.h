/* --pmu, for the commands that name events. */
#pragma once

#include "cli/command.h"

/** Fills a word_list. */
extern const struct cli_option pmu_options[];

/** Registers precip's own drivers and those of the files. Call it before events are parsed. */
PRECIP_MUST_USE struct precip_error *pmus_load(const word_list *files);
