/* The registers that AMD's Instruction-Based Sampling leaves in the raw bytes of an op sample. */
#pragma once

#include "perfdata/record.h"

/** Fills in the addresses, latencies, data source and branch of a sample, where the kernel has not. */
void ibs_complete_sample(struct record *record);
