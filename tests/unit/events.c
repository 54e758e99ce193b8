#include "events.h"

#include <poll.h>

#include "base/clock.h"
#include "base/vec.h"

static PRECIP_VEC(struct precip_event *) open_events;

struct precip_event *open_on(struct perf_event_attr attr, pid_t pid, int cpu, struct precip_event *leader)
{
    struct precip_open_options options = {.size = sizeof(options), .leader = leader};
    struct precip_event *event;
    assert_ok(precip_event_open(&attr, pid, cpu, &options, &event));
    precip_vec_push(&open_events, event);
    return event;
}

struct precip_event *open_here(struct perf_event_attr attr, struct precip_event *leader)
{
    return open_on(attr, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, leader);
}

void close_early(struct precip_event *event)
{
    precip_vec_each (open, &open_events)
        if (*open == event)
            precip_event_close(precip_move(open));
}

int close_events(__attribute__((unused)) void **state)
{
    precip_vec_each (event, &open_events)
        precip_event_close(*event);
    precip_vec_fini(&open_events);
    return 0;
}

int open_result(struct perf_event_attr attr, pid_t pid, int cpu, struct precip_event *leader)
{
    struct precip_open_options options = {.size = sizeof(options), .leader = leader};
    struct precip_event *event;
    precip_auto(precip_error) *error = precip_event_open(&attr, pid, cpu, &options, &event);
    precip_event_close(event);
    return precip_error_code(error);
}

struct precip_count count_of(struct precip_event *event)
{
    struct precip_count count;
    assert_ok(precip_event_read(event, &count));
    return count;
}

struct precip_ring *map_pages(struct precip_event *event, size_t pages)
{
    struct precip_map_options options = {.size = sizeof(options), .pages = pages};
    struct precip_ring *ring;
    assert_ok(precip_event_map(event, &options, &ring));
    return ring;
}

const uint64_t *next_body(struct precip_ring *ring, uint32_t type)
{
    for (const struct perf_event_header *record; (record = precip_ring_next(ring));)
        if (record->type == type)
            return (const uint64_t *)(record + 1);
    return NULL;
}

size_t count_records(struct precip_ring *ring, uint32_t type)
{
    size_t count = 0;
    while (next_body(ring, type))
        count++;
    return count;
}

int poll_now(struct precip_event *event)
{
    struct pollfd polled = {precip_event_fd(event), POLLIN, 0};
    assert_true(poll(&polled, 1, 0) >= 0);
    return polled.revents;
}

void burn_ms(unsigned ms)
{
    uint64_t end_ns = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * PRECIP_NS_PER_MS;
    while (precip_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        continue;
}

struct precip_error *accept_event(__attribute__((unused)) struct precip_counter *counter)
{
    return NULL;
}
