/* Samples that correction cannot tell apart. They are dealt their lots in turn, so a count says how many got each. */
#pragma once

#include "profile/profile.h"
#include "profile/weight.h"

/** The observation of every sample when correction is off. */
static const observation_id UNOBSERVED = UINT32_MAX;

struct tally_key {
    observation_id observation;
    thread_id thread;
    place_id raw;
    uint16_t event; /* of the recording */
    uint16_t exact; /* it has EXACT_IP */
};

/** A verdict that holds for every lot and stays within the sampled binary, as most do. It spares a replay the asking.
 */
struct plain_verdict {
    bool known;
    uint8_t how;
    place_id blamed;
    float confidence;
    int32_t to_blamed, to_prev; /* from the sampled address */
};

struct tally {
    struct tally_key key;
    uint64_t samples, period;
    uint64_t *period_by_lot; /* NULL while `period` is that of each sample */
    struct plain_verdict verdict;
    uint16_t spot_set; /* where its spot lies, if it has one */
    uint8_t first_lot;
    uint8_t replayed; /* it may wrap, since lots repeat */
};

/** The samples of one lot of a tally, told apart further. Only profiles with stacks, CPUs or limits need these. */
struct portion {
    struct portion_key {
        struct tally_key tally;
        stack_id callers;
        int32_t cpu : 24;
        uint32_t lot : 8;
    } key;
    struct weight weight;
};

struct tallies {
    PRECIP_VEC(struct tally) list;
    /* Most places have one tally, and new places have neighbouring ids, so only the others are hashed. */
    PRECIP_VEC(uint32_t) first_of_place; /* its id plus one */
    struct precip_index others;
    PRECIP_MAP(struct portion) portions;
    struct precip_arena arena;
    uint64_t seed;
};

void tallies_fini(struct tallies *tallies);

/** The id of the tally with this key, which is added if it is new. */
uint32_t tallies_intern(struct tallies *tallies, const struct tally_key *key, uint64_t raw_addr);

/** Adds samples of equal period. */
void tally_add(struct tallies *tallies, struct tally *tally, uint64_t samples, uint64_t period);

/** The lot of the tally's sample at this position. */
unsigned tally_lot_at(const struct tally *tally, uint64_t turn);

/** Of the lots from `first` up to `end`. */
struct weight tally_weight_of_lots(const struct tally *tally, unsigned first, unsigned end);

/** Scales every tally and portion. */
void tallies_scale(struct tallies *tallies, double factor);
