#include "view/stat_figures.h"

#include "pmu/builtin.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE_READ(cache, result)                                                                                      \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const double MS_PER_S = 1e3;

static const struct ratio {
    uint32_t type, config;
    uint32_t base_type, base_config;
    bool is_percent;
    const char *unit;
} ratios[] = {
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), false, "insn per cycle"},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), true, "of all branches"},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), true, "of all cache refs"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), true, "frontend cycles idle"},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), true, "backend cycles idle"},
    {CACHE_READ(L1D, MISS), CACHE_READ(L1D, ACCESS), true, "of all L1-dcache accesses"},
    {CACHE_READ(L1I, MISS), CACHE_READ(L1I, ACCESS), true, "of all L1-icache accesses"},
    {CACHE_READ(LL, MISS), CACHE_READ(LL, ACCESS), true, "of all LL-cache accesses"},
    {CACHE_READ(DTLB, MISS), CACHE_READ(DTLB, ACCESS), true, "of all dTLB cache accesses"},
    {CACHE_READ(ITLB, MISS), CACHE_READ(ITLB, ACCESS), true, "of all iTLB cache accesses"},
};

static bool is_event(const struct count_row *row, uint32_t type, uint64_t config)
{
    return row->type == type && row->config == config;
}

/** The count of another event in the same place, or 0. Clocks run in every mode. */
static double value_beside(const struct counts *counts, const struct count_row *row, uint32_t type, uint64_t config)
{
    const struct count_row *other = row;
    do {
        other = &counts->rows.items[other->neighbour];
        if (is_event(other, type, config) && (count_is_clock(other) || other->excluded_modes == row->excluded_modes))
            return other->value.value;
    } while (other != row);
    return 0;
}

static struct stat_figure rate_of(double per_second)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    const double step = 1000;
    size_t unit = 0;
    for (; per_second >= step && unit + 1 < PRECIP_COUNT(units); unit++)
        per_second /= step;
    return (struct stat_figure){units[unit], per_second, 3, false};
}

struct stat_figure stat_figure_of(const struct counts *counts, const struct count_row *row)
{
    double value = row->value.value;
    if (row->status != COUNT_COUNTED || is_event(row, PERF_TYPE_SOFTWARE, PRECIP_PROC_PEAK_MEMORY))
        return (struct stat_figure){0};
    if (count_is_clock(row) && counts->elapsed_s.value > 0)
        return (struct stat_figure){"CPUs utilized", value / MS_PER_S / counts->elapsed_s.value, 3, false};
    for (const struct ratio *ratio = ratios; ratio < ratios + PRECIP_COUNT(ratios); ratio++) {
        double base = is_event(row, ratio->type, ratio->config)
                          ? value_beside(counts, row, ratio->base_type, ratio->base_config)
                          : 0;
        if (base > 0)
            return (struct stat_figure){ratio->unit, value / base * (ratio->is_percent ? 100 : 1), 2,
                                        ratio->is_percent};
    }
    double cpu_ms = value_beside(counts, row, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)
                        ?: value_beside(counts, row, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    if (cpu_ms <= 0 || !strcmp(row->unit, "ns"))
        return (struct stat_figure){0};
    const double cycles_per_ms_at_1_ghz = 1e6;
    if (is_event(row, HARDWARE(CPU_CYCLES)))
        return (struct stat_figure){"GHz", value / cpu_ms / cycles_per_ms_at_1_ghz, 3, false};
    return rate_of(value / cpu_ms * MS_PER_S);
}
