/* `script`: every corrected sample in time order, as perf's text or as JSON. */
#pragma once

#include "profile/filter.h"
#include "view/script_fields.h"
#include "view/text.h"

/** The records other than samples that text shows. */
struct script_records {
    bool mmaps, tasks, switches, losses;
};

struct script_options {
    const field_set *fields; /* by event */
    struct hit_filter filter;
    struct script_records records;
    bool relative_time, delta_time; /* since the first sample, or the one before */
    bool inlines, nanoseconds, full_paths;
    uint64_t max_stack; /* 0 for no limit */
};

static inline bool script_shows_records(const struct script_options *options)
{
    return options->records.mmaps || options->records.tasks || options->records.switches || options->records.losses;
}

/** Whether the samples of an event are printed with their stacks. */
static inline bool script_shows_stacks(const struct profile *profile, const struct script_options *options,
                                       uint32_t event)
{
    return profile->options.stacks && profile->events.items[event].has_stacks &&
           field_set_has(options->fields[event], FIELD_IP);
}

/** How many of its callers a sample shows. */
static inline size_t script_depth(const struct script_options *options, const struct replayed *sample)
{
    return options->max_stack ? MIN(sample->depth, options->max_stack - 1) : sample->depth;
}

/** Appends a field that tells of data, registers or branches, in perf's format. */
void script_detail(text_buffer *text, struct profile *profile, const struct replayed *replayed,
                   enum script_field field);

bool script_shows_record(const struct script_records *wanted, const struct record *record);
/** Appends a record that is shown, in perf's format. */
void script_record(text_buffer *text, const struct record *record);

PRECIP_MUST_USE struct precip_error *script_print(FILE *out, struct profile *profile,
                                                  const struct script_options *options);
PRECIP_MUST_USE struct precip_error *script_print_json(FILE *out, struct profile *profile,
                                                       const struct script_options *options);
