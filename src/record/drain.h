/*
 * A thread that does little but empty the rings, so that slow work on the records (reading debug information,
 * copying a binary, a busy disk) loses none of them. What waits to be taken is bounded; past that, the rings fill and
 * the kernel counts the loss.
 */
#pragma once

#include "perfdata/writer.h"
#include "record/refine.h"
#include "record/sampler.h"

/** What one or more passes over all rings found: a round, in the sense of perfdata/order.h. */
struct batch {
    PRECIP_VEC(uint64_t) records; /* stack copies are unwound already, or trimmed to their valid bytes */
    PRECIP_VEC(uint8_t) aux_bytes;
    PRECIP_VEC(struct aux_chunk) aux; /* only their sizes are set; their bytes lie in order in `aux_bytes` */
    struct batch *next;
};

struct drain;

/** `recording` describes the sampler's records. All three outlive the drain. Free it after an
 * error too. */
PRECIP_MUST_USE struct precip_error *drain_start(const struct sampler *sampler, const struct recording *recording,
                                                 struct refiner *refiner, struct drain **drain);
void drain_free(struct drain *drain);

/** Readable when there is a batch to take. One comes several times a second, even if it is empty. */
int drain_fd(const struct drain *drain);

/** The oldest batches, as a list; NULL if there is none. Give each back. */
struct batch *drain_take(struct drain *drain);
void drain_give_back(struct drain *drain, struct batch *batch);

/** Makes a last pass and ends the thread. What it found can still be taken. */
void drain_stop(struct drain *drain);

/** Once it is stopped: whether a ring was full after its last record, so that a loss may have gone unannounced. */
bool drain_ended_full(const struct drain *drain);
