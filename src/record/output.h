/* Records to a perf.data file or stream. No failure costs an earlier recording. */
#pragma once

#include "record/recorder.h"

struct record_output {
    const char *path; /* "-" for stdout */
    int zstd_level;   /* 0 for none */
};

struct record_result {
    int status; /* of the command */
    struct recorder_totals totals;
    uint64_t bytes;
    char *events;            /* their names, for a message; the caller frees */
    const char *description; /* see recorder_description */
};

/**
 * Records until the targets end. The file has mode 0600, takes its name once the command runs, and turns the file
 * that had the name into PATH.old. If writing fails, what was written stays, and the command runs on to its end.
 */
PRECIP_MUST_USE struct precip_error *record_to_output(const struct record_options *options, char *const *argv,
                                                      const struct record_output *output, struct record_result *result);
