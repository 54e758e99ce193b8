#include "perfdata/ibs.h"

#include "perfdata/data_source.h"

enum { CAP_BRANCH_TARGET = 5, CAP_ZEN4 = 11 };
enum { DATA_MISPREDICTED = 36, DATA_BRANCH, DATA_IP_INVALID };
enum { DATA2_REMOTE = 4, DATA2_SOURCE_HIGH = 6 };
enum {
    DATA3_LOAD = 0,
    DATA3_STORE = 1,
    DATA3_L1_TLB_MISS = 2,
    DATA3_L2_TLB_MISS = 3,
    DATA3_L1_MISS = 7,
    DATA3_LOCKED = 15,
    DATA3_LINEAR_VALID = 17,
    DATA3_PHYSICAL_VALID = 18,
    DATA3_L2_MISS = 20,
    DATA3_LATENCY = 32,
};
enum {
    SOURCE_ZEN4_LOCAL_CACHE = 1,
    SOURCE_CACHE = 2, /* on Zen 4, of another core complex */
    SOURCE_DRAM = 3,
    SOURCE_REMOTE_CACHE = 4,
    SOURCE_ZEN4_FAR_CACHE = 5,
    SOURCE_PERSISTENT = 6,
    SOURCE_IO = 7,
    SOURCE_EXTENSION_MEMORY = 8,
};

struct ibs_op {
    uint64_t ip, linear_addr, physical_addr, branch_target; /* 0 where not valid */
    uint16_t tag_to_retire, miss_latency;                   /* cycles */
    uint8_t source;        /* where a missing load was served from, in the hardware's numbering */
    bool extended_sources; /* Zen 4 renumbered them */
    bool is_branch, mispredicted;
    bool is_load, is_store, locked, remote;
    bool l1_miss, l2_miss, l1_tlb_miss, l2_tlb_miss;
};

static bool bit(uint64_t word, unsigned position)
{
    return word >> position & 1;
}

static bool decode_op(struct precip_bytes raw, struct ibs_op *op)
{
    struct precip_cursor cursor = precip_cursor_over(raw.data, raw.size);
    uint32_t caps = precip_cursor_u32(&cursor);
    precip_cursor_u64(&cursor); /* the control register */
    uint64_t ip = precip_cursor_u64(&cursor), data = precip_cursor_u64(&cursor);
    uint64_t data2 = precip_cursor_u64(&cursor), data3 = precip_cursor_u64(&cursor);
    uint64_t linear = precip_cursor_u64(&cursor), physical = precip_cursor_u64(&cursor);
    if (cursor.failed)
        return false;
    *op = (struct ibs_op){
        .ip = bit(data, DATA_IP_INVALID) ? 0 : ip,
        .linear_addr = bit(data3, DATA3_LINEAR_VALID) ? linear : 0,
        .physical_addr = bit(data3, DATA3_PHYSICAL_VALID) ? physical : 0,
        .branch_target = bit(caps, CAP_BRANCH_TARGET) && bit(data, DATA_BRANCH) ? precip_cursor_u64(&cursor) : 0,
        .tag_to_retire = (uint16_t)(data >> 16),
        .miss_latency = (uint16_t)(data3 >> DATA3_LATENCY),
        .source = (data2 & 7) | (bit(caps, CAP_ZEN4) ? (data2 >> DATA2_SOURCE_HIGH & 3) << 3 : 0),
        .extended_sources = bit(caps, CAP_ZEN4),
        .is_branch = bit(data, DATA_BRANCH),
        .mispredicted = bit(data, DATA_MISPREDICTED),
        .is_load = bit(data3, DATA3_LOAD),
        .is_store = bit(data3, DATA3_STORE),
        .locked = bit(data3, DATA3_LOCKED),
        .remote = bit(data2, DATA2_REMOTE),
        .l1_miss = bit(data3, DATA3_L1_MISS),
        .l2_miss = bit(data3, DATA3_L2_MISS),
        .l1_tlb_miss = bit(data3, DATA3_L1_TLB_MISS),
        .l2_tlb_miss = bit(data3, DATA3_L2_TLB_MISS),
    };
    return true;
}

static uint64_t level_beyond_l2(const struct ibs_op *op)
{
    uint64_t remote = op->remote ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    switch (op->is_load ? op->source : 0) {
    case SOURCE_ZEN4_LOCAL_CACHE:
        return data_source_hit(PERF_MEM_LVLNUM_L3);
    case SOURCE_CACHE:
        return data_source_hit(op->extended_sources ? PERF_MEM_LVLNUM_ANY_CACHE : PERF_MEM_LVLNUM_L3);
    case SOURCE_REMOTE_CACHE:
    case SOURCE_ZEN4_FAR_CACHE:
        return data_source_hit(PERF_MEM_LVLNUM_ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE);
    case SOURCE_DRAM:
        return data_source_hit(PERF_MEM_LVLNUM_RAM) | remote;
    case SOURCE_PERSISTENT:
        return data_source_hit(PERF_MEM_LVLNUM_PMEM) | remote;
    case SOURCE_IO:
        return data_source_hit(PERF_MEM_LVLNUM_IO) | remote;
    case SOURCE_EXTENSION_MEMORY:
        return data_source_hit(PERF_MEM_LVLNUM_CXL) | remote;
    default:
        return data_source_miss(PERF_MEM_LVLNUM_L2);
    }
}

static uint64_t tlb_outcome(const struct ibs_op *op)
{
    if (!op->linear_addr)
        return PERF_MEM_S(TLB, NA);
    if (!op->l1_tlb_miss)
        return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
    return PERF_MEM_S(TLB, L2) | (op->l2_tlb_miss ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
}

static uint64_t data_source_of(const struct ibs_op *op)
{
    if (!op->is_load && !op->is_store)
        return DATA_SOURCE_NONE;
    uint64_t level = !op->l1_miss   ? data_source_hit(PERF_MEM_LVLNUM_L1)
                     : !op->l2_miss ? data_source_hit(PERF_MEM_LVLNUM_L2)
                                    : level_beyond_l2(op);
    return (op->is_load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) | level | tlb_outcome(op) |
           PERF_MEM_S(SNOOP, NA) | (op->locked ? PERF_MEM_S(LOCK, LOCKED) : 0);
}

void ibs_complete_sample(struct record *record)
{
    struct sample *sample = &record->sample;
    struct ibs_op op;
    if (!decode_op(sample->raw, &op))
        return;
    if (!sample->addr)
        sample->addr = op.linear_addr;
    if (!sample->phys_addr)
        sample->phys_addr = op.physical_addr;
    if (!sample->weight && op.is_load)
        sample->weight = op.miss_latency;
    if (!sample->weight2)
        sample->weight2 = op.tag_to_retire;
    if (!sample->data_src)
        sample->data_src = data_source_of(&op);
    if (!sample->branch_count && op.is_branch && op.ip)
        sample_set_own_branch(sample, op.branch_target, op.mispredicted, op.tag_to_retire);
}
