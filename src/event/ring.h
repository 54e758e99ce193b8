/*
 * A ring buffer in the kernel's layout: a control page, then a power of two of bytes. Head and tail count bytes and
 * never wrap. The writer publishes the head after the records; the reader publishes the tail when it is done with them.
 *
 *     forward:   tail ──records, oldest first──► head        backward:   head ──records, newest first──► tail
 */
#pragma once

#include "event/handle.h"

struct precip_ring {
    struct perf_event_mmap_page *page; /* the start of a mapping of `mapped` bytes */
    size_t mapped;
    uint8_t *data, *aux;
    size_t size, aux_size;
    bool backward, overwrite;
    /** Clears the wake-up before a pass, where poll() does not do so itself. May be NULL. */
    void (*rearm)(struct precip_event *owner);
    struct precip_event *owner;

    bool in_pass;
    uint64_t at, end; /* what is left of the pass */
    uint64_t head;    /* when the pass began */
    uint64_t tail;    /* as last published */

    uint8_t *joined; /* room for a record that wraps */
};

/** Maps the event's ring through its driver. Returns 0 or an errno value. */
int precip_ring_new(struct precip_event *owner, const struct precip_map_options *options, struct precip_ring **made);
void precip_ring_free(struct precip_ring *ring);

/** The writing end, for in-process events. One thread at a time. */
struct precip_ring_writer {
    struct precip_ring *ring;
    uint64_t head;
    uint64_t lost;      /* records dropped since the last LOST record */
    uint64_t watermark; /* bytes between wake-ups */
    uint64_t unwoken;   /* bytes since the last one */
    bool paused;
};

/** Supplies anonymous memory for a ring whose `size` is set. A `watermark` of 0 is half of it. False if memory is
 * short. */
bool precip_ring_writer_init(struct precip_ring_writer *writer, struct precip_ring *ring, size_t watermark);

/** Writes both or neither; `lost_notice` is the LOST record that is due, or NULL. False if `record` was dropped. */
bool precip_ring_write(struct precip_ring_writer *writer, const struct perf_event_header *lost_notice,
                       const struct perf_event_header *record);

/** Whether the watermark has been passed since this was last asked. */
bool precip_ring_take_wakeup(struct precip_ring_writer *writer);
