/*
 * Puts records from several ring buffers in time order. Each buffer is sorted already, so their runs are merged.
 *
 * A round is one pass over all buffers. A record may be older than others of its own round and of the one before, but
 * no older than that, so the end of a round releases what is no newer than the newest record of the rounds before it.
 * Records of equal time keep their order, and a straggler comes out as early as it still can.
 */
#pragma once

#include "base/scope.h"
#include "base/vec.h"
#include "perfdata/record.h"

struct order;

struct order *order_new(void);
void order_free(struct order *order);
PRECIP_DEFINE_AUTO(order)

enum { ORDER_BLOCK_SIZE = 256 << 10 };

/** ORDER_BLOCK_SIZE aligned bytes to read records into. They are reused once they are put back and popped. */
void *order_get_block(struct order *order);
void order_put_block(struct order *order, void *block);

/** Queues a record that lies in `block`. recording_time_of gives the time. */
void order_push_in_block(struct order *order, void *block, uint64_t time_ns, const struct perf_event_header *bytes);

/** Queues a record that stays valid until it has been popped. */
void order_push(struct order *order, uint64_t time_ns, const struct perf_event_header *bytes);

/** Queues `size` bytes of the queue's own, aligned to 8, which the caller fills with a record. */
void *order_push_space(struct order *order, uint64_t time_ns, size_t size);

void order_end_round(struct order *order);

/** Releases all that is queued and no newer than this; UINT64_MAX at the end. */
void order_release(struct order *order, uint64_t time_ns);

/** The oldest released record, valid until the next pop; NULL when there is none. */
const struct perf_event_header *order_pop(struct order *order);

/** The oldest record, released or not. */
const struct perf_event_header *order_pop_early(struct order *order);

typedef PRECIP_VEC(void *) block_list;

/** From now on finished blocks go on this list, and their records stay valid until they are given back. */
void order_retire_blocks_to(struct order *order, block_list *retired);
void order_reuse_blocks(struct order *order, block_list *retired);

/** The size of the blocks in use. */
size_t order_held_bytes(const struct order *order);
