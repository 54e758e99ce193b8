/*
 * Turns what the kernel gives into what may be stored: a copy of the stack becomes return addresses, mappings gain
 * build ids, and the code that ran is kept.
 */
#pragma once

#include "perfdata/recording.h"
#include "record/plan.h"

struct refiner;

/** Both arguments outlive it. */
struct refiner *refiner_new(const struct plan *plan, const struct recording *recording);
void refiner_free(struct refiner *refiner);

/** Takes records in time order. What the record points to afterwards is valid until the next call. */
void refine(struct refiner *refiner, struct record *record);

/**
 * The one call that another thread may make. It replaces a sample's copy of the stack with its call chain if that is
 * quick, ahead of the sample's turn, and never waits. The chain is valid until the next such call.
 */
bool refine_early(struct refiner *refiner, struct record *record);

/** Call it several times a second, so that what JIT compilers write can be dated. */
void refiner_tick(struct refiner *refiner);

/** Keeps what could wait for the end. No other thread may be left. */
void refiner_finish(struct refiner *refiner);
