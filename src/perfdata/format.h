/* The numbers and fixed layouts of perf.data, beyond those in the kernel's header. */
#pragma once

#include "perfdata/record.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

enum {
    WORD = sizeof(uint64_t),
    FEATURE_BITS = 256,
    PIPE_HEADER_SIZE = 16,
    STRING_ALIGN = 64,
    WRITTEN_ATTR_SIZE = 128, /* perf refuses an attr longer than its own, and 6.1 has this one */
};

struct file_section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic, size, attr_size;
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
};

static inline bool header_has_feature(const struct file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

static inline void header_set_feature(struct file_header *header, unsigned feature)
{
    header->features[feature / 64] |= UINT64_C(1) << feature % 64;
}

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_BRANCH_STACK = 15,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUP_DESC = 17,
    FEATURE_AUXTRACE = 18,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_END_IN_PERF_6_1 = 32,
    FEATURE_END_KNOWN = 35,
    FEATURE_PRECIP = 240, /* one u64: PRECIP_FORMAT_VERSION in the high half, PRECIP_FLAG_* in the low */
    /** No contents. It says that a copy of the feature table lies just before the data. */
    FEATURE_PRECIP_UNFINISHED = 241,
};

/** The version says what the rest of precip's data means. Readers pass over flags and words that they do not know. */
enum { PRECIP_FORMAT_VERSION = 1, PRECIP_FLAG_CORRECTED = 1 };

/** What older kernel headers lack, and the types that perf itself adds. */
enum record_type {
    RECORD_CALLCHAIN_DEFERRED = 22,
    RECORD_KERNEL_END_KNOWN = 23,
    RECORD_USER_START = 64,
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
    RECORD_USER_END_KNOWN = 87,
    RECORD_SIMPLEPERF_START = 32768, /* from here on, `misc` holds the high half of the size */
};

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
    ATTR_FLAGS_OFFSET = 40,
    ATTR_BIT_DEFER_CALLCHAIN = 38,
    ATTR_BIT_DEFER_OUTPUT = 39,
    BRANCH_SAMPLE_COUNTERS = 1 << 19,
    EVENT_UPDATE_NAME = 2,
    EVENT_UPDATE_PRECIP = FEATURE_PRECIP, /* carries that feature in a pipe */
    COMPRESSION_ZSTD = 1,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum auxtrace_kind { AUXTRACE_INTEL_PT = 1, AUXTRACE_INTEL_BTS, AUXTRACE_CORESIGHT, AUXTRACE_ARM_SPE };

/** Followed by `size` bytes that `header.size` leaves out. */
struct auxtrace_record {
    struct perf_event_header header;
    uint64_t size, offset, reference;
    uint32_t index;
    int32_t tid, cpu;
    uint32_t padding;
};

/** The attr's bit fields as one word, to reach those that the installed kernel header does not name. */
static inline uint64_t attr_flags(const struct perf_event_attr *attr)
{
    uint64_t flags;
    memcpy(&flags, (const char *)attr + ATTR_FLAGS_OFFSET, sizeof(flags));
    return flags;
}

static inline void attr_set_flags(struct perf_event_attr *attr, uint64_t flags)
{
    memcpy((char *)attr + ATTR_FLAGS_OFFSET, &flags, sizeof(flags));
}

/** Generic events belong to the PMU in the high half of their config, or else to the processor's. */
static inline uint32_t attr_pmu_type(const struct perf_event_attr *attr)
{
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE)
        return attr->type;
    return attr->config >> PERF_PMU_TYPE_SHIFT ? attr->config >> PERF_PMU_TYPE_SHIFT : PERF_TYPE_RAW;
}

/** NULL for a number that is not known. */
const char *record_type_name(uint32_t type);
const char *feature_name(uint32_t feature);

/** Whether the chain ends in a marker and a cookie, which stand for user frames that a later record brings. */
static inline bool sample_chain_is_deferred(const struct sample *sample)
{
    return sample->chain_len >= 2 && sample->chain[sample->chain_len - 2] == CONTEXT_USER_DEFERRED;
}
