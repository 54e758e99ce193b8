#include "perfdata/format.h"

#include "base/memory.h"

const char *record_type_name(uint32_t type)
{
    static const char *const kernel[RECORD_KERNEL_END_KNOWN] = {
        NULL,
        "MMAP",
        "LOST",
        "COMM",
        "EXIT",
        "THROTTLE",
        "UNTHROTTLE",
        "FORK",
        "READ",
        "SAMPLE",
        "MMAP2",
        "AUX",
        "ITRACE_START",
        "LOST_SAMPLES",
        "SWITCH",
        "SWITCH_CPU_WIDE",
        "NAMESPACES",
        "KSYMBOL",
        "BPF_EVENT",
        "CGROUP",
        "TEXT_POKE",
        "AUX_OUTPUT_HW_ID",
        "CALLCHAIN_DEFERRED",
    };
    static const char *const user[RECORD_USER_END_KNOWN - RECORD_USER_START] = {
        "ATTR",          "EVENT_TYPE",  "TRACING_DATA",   "BUILD_ID",      "FINISHED_ROUND",   "ID_INDEX",
        "AUXTRACE_INFO", "AUXTRACE",    "AUXTRACE_ERROR", "THREAD_MAP",    "CPU_MAP",          "STAT_CONFIG",
        "STAT",          "STAT_ROUND",  "EVENT_UPDATE",   "TIME_CONV",     "FEATURE",          "COMPRESSED",
        "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",   "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
    };
    if (type < RECORD_KERNEL_END_KNOWN)
        return kernel[type];
    return type >= RECORD_USER_START && type < RECORD_USER_END_KNOWN ? user[type - RECORD_USER_START] : NULL;
}

const char *feature_name(uint32_t feature)
{
    static const char *const names[FEATURE_END_KNOWN] = {
        NULL,
        "TRACING_DATA",
        "BUILD_ID",
        "HOSTNAME",
        "OSRELEASE",
        "VERSION",
        "ARCH",
        "NRCPUS",
        "CPUDESC",
        "CPUID",
        "TOTAL_MEM",
        "CMDLINE",
        "EVENT_DESC",
        "CPU_TOPOLOGY",
        "NUMA_TOPOLOGY",
        "BRANCH_STACK",
        "PMU_MAPPINGS",
        "GROUP_DESC",
        "AUXTRACE",
        "STAT",
        "CACHE",
        "SAMPLE_TIME",
        "MEM_TOPOLOGY",
        "CLOCKID",
        "DIR_FORMAT",
        "BPF_PROG_INFO",
        "BPF_BTF",
        "COMPRESSED",
        "CPU_PMU_CAPS",
        "CLOCK_DATA",
        "HYBRID_TOPOLOGY",
        "PMU_CAPS",
        "CPU_DOMAIN_INFO",
        "E_MACHINE",
        "CLN_SIZE",
    };
    if (feature == FEATURE_PRECIP)
        return "PRECIP";
    if (feature == FEATURE_PRECIP_UNFINISHED)
        return "PRECIP_UNFINISHED";
    return feature < FEATURE_END_KNOWN ? names[feature] : NULL;
}
