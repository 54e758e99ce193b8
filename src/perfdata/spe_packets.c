#include "perfdata/spe_packets.h"

#include "base/memory.h"
#include "perfdata/data_source.h"

enum {
    HEADER_PADDING = 0x00,
    HEADER_END = 0x01,
    HEADER_EXTENDED = 0x20, /* and two bits of index */
    HEADER_EVENTS = 0x42,   /* and two bits of size */
    HEADER_DATA_SOURCE = 0x43,
    HEADER_OPERATION = 0x48, /* and two bits of class */
    HEADER_CONTEXT = 0x64,
    HEADER_TIMESTAMP = 0x71,
    HEADER_COUNTER = 0x98, /* and three bits of index */
    HEADER_ADDRESS = 0xb0,
    SIZE_BITS = 0x30,
};
enum { ADDRESS_PC, ADDRESS_TARGET, ADDRESS_DATA, ADDRESS_PHYSICAL };
enum { COUNTER_TOTAL, COUNTER_ISSUE };

#define TOP_BYTE (UINT64_C(0xff) << 56)

static uint64_t take_payload(struct precip_cursor *packets, uint8_t header)
{
    size_t size = (size_t)1 << ((header & SIZE_BITS) >> 4);
    const void *bytes = precip_cursor_take(packets, size, 1);
    uint64_t payload = 0;
    if (bytes)
        memcpy(&payload, bytes, size);
    return le64toh(payload);
}

/** The top byte holds the security state and exception level in place of the address's own. */
static uint64_t code_address(uint64_t payload)
{
    unsigned level = payload >> 61 & 3;
    bool in_kernel = payload >> 63 && (level == 1 || level == 2);
    return in_kernel ? payload | TOP_BYTE : payload & ~TOP_BYTE;
}

static void apply_address(struct spe_operation *operation, unsigned index, uint64_t payload)
{
    if (index == ADDRESS_PC) {
        operation->pc = code_address(payload);
        operation->has_pc = true;
    } else if (index == ADDRESS_TARGET) {
        operation->branch_target = code_address(payload);
    } else if (index == ADDRESS_DATA) {
        operation->data_addr = (payload >> 52 & 0xf) == 0xf ? payload | TOP_BYTE : payload & ~TOP_BYTE;
    } else if (index == ADDRESS_PHYSICAL) {
        operation->physical_addr = payload & ~TOP_BYTE;
    }
}

/** Packets that have an index, which an extended header widens. False for any other. */
static bool take_indexed(struct precip_cursor *packets, uint8_t header, unsigned index, struct spe_operation *operation)
{
    index |= header & 7;
    if ((header & ~7) == HEADER_ADDRESS) {
        apply_address(operation, index, take_payload(packets, header));
    } else if ((header & ~7) == HEADER_COUNTER) {
        uint16_t cycles = take_payload(packets, header);
        if (index == COUNTER_TOTAL)
            operation->total_latency = cycles;
        else if (index == COUNTER_ISSUE)
            operation->issue_latency = cycles;
    } else {
        return false;
    }
    return true;
}

/** False for a header that is no packet's. */
static bool take_packet(struct precip_cursor *packets, uint8_t header, struct spe_operation *operation)
{
    if ((header & ~3) == HEADER_EXTENDED) {
        /* Before a zero it asks for alignment, and the bytes up to the boundary are padding anyway. */
        uint8_t second = precip_cursor_u8(packets);
        return second == HEADER_PADDING || take_indexed(packets, second, (header & 3) << 3, operation);
    }
    if ((header & ~SIZE_BITS) == HEADER_EVENTS) {
        operation->events = take_payload(packets, header);
    } else if ((header & ~SIZE_BITS) == HEADER_DATA_SOURCE) {
        operation->data_source = take_payload(packets, header);
        operation->has_data_source = true;
    } else if ((header & ~3) == HEADER_CONTEXT) {
        operation->context = take_payload(packets, header);
        operation->has_context = true;
    } else if ((header & ~3) == HEADER_OPERATION) {
        operation->class = header & 3;
        operation->subclass = take_payload(packets, header);
    } else if (header == HEADER_TIMESTAMP) {
        operation->timestamp = take_payload(packets, header);
    } else {
        return header == HEADER_PADDING || header == HEADER_END || take_indexed(packets, header, 0, operation);
    }
    return true;
}

