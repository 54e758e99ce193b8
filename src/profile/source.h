/*
 * One recording inside a profile. A first pass tallies its samples by what correction can tell apart. Once correction
 * is solved the tallies give the hits, and a replay gives each sample the same share of its tally's verdict.
 */
#pragma once

#include "profile/callers.h"
#include "profile/range.h"
#include "profile/tally.h"
#include "profile/tasks.h"

struct source_event {
    uint32_t merged; /* its position among the profile's events */
    enum skid_treatment treatment;
    uint64_t usual_period; /* that of its first sample */
    uint64_t timed_at;     /* the count of all samples when its last time was noted */
    uint64_t lost_from_ring, lost_by_count;
};

struct profile_source {
    struct profile *profile;
    char *path;
    struct reader *reader; /* NULL for a live source */
    const struct recording *recording;
    PRECIP_VEC(struct source_event) events;
    struct sample_range range;
    struct skid *skid;
    struct flag_watch watch;
    PRECIP_VEC(struct skid_site *) sites; /* by place */
    struct tallies tallies;
    bool in_portions;

    /* The state of one pass over the records. */
    struct tasks *tasks;
    uint64_t samples, bytes_shown;
    struct space *nowhere; /* for guests and hypervisors */
    struct spot_table {
        struct spot *items; /* recent addresses, with their tallies */
        size_t sets;        /* a power of two */
    } spots;
    struct precip_arena spot_memory;
    struct sample_callers callers; /* of the latest sample */
};

/** Takes the reader, which may be NULL, and adds the source and its events to the profile. */
PRECIP_MUST_USE struct precip_error *source_add(struct profile *profile, const char *path, struct reader *reader,
                                                const struct recording *recording);
void source_free(struct profile_source *source);

void source_start_pass(struct profile_source *source);

/** The reader's next record, with a word to the progress callback now and then. */
const struct record *source_next(struct profile_source *source);

/** The address space that a sample's ip lies in, by its record's `misc`. */
struct space *source_space_of(const struct profile_source *source, uint16_t misc, const struct task *task);

/** A hit of this portion, without weight and with its stack as it was recorded. */
struct hit source_hit_of(const struct profile_source *source, const struct portion_key *portion, place_id blamed,
                         enum skid_how how, float confidence);

/** The same once correction is solved, by the portion's verdict. */
struct hit source_correct(struct profile_source *source, const struct portion_key *portion,
                          struct skid_verdict *verdict);
