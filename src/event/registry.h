/* The PMUs that run in this process. The engine's lock guards them. */
#pragma once

#include "event/handle.h"

struct precip_pmu {
    struct precip_pmu_driver driver; /* a copy, with every operation but the optional ones filled in */
    uint32_t type;
    size_t events;
    uint64_t failed_in_pass; /* for the scheduler */
    struct precip_pmu *next;
};

/** In the order of registration. */
struct precip_pmu *precip_pmu_first(void);

static inline bool precip_pmu_can(const struct precip_pmu *pmu, enum precip_pmu_capability capability)
{
    return pmu->driver.capabilities & capability;
}
