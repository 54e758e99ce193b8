/* Stands in for a processor's PMU of -DCOUNTERS counters. Generic event N counts N + 1 a nanosecond of CPU time. */
#include <errno.h>
#include <time.h>

#include "precip/pmu.h"

#ifndef COUNTERS
#define COUNTERS 2
#endif

static int claimed;

static uint64_t cpu_ns(const struct precip_counter *counter)
{
    clockid_t clock;
    struct timespec now;
    if (clock_getcpuclockid(precip_counter_pid(counter), &clock) || clock_gettime(clock, &now))
        return *(uint64_t *)precip_counter_data(counter);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static struct precip_error *event_init(struct precip_counter *counter)
{
    uint32_t type = precip_counter_attr(counter)->type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ? NULL : precip_error_new(ENOENT, "not generic");
}

static void read_counter(struct precip_counter *counter)
{
    uint64_t *last = precip_counter_data(counter), now = cpu_ns(counter);
    uint64_t rate = (precip_counter_attr(counter)->config & 0xff) + 1;
    precip_counter_add(counter, (now - *last) * rate);
    *last = now;
}

static bool add(struct precip_counter *counter, unsigned flags)
{
    (void)flags;
    if (claimed == COUNTERS)
        return false;
    claimed++;
    *(uint64_t *)precip_counter_data(counter) = cpu_ns(counter);
    return true;
}

static void del(struct precip_counter *counter)
{
    read_counter(counter);
    claimed--;
}

const struct precip_pmu_driver precip_pmu_plugin = {
    .size = sizeof(precip_pmu_plugin),
    .name = "core",
    .capabilities = PRECIP_PMU_EXCLUDES | PRECIP_PMU_OTHER_TYPES,
    .counter_size = sizeof(uint64_t),
    .event_init = event_init,
    .add = add,
    .del = del,
    .read = read_counter,
};
