/* What `stat` has counted: a row for each event and place, with means over the runs. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"

/** A running mean and variance. Zeroed, it is empty. */
struct mean {
    uint64_t count;
    double value, squares;
};

void mean_add(struct mean *mean, double value);

/** The standard error of the mean; 0 below two values. */
double mean_error(const struct mean *mean);

/** The same as a percentage of the mean. */
double mean_error_percent(const struct mean *mean);

/** In rising order of success: an event that was counted anywhere is counted. */
enum count_status { COUNT_NOT_SUPPORTED, COUNT_NOT_COUNTED, COUNT_COUNTED };

/** Where a row was counted, as far as the user wants places kept apart. */
struct count_place {
    int cpu;            /* or -1 */
    pid_t tid;          /* or 0 */
    const char *cgroup; /* or NULL */
};

struct count_row {
    struct count_place place;
    size_t neighbour; /* the next row of the same place; the last leads back to the first */
    const char *comm; /* of place.tid */
    const char *name, *unit;
    const char *pmu;
    uint32_t type; /* with `config`, a generic event; PERF_TYPE_MAX for any other */
    uint64_t config;
    unsigned excluded_modes; /* bits; only counts of the same modes may be compared */
    bool fractional;         /* its PMU gives it a scale */
    bool by_default;         /* the user did not name it */
    bool user_only;          /* only user mode was permitted */
    enum count_status status;
    struct mean value; /* in `unit`, and estimated for the whole time if it ran for a part */
    struct mean enabled_ns, running_ns;
};

/** Zeroed, it is empty. It owns its strings. */
struct counts {
    PRECIP_VEC(struct count_row) rows;
    PRECIP_VEC(const char *) notes; /* whole sentences, each once */
    const char *subject;            /* as in "stats for <subject>" */
    double seconds_since_start;     /* of an interval's end */
    struct mean elapsed_s;
    struct mean user_s, system_s; /* empty without a command */
    struct precip_strings strings;
};

void counts_fini(struct counts *counts);

__attribute__((format(printf, 2, 3))) void counts_note(struct counts *counts, const char *format, ...);

/** For how much of its enabled time the row was counted. */
double count_running_percent(const struct count_row *row);

/** cpu-clock or task-clock, whose unit is the millisecond. */
bool count_is_clock(const struct count_row *row);

bool count_is_hardware(const struct count_row *row);
