/* The options of every command that reads a recording. */
#pragma once

#include "cli/command.h"
#include "profile/table.h"

enum skid_choice { SKID_ON, SKID_OFF };

struct input_settings {
    word_list paths;
    enum skid_choice skid;
    enum option_switch demangle;
    bool force;
    unsigned verbosity;
    struct profile_options profile; /* a command sets `stacks` and `by_cpu` before it loads */
};

#define INPUT_FORCE_HELP "read a file that another user owns, which precip always does"

/** -i and -f. */
extern const struct cli_option input_file_options[];
/** -v, for a command that calls input_load(). */
extern const struct cli_option input_verbose_options[];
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

PRECIP_MUST_USE struct precip_error *input_load_files(const struct input_settings *input, const char *const *paths,
                                                      size_t count, struct profile **profile);
/** Loads input_paths(). */
PRECIP_MUST_USE struct precip_error *input_load(const struct input_settings *input, struct profile **profile);
