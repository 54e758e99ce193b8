/* The options that say what to measure. */
#pragma once

#include "cli/command.h"
#include "record/targets.h"

/** -p, -t, -a, -C, -G and -i; they fill a struct target_options. */
extern const struct cli_option target_options[];
