/* Reads all that a perf.data says of itself: its header, events and features, and the records that stand for them. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/recording.h"
#include "perfdata/spe.h"

struct container {
    struct recording *recording;
    bool swapped, unfinished;
    uint64_t unknown_features;
    const char *damage;        /* what is wrong with the header or the features, or NULL */
    const char *skipped_trace; /* the name of a hardware trace that is not decoded, or NULL */
    struct spe_trace spe;
};

/** Also narrows the first file's `data` to its records. */
PRECIP_MUST_USE struct precip_error *container_read(struct container *container, struct input *input);
void container_fini(struct container *container);

/** Takes in the records that describe the recording. In a pipe they are all that there is of a header. */
PRECIP_MUST_USE struct precip_error *container_read_records(struct container *container, const struct input *input,
                                                            bool is_pipe);

/** Keeps a section for container_read to take in, once the events are known. */
void container_keep_feature(struct container *container, uint64_t id, struct precip_bytes section);

/** Adds an event, unless that would be one too many. */
PRECIP_MUST_USE struct precip_error *container_add_event(struct container *container,
                                                         const struct perf_event_attr *attr, struct precip_cursor ids);
