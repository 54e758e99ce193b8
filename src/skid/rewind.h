/* Runs instructions backwards from a sample, symbolically, to find the clues that each path must have left. */
#pragma once

#include "skid/clue.h"
#include "skid/flow.h"

enum { MAX_PATHS = 6, DECODED_STEPS = 128 };

/** The ways in which execution can have come through one instruction: for each, a bit for each of its clues. */
struct trail {
    uint64_t paths[MAX_PATHS];
    uint32_t count;
};

/** Collects the clues of all paths to one instruction. Clues that do not fit are left out. */
struct rewinder {
    struct step *sampled;
    uint64_t known; /* a bit for each register that samples hold; on arm64 the flags are not among them */
    struct clue clues[MAX_CLUES];
    size_t count;
    struct term present[REG_GENERAL];   /* the registers as a sample has them */
    uint64_t taken_sets[UINT8_MAX + 1]; /* by condition: the flag combinations that take a branch; 0 until needed */
    const struct step *decoded[DECODED_STEPS];
    struct insn insns[DECODED_STEPS];
};

/** Opens the code that leads to a step, and starts to fetch it. Only the thread that may change the flow calls this. */
void rewind_prepare(struct step *last);

/** Forgets the clues. Call it once `sampled` and `known` are set. */
void rewinder_start(struct rewinder *rewinder);

/**
 * At most `room` paths that end with `last` and then the sampled instruction, followed back for `depth` instructions.
 * None if the code alone shows them all to be impossible.
 */
struct trail rewind_trail(struct rewinder *rewinder, struct step *last, unsigned depth, size_t room);
