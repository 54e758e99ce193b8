/*
 * Rules out the candidates that a sample's registers contradict, testing as few clues as it can. Each path to the
 * sampled instruction has a bit. The paths through one candidate are its trail: adjacent bits, known by the first.
 */
#pragma once

#include "skid/rewind.h"

/** The trail of what has no clues, or finds no room. */
enum { CLUELESS = 0 };

struct candidate {
    struct step *step;
    uint8_t trail; /* candidates with the same clues share one */
    bool unproven; /* it counts only if a register points from it to the sampled instruction */
};

typedef PRECIP_VEC(struct candidate) candidate_list;

struct sieve {
    uint64_t paths;  /* all that are possible */
    uint64_t trails; /* the first bit of each */
    size_t count;
    struct sieve_test {
        uint64_t paths; /* that need the clue to hold */
        struct clue clue;
    } tests[];
};

static inline bool sieve_is_of_use(uint64_t known_regs, size_t candidates, bool open)
{
    return known_regs && candidates + open > 1;
}

/**
 * Sets each candidate's trail. `open` says that there may be others. NULL if registers can tell nothing, and then
 * every trail is CLUELESS. `rewinder` knows the sampled instruction and registers.
 */
const struct sieve *sieve_make(struct rewinder *rewinder, candidate_list *candidates, bool open,
                               struct precip_arena *arena);

/** A bit for each trail that fits. */
uint64_t sieve_apply(const struct sieve *sieve, const struct witness *witness);
