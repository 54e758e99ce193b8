/* The reading end of a ring. */
#include "event/ring.h"

#include <sys/mman.h>

/* Head and tail share a cache line, so publishing the tail after every record would slow the writer. */
enum { RELEASES_PER_LAP = 16 };

int precip_ring_new(struct precip_event *owner, const struct precip_map_options *options, struct precip_ring **made)
{
    size_t page_size = getpagesize();
    struct precip_ring *ring = malloc(sizeof(*ring));
    if (!ring)
        return ENOMEM;
    *ring = (struct precip_ring){
        .mapped = (options->pages + 1) * page_size,
        .size = options->pages * page_size,
        .aux_size = options->aux_pages * page_size,
        .backward = owner->as.attr.write_backward,
        .overwrite = options->overwrite,
        .owner = owner,
        .joined = malloc(MIN(options->pages * page_size + 1, UINT16_MAX)),
    };
    int code = ring->joined ? owner->ops->map(owner, options, ring) : ENOMEM;
    if (code) {
        precip_ring_free(ring);
        return code;
    }
    *made = ring;
    return 0;
}

void precip_ring_free(struct precip_ring *ring)
{
    if (!ring)
        return;
    if (ring->aux)
        munmap(ring->aux, ring->aux_size);
    if (ring->page)
        munmap(ring->page, ring->mapped);
    free(ring->joined);
    free(ring);
}

static void release(struct precip_ring *ring, uint64_t tail)
{
    if (!ring->overwrite && tail != ring->tail)
        __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
    ring->tail = tail;
}

static void begin_pass(struct precip_ring *ring)
{
    if (ring->rearm)
        ring->rearm(ring->owner);
    ring->in_pass = true;
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    ring->at = ring->backward ? ring->head : ring->tail;
    ring->end = ring->backward ? ring->head + MIN(ring->tail - ring->head, ring->size) : ring->head;
}

static const struct perf_event_header *end_pass(struct precip_ring *ring)
{
    release(ring, ring->head);
    ring->in_pass = false;
    return NULL;
}

const struct perf_event_header *precip_ring_next(struct precip_ring *ring)
{
    if (!ring->in_pass)
        begin_pass(ring);
    else if (!ring->backward && ring->at - ring->tail >= ring->size / RELEASES_PER_LAP)
        release(ring, ring->at);
    if (ring->at == ring->end)
        return end_pass(ring);

    size_t offset = ring->at & (ring->size - 1), before_wrap = ring->size - offset;
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    size_t size = record->size;
    /* The oldest record of an overwriting ring has usually lost its end. */
    if (size < sizeof(*record) || size > ring->end - ring->at)
        return end_pass(ring);
    ring->at += size;
    if (size <= before_wrap)
        return record;
    memcpy(mempcpy(ring->joined, record, before_wrap), ring->data, size - before_wrap);
    return (const void *)ring->joined;
}

const struct perf_event_mmap_page *precip_ring_page(const struct precip_ring *ring)
{
    return ring->page;
}

bool precip_ring_aux_peek(struct precip_ring *ring, struct precip_aux_data *data)
{
    if (!ring->aux)
        return false;
    uint64_t head = __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
    size_t size = MIN(head - ring->page->aux_tail, ring->aux_size);
    size_t start = (head - size) & (ring->aux_size - 1), before_wrap = MIN(size, ring->aux_size - start);
    *data = (struct precip_aux_data){head - size, {ring->aux + start, ring->aux}, {before_wrap, size - before_wrap}};
    return size;
}

void precip_ring_aux_consume(struct precip_ring *ring, const struct precip_aux_data *data)
{
    __atomic_store_n(&ring->page->aux_tail, data->offset + data->sizes[0] + data->sizes[1], __ATOMIC_RELEASE);
}
