#include "record/counts.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdarg.h>

#include "base/scope.h"

void mean_add(struct mean *mean, double value)
{
    double distance = value - mean->value;
    mean->value += distance / ++mean->count;
    mean->squares += distance * (value - mean->value);
}

double mean_error(const struct mean *mean)
{
    return mean->count < 2 ? 0 : sqrt(mean->squares / (mean->count - 1) / mean->count);
}

double mean_error_percent(const struct mean *mean)
{
    return mean->value > 0 ? 100 * mean_error(mean) / mean->value : 0;
}

void counts_fini(struct counts *counts)
{
    precip_vec_fini(&counts->rows);
    precip_vec_fini(&counts->notes);
    precip_strings_fini(&counts->strings);
}

void counts_note(struct counts *counts, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    precip_autofree char *text = precip_vformat(format, args);
    va_end(args);
    const char *note = precip_string_intern(&counts->strings, text);
    precip_vec_each (known, &counts->notes)
        if (*known == note)
            return;
    precip_vec_push(&counts->notes, note);
}

double count_running_percent(const struct count_row *row)
{
    if (row->enabled_ns.value > 0)
        return MIN(100, 100 * row->running_ns.value / row->enabled_ns.value);
    return row->status == COUNT_NOT_COUNTED ? 0 : 100;
}

bool count_is_clock(const struct count_row *row)
{
    return row->type == PERF_TYPE_SOFTWARE && row->config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool count_is_hardware(const struct count_row *row)
{
    return row->type == PERF_TYPE_HARDWARE || row->type == PERF_TYPE_HW_CACHE;
}
