/* The packets of Arm's Statistical Profiling Extension. A run of them describes one sampled operation. */
#pragma once

#include "perfdata/record.h"

enum spe_class { SPE_OTHER, SPE_LOAD_STORE, SPE_BRANCH };

enum spe_event {
    SPE_L1_ACCESS = 1 << 2,
    SPE_L1_REFILL = 1 << 3,
    SPE_TLB_ACCESS = 1 << 4,
    SPE_TLB_WALK = 1 << 5,
    SPE_NOT_TAKEN = 1 << 6,
    SPE_MISPREDICTED = 1 << 7,
    SPE_LLC_ACCESS = 1 << 8,
    SPE_LLC_MISS = 1 << 9,
    SPE_REMOTE = 1 << 10,
    SPE_L2_ACCESS = 1 << 19,
    SPE_L2_MISS = 1 << 20,
};

/** What an operation had no packet for is 0. */
struct spe_operation {
    uint64_t pc, branch_target, data_addr, physical_addr;
    uint64_t timestamp; /* in ticks of the system counter */
    uint64_t events;    /* enum spe_event */
    uint64_t data_source;
    uint32_t context; /* the tid, if the kernel keeps it in CONTEXTIDR */
    uint16_t total_latency, issue_latency;
    enum spe_class class;
    uint8_t subclass;
    bool has_pc, has_context, has_data_source;
};

/** Decodes the next operation and steps past it. False, with `failed` set, when the bytes end before one does. */
bool spe_next_operation(struct precip_cursor *packets, struct spe_operation *operation);

/** The PERF_SAMPLE_DATA_SRC for an operation on the processor with this MIDR. */
uint64_t spe_data_source(const struct spe_operation *operation, uint64_t midr);
