/* The control flow of one binary, read a function at a time. Code that nobody asks about costs nothing. */
#pragma once

#include "skid/sweep.h"

/** NULL if the binary's architecture is unknown. What it reads lives as long as `sweeper`. */
struct flow *flow_new(struct binary *binary, struct sweeper *sweeper);
void flow_free(struct flow *flow);

enum { FLOW_NO_ROUTINE = UINT32_MAX };

/** The id among the flow's routines of the one that holds `addr`, which is not read yet if it is new. */
uint32_t flow_find_routine(struct flow *flow, uint64_t addr);
/** The same for where a routine's exit leads. A plain jump to the start of a function is a tail call, and gives none.
 */
uint32_t flow_other_part(const struct step *exit);
/** Reads it unless that has been done. Several threads may read different routines, as sweep_routine allows. */
struct routine *flow_read_routine(struct flow *flow, uint32_t id, struct sweeper *sweeper);

/** The instruction that starts at `addr`, or that ends there. NULL if there is none. */
struct step *flow_step_at(struct flow *flow, uint64_t addr);
struct step *flow_step_ending_at(struct flow *flow, uint64_t addr);

/** As flow_step_at, but only in routines that have been read. */
struct step *flow_known_step_at(struct flow *flow, uint64_t addr);

/** Where a direct transfer goes, if that is in its routine or starts one that has been read. Any thread may ask. */
struct step *flow_known_target(const struct step *transfer);

/** Links the jumps between the routine and its cold parts to their targets. */
void flow_open(struct routine *routine);

/** Opens every function if the binary is small enough for that to take a few milliseconds. */
bool flow_open_all(struct flow *flow);

/** The calls and tail calls to `addr` from the routines that have been linked, newest first. */
const struct link *flow_transfers_to(const struct flow *flow, uint64_t addr);
