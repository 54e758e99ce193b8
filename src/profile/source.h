/* One recording inside a profile: turns its samples into tallies, and a tally into a corrected hit. */
#pragma once

#include "profile/callers.h"
#include "profile/range.h"
#include "profile/tasks.h"

/** Samples that correction cannot tell apart. */
struct tally_key {
    observation_id observation;
    thread_id thread;
    place_id raw;
    stack_id callers;
    int32_t cpu;
    uint16_t event; /* of the recording */
    uint8_t lot;
    bool exact; /* it has EXACT_IP */
};

struct tally {
    struct tally_key key;
    uint64_t samples, period;
};

struct source_event {
    uint32_t merged; /* its position among the profile's events */
    enum skid_treatment treatment;
    uint64_t lost_from_ring, lost_by_count;
};

struct profile_source {
    struct profile *profile;
    char *path;
    struct reader *reader;
    const struct recording *recording;
    PRECIP_VEC(struct source_event) events;
    struct sample_range range;
    struct skid *skid;
    PRECIP_VEC(struct skid_site *) sites; /* by place */
    PRECIP_MAP(struct tally) tallies;
    uint64_t decay_seed;

    /* The state of one pass over the records. */
    struct tasks *tasks;
    uint64_t records;
    struct space *nowhere;            /* for guests and hypervisors */
    PRECIP_VEC(uint64_t) observed;    /* samples, by observation */
    struct sample_callers callers;    /* of the latest sample */
    struct space *space, *user_space; /* likewise */
};

/** Takes the reader, which may be NULL, and adds the source and its events to the profile. */
PRECIP_MUST_USE struct precip_error *source_add(struct profile *profile, const char *path, struct reader *reader,
                                                const struct recording *recording);
void source_free(struct profile_source *source);

void source_start_pass(struct profile_source *source);

/** The reader's next record, with a word to the progress callback now and then. */
const struct record *source_next(struct profile_source *source);

/** False if the user left this sample out. */
bool source_classify(struct profile_source *source, const struct record *record, struct tally_key *key);

/** Valid once the skid is solved. The hit has no weight yet. */
struct hit source_correct(struct profile_source *source, const struct tally_key *key, struct skid_verdict *verdict);
