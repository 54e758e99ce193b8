/* The addresses that were sampled lately, each with its tally. One cache line of this table answers most samples. */
#pragma once

#include "profile/source.h"

enum { MOST_SETS = 1 << 15, SPOT_WAYS = 2 };

/* An address as one thread saw it while its mappings stood still. A set of them fills one cache line. */
struct spot {
    struct spot_key {
        uint64_t ip;
        uint64_t task; /* its mark and its generation; never 0 */
        uint32_t kind; /* as in a gist */
    } __attribute__((packed)) key;
    place_id raw;
    uint32_t tally;
    uint16_t uncounted;   /* samples of the event's usual period that the tally still lacks */
    uint8_t differs_from; /* samples with less evidence than this all belong to the tally */
};

/* These go round each pass. Unless the source is in portions, its tallies are complete only once it is finished. */
void spots_start(struct profile_source *source);
void spots_finish(struct profile_source *source);

/** Makes this the spot of the tally with that id, in place of any other. */
void spot_attach(struct profile_source *source, struct spot *spot, uint32_t id);
/** Gives the tally the samples that wait in the spot. */
void spot_flush(struct profile_source *source, struct spot *spot);

static inline struct spot *spot_set_of(struct spot_table spots, const struct spot_key *key, uint64_t ip)
{
    enum { SCATTER = 0x9e37 };
    uint64_t others = ip / MOST_SETS + (uint32_t)key->task + gist_event(key->kind);
    return spots.items + ((ip + others * SCATTER) & (spots.sets - 1)) * SPOT_WAYS;
}

static inline bool spot_has_key(const struct spot *spot, const struct spot_key *key)
{
    return !((spot->key.ip ^ key->ip) | (spot->key.task ^ key->task) | (spot->key.kind ^ key->kind));
}

static inline struct spot_key spot_key_of(const struct gist *gist, const struct task *task)
{
    return (struct spot_key){gist->ip, (uint64_t)task->generation << 32 | task->mark, gist->kind};
}

static inline struct spot *spot_find(struct spot_table spots, const struct spot_key *key)
{
    struct spot *set = spot_set_of(spots, key, key->ip), *spot = set + !spot_has_key(set, key);
    return spot_has_key(spot, key) ? spot : NULL;
}

void spot_count_in_tally(struct profile_source *source, struct spot *spot, uint64_t period);

/** Counts a sample of a source that is not in portions. */
static inline void spot_count(struct profile_source *source, struct spot *spot, uint64_t period)
{
    const struct source_event *event = &source->events.items[gist_event(spot->key.kind)];
    if (period && period == event->usual_period && spot->uncounted < UINT16_MAX)
        spot->uncounted++;
    else
        spot_count_in_tally(source, spot, period);
}
