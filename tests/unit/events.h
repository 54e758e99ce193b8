/* Short ways to use libprecip in tests. Each fails the test on an error. */
#pragma once

#include <stdbool.h>

#include "precip/pmu.h"
#include "unit.h"

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/** `leader` may be NULL. The event is closed by close_events(), unless close_early() comes first. */
struct precip_event *open_on(struct perf_event_attr attr, pid_t pid, int cpu, struct precip_event *leader);
struct precip_event *open_here(struct perf_event_attr attr, struct precip_event *leader);
void close_early(struct precip_event *event);
/** A teardown function. */
int close_events(void **state);

/** The errno value of an open, or 0. */
int open_result(struct perf_event_attr attr, pid_t pid, int cpu, struct precip_event *leader);

struct precip_count count_of(struct precip_event *event);
struct precip_ring *map_pages(struct precip_event *event, size_t pages);

/** The next record of this type, or NULL at the end of the pass. */
const uint64_t *next_body(struct precip_ring *ring, uint32_t type);
size_t count_records(struct precip_ring *ring, uint32_t type);

/** What poll() says of it just now. */
int poll_now(struct precip_event *event);

/** Keeps this thread on a CPU for that long. */
void burn_ms(unsigned ms);

/** An event_init that takes anything. */
struct precip_error *accept_event(struct precip_counter *counter);
