/* The options of every command that reads a recording. */
#pragma once

#include "cli/command.h"
#include "profile/table.h"

enum skid_choice { SKID_ON, SKID_OFF };

struct input_settings {
    word_list paths;
    enum skid_choice skid;
    bool force;
    struct profile_options profile; /* a command sets `stacks` and `by_cpu` before it loads */
};

/** -i and -f. */
extern const struct cli_option input_file_options[];
/** --time, --pid, --tid and --cpu. */
extern const struct cli_option input_range_options[];
/** --skid, and where binaries and sources are found. */
extern const struct cli_option input_code_options[];

/** --comms, --dsos and --symbols; they fill a struct hit_filter. */
extern const struct cli_option filter_options[];

/** The options as the profile takes them, with notices and progress going to the terminal. */
struct profile_options input_profile_options(const struct input_settings *input);

/** Fails if writing to `path` would replace one of the profile's recordings. */
PRECIP_MUST_USE struct precip_error *input_check_output(const struct profile *profile, const char *path);

/** The files given with -i, or perf.data. */
const char *const *input_paths(const struct input_settings *input, size_t *count);

PRECIP_MUST_USE struct precip_error *input_load(const struct input_settings *input, struct profile **profile);
