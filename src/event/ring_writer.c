#include "event/ring.h"

#include <sys/mman.h>

bool precip_ring_writer_init(struct precip_ring_writer *writer, struct precip_ring *ring, size_t watermark)
{
    void *memory = mmap(NULL, ring->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    ring->page = memory;
    ring->page->data_offset = ring->mapped - ring->size;
    ring->data = (uint8_t *)memory + ring->page->data_offset;
    ring->page->data_size = ring->size;
    *writer = (struct precip_ring_writer){
        .ring = ring,
        .watermark = watermark ? MIN(watermark, ring->size) : ring->size / 2,
    };
    return true;
}

static bool has_room(const struct precip_ring_writer *writer, size_t size)
{
    const struct precip_ring *ring = writer->ring;
    if (ring->overwrite)
        return size < ring->size;
    uint64_t tail = __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE);
    uint64_t used = ring->backward ? tail - writer->head : writer->head - tail;
    return used + size < ring->size;
}

static uint64_t copy_in(struct precip_ring *ring, uint64_t at, const struct perf_event_header *record)
{
    size_t offset = at & (ring->size - 1), before_wrap = MIN(record->size, ring->size - offset);
    memcpy(ring->data + offset, record, before_wrap);
    if (before_wrap < record->size)
        memcpy(ring->data, (const uint8_t *)record + before_wrap, record->size - before_wrap);
    return at + record->size;
}

bool precip_ring_write(struct precip_ring_writer *writer, const struct perf_event_header *lost_notice,
                       const struct perf_event_header *record)
{
    struct precip_ring *ring = writer->ring;
    size_t size = record->size + (lost_notice ? lost_notice->size : 0);
    if (writer->paused || !has_room(writer, size)) {
        writer->lost++;
        return false;
    }
    uint64_t at = ring->backward ? writer->head - size : writer->head;
    writer->head = ring->backward ? at : at + size;
    if (lost_notice) {
        at = copy_in(ring, at, lost_notice);
        writer->lost = 0;
    }
    copy_in(ring, at, record);
    __atomic_store_n(&ring->page->data_head, writer->head, __ATOMIC_RELEASE);
    writer->unwoken += size;
    return true;
}

bool precip_ring_take_wakeup(struct precip_ring_writer *writer)
{
    if (writer->unwoken <= writer->watermark)
        return false;
    writer->unwoken %= writer->watermark;
    return true;
}
