#pragma once

#include <stdint.h>
#include <time.h>

#define PRECIP_NS_PER_US UINT64_C(1000)
#define PRECIP_NS_PER_MS UINT64_C(1000000)
#define PRECIP_NS_PER_S UINT64_C(1000000000)

/** 0 if the clock cannot be read. */
static inline uint64_t precip_clock_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) ? 0 : now.tv_sec * PRECIP_NS_PER_S + now.tv_nsec;
}

static inline uint64_t precip_now_ns(void)
{
    return precip_clock_ns(CLOCK_MONOTONIC);
}
