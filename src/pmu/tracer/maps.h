/* The code that a traced process has mapped. ptrace does not report mmap, so changes are found by looking. */
#pragma once

#include "base/vec.h"
#include "precip/pmu.h"

/** Zeroed, it knows of nothing. */
struct tracee_maps {
    PRECIP_VEC(struct precip_task_mapping) known; /* by address; owns the paths */
    uint64_t library_kib;                         /* VmLib at the last scan: it moves with most changes */
    uint64_t address_space_bytes;                 /* at the last check */
    unsigned checks;
};

/** Reads the mappings, and with `announce` tells the engine of those that are new. */
void precip_maps_scan(struct tracee_maps *maps, pid_t tid, bool announce);

/** Announces what a sample at `ip` and its callers may need, at little cost if that is nothing. */
void precip_maps_check(struct tracee_maps *maps, pid_t tid, uint64_t ip, uint64_t address_space_bytes);

/** What memory is short for is left out, and so announced again. */
void precip_maps_copy(struct tracee_maps *copy, const struct tracee_maps *maps);

void precip_maps_fini(struct tracee_maps *maps);

/** Scans and announces again if the amount of library code has changed. */
void precip_maps_refresh(struct tracee_maps *maps, pid_t tid);
