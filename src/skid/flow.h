/* The control flow of one binary, read a function at a time. Code that nobody asks about costs nothing. */
#pragma once

#include "base/parallel.h"
#include "skid/sweep.h"

/** NULL if the binary's architecture is unknown. What it reads lives as long as `sweeper`. */
struct flow *flow_new(struct binary *binary, struct sweeper *sweeper);
void flow_free(struct flow *flow);

/** Routines to be read together, on several cores if they are many. */
struct flow_orders {
    struct sweeper *sweepers; /* PRECIP_MAX_WORKERS of them */
    PRECIP_VEC(struct flow_order {
        struct routine_code code;
        uint32_t entry; /* among its flow's routines */
    }) list;
    size_t bytes;
};

/** Asks for the routine that holds `addr`. Nothing else may be asked of the flow until the orders are filled. */
void flow_order(struct flow *flow, uint64_t addr, struct flow_orders *orders);
void flow_fill_orders(struct flow_orders *orders);

/** The instruction that starts at `addr`, or that ends there. NULL if there is none. */
struct step *flow_step_at(struct flow *flow, uint64_t addr);
struct step *flow_step_ending_at(struct flow *flow, uint64_t addr);

/** As flow_step_at, but only in routines that have been read. */
struct step *flow_known_step_at(struct flow *flow, uint64_t addr);

/** As flow_step_at, but only in the routine or in one that it jumps to, such as its cold part. */
struct step *flow_label_at(struct routine *routine, uint64_t addr);

/** Links the jumps between the routine and its cold parts, and those through tables, to their targets. */
void flow_open(struct routine *routine);

/** Opens every function if the binary is small enough for that to take a few milliseconds. */
bool flow_open_all(struct flow *flow);

/** The calls and tail calls to `addr` from the routines that have been opened, newest first. */
const struct link *flow_transfers_to(const struct flow *flow, uint64_t addr);
