/* The figure that `stat` derives from a count: a rate, or a ratio to another count of the same place. */
#pragma once

#include "record/counts.h"

struct stat_figure {
    const char *unit; /* NULL if the row has none */
    double value;
    int decimals;
    bool is_percent;
};

struct stat_figure stat_figure_of(const struct counts *counts, const struct count_row *row);
