/* Reading a hardware counter through its control page, without a system call. */
#pragma once

#include "precip/event.h"

struct precip_processor {
    uint64_t (*read_counter)(uint32_t index);
    uint64_t (*read_clock)(void);
};

/** Sets the value and both times. False if the page does not allow it just now. */
bool precip_user_page_read(const volatile struct perf_event_mmap_page *page, const struct precip_processor *processor,
                           struct precip_count *count);
