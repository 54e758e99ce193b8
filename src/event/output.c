/*
 * Where an in-process event's records go, and the descriptor that tells of them. That is one end of a socket pair: a
 * byte in it is POLLIN, and shutting the other end is POLLHUP.
 */
#include <sys/socket.h>

#include "event/engine.h"

static void connect_to(struct precip_engine_event *event, struct precip_engine_event *owner)
{
    if (event->output)
        LIST_REMOVE(event, of_output);
    event->output = owner;
    if (owner)
        LIST_INSERT_HEAD(&owner->authors, event, of_output);
}

static void signal_data(const struct precip_engine_event *event)
{
    if (event->wakeup[1] >= 0)
        send(event->wakeup[1], "", 1, MSG_NOSIGNAL);
}

void precip_output_wake(struct precip_engine_event *owner)
{
    if (__atomic_exchange_n(&owner->woken, true, __ATOMIC_ACQ_REL))
        return;
    for (struct precip_engine_event *author = LIST_FIRST(&owner->authors); author;
         author = LIST_NEXT(author, of_output))
        signal_data(author);
}

static void rearm(struct precip_event *handle)
{
    struct precip_engine_event *owner = (struct precip_engine_event *)handle;
    if (!__atomic_load_n(&owner->woken, __ATOMIC_ACQUIRE))
        return;
    PRECIP_LOCKED();
    char bytes[8];
    for (struct precip_engine_event *author = LIST_FIRST(&owner->authors); author;
         author = LIST_NEXT(author, of_output))
        if (author->wakeup[0] >= 0)
            recv(author->wakeup[0], bytes, sizeof(bytes), 0);
    __atomic_store_n(&owner->woken, false, __ATOMIC_RELEASE);
}

int precip_output_map(struct precip_event *handle, const struct precip_map_options *options, struct precip_ring *ring)
{
    struct precip_engine_event *event = (struct precip_engine_event *)handle;
    const struct perf_event_attr *attr = &handle->as.attr;
    PRECIP_LOCKED();
    if (options->aux_pages)
        return EOPNOTSUPP;
    if (event->output)
        return EINVAL;
    if (!precip_ring_writer_init(&event->writer, ring, attr->watermark ? attr->wakeup_watermark : 0))
        return ENOMEM;
    ring->rearm = rearm;
    connect_to(event, event);
    return 0;
}

int precip_output_redirect(struct precip_engine_event *event, struct precip_engine_event *target)
{
    const struct precip_event *from = &event->handle, *to = &target->handle;
    bool same_place =
        from->cpu == to->cpu && (from->cpu != PRECIP_ANY_CPU || event->original->context == target->original->context);
    if (event == target || event->output == event || !target->output || !same_place ||
        !precip_same_clock(&from->as.attr, &to->as.attr) || from->as.attr.write_backward != to->as.attr.write_backward)
        return EINVAL;
    connect_to(event, target->output);
    return 0;
}

void precip_output_check_hangup(struct precip_engine_event *event)
{
    if (event->wakeup[1] >= 0 && event->original->state == PRECIP_STATE_EXIT && LIST_EMPTY(&event->copies))
        shutdown(event->wakeup[1], SHUT_RDWR);
}

int precip_output_fd(struct precip_event *handle)
{
    struct precip_engine_event *event = (struct precip_engine_event *)handle;
    int ends[2];
    PRECIP_LOCKED();
    if (event->wakeup[0] >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends))
        return event->wakeup[0];
    memcpy(event->wakeup, ends, sizeof(ends));
    if (event->output && __atomic_load_n(&event->output->woken, __ATOMIC_ACQUIRE))
        signal_data(event);
    precip_output_check_hangup(event);
    return event->wakeup[0];
}

void precip_output_close(struct precip_engine_event *event)
{
    connect_to(event, NULL);
    while (!LIST_EMPTY(&event->authors))
        connect_to(LIST_FIRST(&event->authors), NULL);
    precip_cleanup_fd(&event->wakeup[0]);
    precip_cleanup_fd(&event->wakeup[1]);
}