bool spe_next_operation(struct precip_cursor *packets, struct spe_operation *operation)
{
    *operation = (struct spe_operation){0};
    for (;;) {
        uint8_t header = precip_cursor_u8(packets);
        bool known = take_packet(packets, header, operation);
        bool closes = header == HEADER_END || header == HEADER_TIMESTAMP;
        if (packets->failed)
            return false;
        if (closes && operation->has_pc)
            return true;
        if (closes || !known)
            *operation = (struct spe_operation){0};
    }
}

/** Whether the processor numbers its data sources as Arm's Neoverse cores do. */
static bool has_common_sources(uint64_t midr)
{
    enum { IMPLEMENTER_ARM = 0x41 };
    /* Neoverse N1, V1, N2, V2, V3 and N3; Cortex-A720, A725, X1C, X3, X4 and X925. */
    static const uint16_t parts[] = {0xd0c, 0xd40, 0xd49, 0xd4f, 0xd84, 0xd8e,
                                     0xd81, 0xd87, 0xd4c, 0xd4e, 0xd82, 0xd85};
    for (size_t i = 0; i < PRECIP_COUNT(parts); i++)
        if ((midr >> 24 & 0xff) == IMPLEMENTER_ARM && (midr >> 4 & 0xfff) == parts[i])
            return true;
    return false;
}

/** 0 for a source that is not known. */
static uint64_t level_of_source(uint64_t source)
{
    enum { L1 = 0, L2 = 8, PEER_CORE, LOCAL_CLUSTER, SYSTEM_CACHE, PEER_CLUSTER, REMOTE, DRAM };
    switch (source) {
    case L1:
        return data_source_hit(PERF_MEM_LVLNUM_L1) | PERF_MEM_S(SNOOP, NONE);
    case L2:
        return data_source_hit(PERF_MEM_LVLNUM_L2) | PERF_MEM_S(SNOOP, NONE);
    case PEER_CORE:
        return data_source_hit(PERF_MEM_LVLNUM_L2) | PERF_MEM_S(SNOOPX, PEER);
    case LOCAL_CLUSTER:
    case PEER_CLUSTER:
        return data_source_hit(PERF_MEM_LVLNUM_L3) | PERF_MEM_S(SNOOPX, PEER);
    case SYSTEM_CACHE:
        return data_source_hit(PERF_MEM_LVLNUM_L3) | PERF_MEM_S(SNOOP, HIT);
    case REMOTE:
        return data_source_hit(PERF_MEM_LVLNUM_ANY_CACHE) | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER);
    case DRAM:
        return data_source_hit(PERF_MEM_LVLNUM_RAM) | PERF_MEM_S(SNOOP, NONE);
    default:
        return 0;
    }
}

/** The nearest cache that the events show a hit in, or else the furthest that they show a miss in. */
static uint64_t level_of_events(uint64_t events)
{
    static const struct {
        uint64_t access, miss, level;
    } caches[] = {{SPE_L1_ACCESS, SPE_L1_REFILL, PERF_MEM_LVLNUM_L1},
                  {SPE_L2_ACCESS, SPE_L2_MISS, PERF_MEM_LVLNUM_L2},
                  {SPE_LLC_ACCESS, SPE_LLC_MISS, PERF_MEM_LVLNUM_L3}};
    uint64_t level = DATA_SOURCE_NO_LEVEL, remote = events & SPE_REMOTE ? PERF_MEM_S(REMOTE, REMOTE) : 0;
    for (size_t i = 0; i < PRECIP_COUNT(caches); i++) {
        if (events & caches[i].miss)
            level = data_source_miss(caches[i].level);
        else if (events & caches[i].access)
            return data_source_hit(caches[i].level) | remote;
    }
    return level | remote;
}

uint64_t spe_data_source(const struct spe_operation *operation, uint64_t midr)
{
    if (operation->class != SPE_LOAD_STORE)
        return DATA_SOURCE_NONE;
    bool is_store = operation->subclass & 1;
    bool has_source = !is_store && operation->has_data_source && has_common_sources(midr);
    uint64_t level = has_source ? level_of_source(operation->data_source) : 0;
    level = level ? level : level_of_events(operation->events);
    if (!(union perf_mem_data_src){.val = level}.mem_snoop)
        level |= PERF_MEM_S(SNOOP, NA);
    uint64_t tlb = operation->events & SPE_TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT);
    return (is_store ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) | level |
           (operation->events & (SPE_TLB_ACCESS | SPE_TLB_WALK) ? PERF_MEM_S(TLB, WK) | tlb : PERF_MEM_S(TLB, NA));
}
