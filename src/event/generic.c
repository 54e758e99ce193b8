/* The names that mean the same on every machine: hardware, software, cache and raw events. */
#include "event/list.h"

struct generic_event {
    uint32_t type;
    uint64_t config;
    const char *name, *alias, *description;
};

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct generic_event generic_events[] = {
    {HARDWARE(CPU_CYCLES), "cpu-cycles", "cycles", "processor cycles"},
    {HARDWARE(INSTRUCTIONS), "instructions", "", "instructions retired"},
    {HARDWARE(CACHE_REFERENCES), "cache-references", "", "accesses to a cache, usually the last level"},
    {HARDWARE(CACHE_MISSES), "cache-misses", "", "misses in that cache"},
    {HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions", "branches", "branches retired"},
    {HARDWARE(BRANCH_MISSES), "branch-misses", "", "mispredicted branches"},
    {HARDWARE(BUS_CYCLES), "bus-cycles", "", "bus cycles"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", "idle-cycles-frontend",
     "cycles with no instruction to issue"},
    {HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", "idle-cycles-backend",
     "cycles in which no instruction could retire"},
    {HARDWARE(REF_CPU_CYCLES), "ref-cycles", "", "cycles at a fixed frequency"},
    {SOFTWARE(CPU_CLOCK), "cpu-clock", "", "time, by a timer on each CPU"},
    {SOFTWARE(TASK_CLOCK), "task-clock", "", "time that the task ran"},
    {SOFTWARE(PAGE_FAULTS), "page-faults", "faults", "page faults"},
    {SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", "", "page faults served from memory"},
    {SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", "", "page faults that waited for storage"},
    {SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs", "times that the task left the CPU"},
    {SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations", "moves to another CPU"},
    {SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", "", "switches to a task of another cgroup"},
    {SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", "", "unaligned accesses that the kernel completed"},
    {SOFTWARE(EMULATION_FAULTS), "emulation-faults", "", "instructions that the kernel emulated"},
    {SOFTWARE(BPF_OUTPUT), "bpf-output", "", "records written by BPF programs"},
    {SOFTWARE(DUMMY), "dummy", "", "nothing; carries mappings and task records"},
};

enum { SPELLINGS = 7, CACHE_OP_SHIFT = 8, CACHE_RESULT_SHIFT = 16, RAW_DIGITS = 16 };
typedef const char *const spellings[SPELLINGS];

/* The first spelling is the one listed. */
static spellings caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "l1-d", "l1d", "L1-data"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "l1-i", "l1i", "L1-instruction"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "L2"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "d-tlb", "Data-TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "i-tlb", "Instruction-TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "bpu", "btb", "bpc"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node"},
};

/* The second is the plural. */
static spellings operations[] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"load", "loads", "read"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"store", "stores", "write"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetch", "prefetches", "speculative-read", "speculative-load"},
};

static spellings results[] = {
    [PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {"refs", "Reference", "ops", "access"},
    [PERF_COUNT_HW_CACHE_RESULT_MISS] = {"misses", "miss"},
};

static bool cache_has(size_t cache, size_t operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Steps over a word of the table and the dash after it. */
static bool take_word(const char **at, const spellings *table, size_t rows, size_t *row)
{
    for (size_t i = 0; i < rows; i++)
        for (const char *const *word = table[i]; *word; word++) {
            size_t length = strlen(*word);
            if (strncasecmp(*at, *word, length) != 0)
                continue;
            bool more = (*at)[length] == '-' && (*at)[length + 1];
            if (more || !(*at)[length]) {
                *at += length + more;
                *row = i;
                return true;
            }
        }
    return false;
}

static bool parse_cache(const char *name, struct perf_event_attr *attr)
{
    size_t cache, operation = PERF_COUNT_HW_CACHE_OP_READ, result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    if (!take_word(&name, caches, PRECIP_COUNT(caches), &cache))
        return false;
    take_word(&name, operations, PRECIP_COUNT(operations), &operation);
    take_word(&name, results, PRECIP_COUNT(results), &result);
    if (*name || !cache_has(cache, operation))
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = cache | operation << CACHE_OP_SHIFT | result << CACHE_RESULT_SHIFT;
    return true;
}

static bool parse_raw(const char *name, struct perf_event_attr *attr)
{
    if (*name != 'r')
        return false;
    const char *digits = name + (strncmp(name, "r0x", strlen("r0x")) ? 1 : strlen("r0x"));
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (!length || length > RAW_DIGITS || digits[length])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(digits, NULL, 16);
    return true;
}

bool precip_generic_parse(const char *name, struct perf_event_attr *attr)
{
    for (const struct generic_event *event = generic_events; event < generic_events + PRECIP_COUNT(generic_events);
         event++)
        if (*name && (!strcmp(name, event->name) || !strcmp(name, event->alias))) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    return parse_cache(name, attr) || parse_raw(name, attr);
}

bool precip_generic_is_hardware(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_RAW;
}

static void visit_caches(precip_visitor *visit, void *context)
{
    char name[64];
    struct precip_event_info info = {PRECIP_KIND_CACHE, name, "", "cpu", "", "", "", 1};
    for (size_t cache = 0; cache < PRECIP_COUNT(caches); cache++)
        for (size_t operation = 0; operation < PRECIP_COUNT(operations); operation++) {
            if (!cache_has(cache, operation))
                continue;
            snprintf(name, sizeof(name), "%s-%s", caches[cache][0], operations[operation][1]);
            visit(context, &info);
            snprintf(name, sizeof(name), "%s-%s-misses", caches[cache][0], operations[operation][0]);
            visit(context, &info);
        }
}

void precip_generic_catalog(unsigned kinds, precip_visitor *visit, void *context)
{
    for (size_t i = 0; i < PRECIP_COUNT(generic_events); i++) {
        const struct generic_event *event = &generic_events[i];
        bool hardware = event->type == PERF_TYPE_HARDWARE;
        enum precip_event_kind kind = hardware ? PRECIP_KIND_HARDWARE : PRECIP_KIND_SOFTWARE;
        if (kinds & kind)
            visit(context, &(struct precip_event_info){kind, event->name, event->alias, hardware ? "cpu" : "software",
                                                       event->description, "", "", 1});
    }
    if (kinds & PRECIP_KIND_CACHE)
        visit_caches(visit, context);
}
