/* The addresses that were sampled lately, each with its tally. One cache line of this table answers most samples. */
#pragma once

#include "profile/source.h"

enum { MOST_SETS = 1 << 16, SPOT_WAYS = 2 };

/*
 * An address as one thread saw it while its mappings stood still. A set of them fills one cache line. Where correction
 * tells samples apart the spot has a question instead of a tally, and each answer has a spot of its own.
 */
struct spot {
    struct spot_key {
        uint64_t ip;
        uint64_t task; /* its mark and its generation; never 0 */
        uint32_t kind; /* as in a gist */
    } __attribute__((packed)) key;
    place_id raw;
    union {
        uint32_t tally;
        question_id question;
    };
    uint16_t uncounted;   /* samples of the event's usual period that the tally still lacks */
    uint8_t differs_from; /* samples with less evidence than this all belong to the tally */
    bool asks;
};

/* These go round each pass. Unless the source is in portions, its tallies are complete only once it is finished. */
void spots_start(struct profile_source *source);
void spots_finish(struct profile_source *source);

/** Makes one that has just been put the spot of the tally with that id, in place of any other. */
void spot_attach(struct profile_source *source, struct spot *spot, uint32_t id);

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

/** The key of an answer given at the spot of `key`. Only answers have marks so high. */
static inline struct spot_key spot_key_of_answer(const struct spot_key *key, question_id question, uint64_t answer)
{
    const uint64_t is_answer = UINT32_C(1) << 31, scatter = 0x9e3779b97f4a7c15;
    return (struct spot_key){(answer + question) * scatter + question, key->task | is_answer, question};
}

static inline struct spot *spot_find(struct spot_table spots, const struct spot_key *key)
{
    struct spot *set = spot_set_of(spots, key, key->ip), *spot = set + !spot_has_key(set, key);
    return spot_has_key(spot, key) ? spot : NULL;
}

/** The spot with this key, with nothing waiting in it. A new one takes the place of the older of its set. */
struct spot *spot_put(struct profile_source *source, const struct spot_key *key, place_id raw);

void spot_count_in_tally(struct profile_source *source, struct spot *spot, uint32_t event, uint64_t period);

/** Counts a sample of a source that is not in portions. */
static inline void spot_count(struct profile_source *source, struct spot *spot, uint32_t event, uint64_t period)
{
    if (period && period == source->events.items[event].usual_period && spot->uncounted < UINT16_MAX)
        spot->uncounted++;
    else
        spot_count_in_tally(source, spot, event, period);
}
