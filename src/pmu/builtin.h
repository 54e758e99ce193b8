/* The PMUs that libprecip brings along, for where perf_event_open is denied. */
#pragma once

#include "precip/pmu.h"

/** A stop costs the program tens of microseconds. A prime keeps the ticks out of step with the program's timers. */
enum { PRECIP_TRACER_DEFAULT_HZ = 499, PRECIP_TRACER_MAX_HZ = 10000 };

/** "tracer" samples CPU time through ptrace, and serves the attrs of cpu-clock, task-clock and dummy. */
extern const struct precip_pmu_driver precip_tracer_driver;

/** "proc" counts from procfs. It serves the attrs of the kernel's clocks, faults and context switches too. */
extern const struct precip_pmu_driver precip_proc_driver;

/** Its own events, numbered past the kernel's software events. */
enum precip_proc_event {
    PRECIP_PROC_READ_BYTES = 0x80,
    PRECIP_PROC_WRITE_BYTES,
    PRECIP_PROC_DISK_READ_BYTES,
    PRECIP_PROC_DISK_WRITE_BYTES,
    PRECIP_PROC_PEAK_MEMORY,
    PRECIP_PROC_USER_TIME,
    PRECIP_PROC_SYSTEM_TIME,
    PRECIP_PROC_DURATION,
};

/** Whether `pmu`, which may be NULL, is this driver's. */
bool precip_builtin_is(const struct precip_pmu *pmu, const struct precip_pmu_driver *driver);

/** The PMU of one of these drivers, which is registered on first use. NULL when memory is short. */
struct precip_pmu *precip_builtin_pmu(const struct precip_pmu_driver *driver);
