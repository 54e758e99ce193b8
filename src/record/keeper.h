/* Decides which binaries go into the user's cache, and when, so that copying them never holds up a recording. */
#pragma once

#include "base/vec.h"
#include "binary/space.h"

struct keeper {
    PRECIP_VEC(struct binary *) wanted; /* by binary index */
    uint64_t started_ns;
};

void keeper_init(struct keeper *keeper);
void keeper_fini(struct keeper *keeper);

void keeper_want(struct keeper *keeper, struct binary *binary);

/** For every executable mapping of a measured command. */
void keeper_note_mapping(struct keeper *keeper, const struct mapping *mapping);

/** Wants the code that these addresses lie in, a call chain's markers and all. */
void keeper_note_addresses(struct keeper *keeper, struct space *kernel, struct space *user, const uint64_t *addrs,
                           size_t count);

/** Keeps what was left for the end. */
void keeper_finish(struct keeper *keeper);
