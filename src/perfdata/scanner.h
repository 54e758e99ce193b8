/* The kernel-type records of all the files of a recording, as bytes: native, aligned and in time order. */
#pragma once

#include "perfdata/container.h"
#include "perfdata/order.h"
#include "perfdata/reader.h"

struct scanner;

/** The arguments outlive it. It adds to `stats` as it goes. */
struct scanner *scanner_new(const struct input *input, const struct container *container, struct reader_stats *stats);
void scanner_free(struct scanner *scanner);

/** Valid until the next call; NULL at the end. */
const struct perf_event_header *scanner_next(struct scanner *scanner);

/**
 * The user frames that the kernel deferred under this cookie, unless a record after theirs has been yielded. It reads
 * ahead to find them. No bytes if they never come.
 */
struct precip_bytes scanner_deferred_frames(struct scanner *scanner, int32_t tid, uint64_t cookie);

struct order *scanner_order(const struct scanner *scanner);
