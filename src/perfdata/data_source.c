#include "perfdata/data_source.h"

#include <stdio.h>

#include "base/memory.h"

static void add(char *text, const char *word)
{
    size_t length = strlen(text);
    snprintf(text + length, DATA_SOURCE_TEXT_MAX - length, "%s", word);
}

/** Adds the names of the bits that are set. `names` ends with NULL, and "" leaves a bit out. */
static void add_bits(char *text, uint64_t bits, const char *const *names)
{
    for (; *names; names++, bits >>= 1)
        if (bits & 1 && **names) {
            add(text, *text ? " or " : "");
            add(text, *names);
        }
}

static void add_operation(char *text, union perf_mem_data_src source)
{
    static const char *const names[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
    add(text, source.mem_op ? names[__builtin_ctz(source.mem_op)] : "No");
}

static void add_level(char *text, union perf_mem_data_src source)
{
    static const char *const numbered[] = {
        "",    "L1",        "L2",      "L3",  "L4",   "L2 MHB", "Memory-side Cache", "L0", "Uncached", "CXL",
        "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", ""};
    static const char *const flagged[] = {"",
                                          "",
                                          "",
                                          "L1",
                                          "LFB/MAB",
                                          "L2",
                                          "L3",
                                          "Local RAM",
                                          "Remote RAM (1 hop)",
                                          "Remote RAM (2 hops)",
                                          "Remote Cache (1 hop)",
                                          "Remote Cache (2 hops)",
                                          "I/O",
                                          "Uncached",
                                          NULL};
    static const char *const hops[1 << 3] = {
        "", "core, same node ", "node, same socket ", "socket, same board ", "board ", "", "", ""};
    if (*numbered[source.mem_lvl_num]) {
        add(text, source.mem_remote ? "Remote " : "");
        add(text, hops[source.mem_hops]);
        add(text, numbered[source.mem_lvl_num]);
    } else if (!(source.mem_lvl & PERF_MEM_LVL_NA)) {
        add_bits(text, source.mem_lvl, flagged);
    }
    if (*text)
        add(text, source.mem_lvl & PERF_MEM_LVL_MISS ? " miss" : " hit");
}

static void add_snoop(char *text, union perf_mem_data_src source)
{
    add_bits(text, source.mem_snoop, (const char *const[]){"N/A", "None", "Hit", "Miss", "HitM", NULL});
    add_bits(text, source.mem_snoopx, (const char *const[]){"Fwd", "Peer", NULL});
}

static void add_tlb(char *text, union perf_mem_data_src source)
{
    add_bits(text, source.mem_dtlb, (const char *const[]){"N/A", "", "", "L1", "L2", "Walker", "Fault", NULL});
    add(text, *text ? "" : "N/A");
    add(text, source.mem_dtlb & PERF_MEM_TLB_HIT ? " hit" : "");
    add(text, source.mem_dtlb & PERF_MEM_TLB_MISS ? " miss" : "");
}

static void add_lock(char *text, union perf_mem_data_src source)
{
    add(text, source.mem_lock & PERF_MEM_LOCK_NA ? "N/A" : source.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes" : "No");
}

static void add_block(char *text, union perf_mem_data_src source)
{
    if (!(source.mem_blk & PERF_MEM_BLK_NA))
        add_bits(text, source.mem_blk, (const char *const[]){"", "Data", "Addr", NULL});
}

const char *data_source_text(uint64_t source, enum data_source_part part, char buffer[DATA_SOURCE_TEXT_MAX])
{
    static void (*const describe[DATA_SOURCE_PARTS])(char *, union perf_mem_data_src) = {
        add_operation, add_level, add_snoop, add_tlb, add_lock, add_block};
    *buffer = '\0';
    describe[part](buffer, (union perf_mem_data_src){.val = source});
    add(buffer, *buffer ? "" : "N/A");
    return buffer;
}
