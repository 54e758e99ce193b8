/* The registers that AMD's Instruction-Based Sampling leaves in the raw bytes of an op sample. */
#pragma once

#include "perfdata/record.h"

struct ibs_op {
    uint64_t ip, linear_addr, physical_addr, branch_target;     /* 0 where not valid */
    uint16_t tag_to_retire, completion_to_retire, miss_latency; /* cycles */
    uint8_t source;        /* where a missing load was served from, in the hardware's numbering */
    bool extended_sources; /* Zen 4 renumbered them */
    bool is_branch, taken, mispredicted, is_return;
    bool is_load, is_store, locked, remote;
    bool l1_miss, l2_miss, l1_tlb_miss, l2_tlb_miss;
};

/** False if the bytes are too few. */
bool ibs_op_decode(struct precip_bytes raw, struct ibs_op *op);

/** Fills in the addresses, latencies and data source of a sample, where the kernel has not. */
void ibs_complete_sample(struct record *record);
