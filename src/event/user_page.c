#include "event/user_page.h"

#include "event/ring.h"

#if defined(__x86_64__)
static uint64_t read_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static uint64_t read_clock(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define READ_REGISTER(name)                                                                                            \
    ({                                                                                                                 \
        uint64_t value_;                                                                                               \
        __asm__ volatile("mrs %0, " name : "=r"(value_));                                                              \
        value_;                                                                                                        \
    })
#define COUNTER(n)                                                                                                     \
    case n:                                                                                                            \
        return READ_REGISTER("pmevcntr" #n "_el0");
#define FIVE_COUNTERS(a, b, c, d, e) COUNTER(a) COUNTER(b) COUNTER(c) COUNTER(d) COUNTER(e)

enum { CYCLE_COUNTER = 31 };

static uint64_t read_counter(uint32_t index)
{
    switch (index) {
        FIVE_COUNTERS(0, 1, 2, 3, 4)
        FIVE_COUNTERS(5, 6, 7, 8, 9)
        FIVE_COUNTERS(10, 11, 12, 13, 14)
        FIVE_COUNTERS(15, 16, 17, 18, 19)
        FIVE_COUNTERS(20, 21, 22, 23, 24)
        FIVE_COUNTERS(25, 26, 27, 28, 29)
        COUNTER(30)
    case CYCLE_COUNTER:
        return READ_REGISTER("pmccntr_el0");
    default:
        return READ_REGISTER("s3_3_c9_c4_0"); /* the instruction counter, which older assemblers cannot name */
    }
}

static uint64_t read_clock(void)
{
    return READ_REGISTER("cntvct_el0");
}
#endif

static uint64_t ns_since_update(const volatile struct perf_event_mmap_page *page, uint64_t ticks)
{
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    return page->time_offset + (uint64_t)((__uint128_t)ticks * page->time_mult >> page->time_shift);
}

bool precip_user_page_read(const volatile struct perf_event_mmap_page *page, const struct precip_processor *processor,
                           struct precip_count *count)
{
    uint32_t sequence;
    do {
        /* The kernel updates the page on this very CPU, so only the compiler has to keep the order. */
        sequence = page->lock;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        uint32_t index = page->index;
        if (!page->cap_user_rdpmc || !index)
            return false;
        unsigned unused_bits = 64 - page->pmc_width;
        uint64_t elapsed_ns = page->cap_user_time ? ns_since_update(page, processor->read_clock()) : 0;
        count->enabled_ns = page->time_enabled + elapsed_ns;
        count->running_ns = page->time_running + elapsed_ns;
        count->value =
            (uint64_t)page->offset + ((int64_t)(processor->read_counter(index - 1) << unused_bits) >> unused_bits);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    } while (page->lock != sequence);
    return true;
}

struct precip_error *precip_event_read_self(struct precip_event *event, struct precip_count *count)
{
    static const struct precip_processor this_processor = {read_counter, read_clock};
    uint64_t format = event->as.attr.read_format;
    const struct perf_event_mmap_page *page = event->ring ? event->ring->page : NULL;
    bool wants_time = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    bool page_suffices = page && event->pid == PRECIP_THIS_THREAD && !event->as.attr.inherit &&
                         !(format & PERF_FORMAT_LOST) && (page->cap_user_time || !wants_time);
    *count = (struct precip_count){.id = format & PERF_FORMAT_ID ? event->id : 0};
    if (!page_suffices || !precip_user_page_read(page, &this_processor, count))
        return precip_event_read(event, count);
    if (!(format & PERF_FORMAT_TOTAL_TIME_ENABLED))
        count->enabled_ns = 0;
    if (!(format & PERF_FORMAT_TOTAL_TIME_RUNNING))
        count->running_ns = 0;
    return NULL;
}
