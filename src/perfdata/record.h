/* One decoded perf_event record. Its pointers are aligned, in native byte order, and borrowed from its source. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "perfdata/build_id.h"

/** Registers in perf's numbering: one value for each bit of `mask`, which is 0 where the sample has none. */
struct sample_regs {
    uint64_t abi, mask;
    const uint64_t *values;
};

/** Fields that the event does not record are 0, but for `period`, which falls back to the attr's. */
struct sample {
    uint64_t ip, period;
    uint64_t addr, phys_addr, weight, data_src; /* from the kernel, or decoded from IBS and SPE */
    const uint64_t *chain;                      /* with its context markers; deferred user frames are joined */
    size_t chain_len;
    const struct perf_branch_entry *branches; /* newest first */
    size_t branch_count;
    struct sample_regs user_regs, intr_regs;
    struct precip_bytes stack; /* the valid bytes, from the user stack pointer up */
    struct precip_bytes raw;
    struct precip_bytes counts; /* PERF_SAMPLE_READ, in the attr's read_format */
    uint16_t weight2, weight3;  /* the rest of PERF_SAMPLE_WEIGHT_STRUCT: on x86, instruction and retire latency */
    uint64_t transaction, cgroup, data_page_size, code_page_size;
    struct perf_branch_entry own_branch; /* what `branches` points to where IBS or SPE sampled a branch */
};

/** MMAP and MMAP2. */
struct record_mmap {
    uint64_t start, length, file_offset;
    const char *path;
    struct build_id build_id; /* from the record, or else from the file's table */
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t prot, flags; /* as for mmap(); 0 if unknown */
    bool executable;
};

struct record {
    uint32_t type;        /* PERF_RECORD_*; an MMAP2 reads as PERF_RECORD_MMAP */
    uint16_t misc;        /* PERF_RECORD_MISC_EXACT_IP is also set on decoded SPE samples */
    uint8_t trailer_size; /* the bytes at the end of `bytes` that sample_id_all added */
    bool derived;         /* a sample that is no SAMPLE record of its event: a group member's, or one from AUX data */
    uint32_t event;       /* index into the recording's events */
    int32_t pid, tid;
    int32_t cpu; /* -1 if not recorded */
    uint64_t time_ns;
    uint64_t id;                           /* the kernel's id of the event; 0 if not recorded */
    const struct perf_event_header *bytes; /* as stored; NULL for a sample decoded from AUX data */
    union {
        struct sample sample;
        struct record_mmap mmap;
        const char *comm;
        struct {
            int32_t pid, tid;
        } parent;      /* FORK and EXIT */
        uint64_t lost; /* LOST and LOST_SAMPLES */
        struct {
            uint64_t start;
            uint32_t length;
            bool removed;
            const char *name;
        } ksymbol;
    };
};

static inline void sample_set_own_branch(struct sample *sample, uint64_t target, bool mispredicted, uint16_t cycles)
{
    sample->own_branch = (struct perf_branch_entry){
        .from = sample->ip, .to = target, .mispred = mispredicted, .predicted = !mispredicted, .cycles = cycles};
    sample->branches = &sample->own_branch;
    sample->branch_count = 1;
}

static inline unsigned record_cpumode(const struct record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/** The registers of the code that a sample interrupted. */
static inline struct sample_regs record_regs(const struct record *record)
{
    const struct sample *sample = &record->sample;
    bool in_user = record_cpumode(record) == PERF_RECORD_MISC_USER;
    return in_user && sample->user_regs.mask ? sample->user_regs : sample->intr_regs;
}
