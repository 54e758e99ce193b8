/* `report` as text and as JSON: one table for each event that has samples. */
#pragma once

#include "view/call_graph.h"
#include "view/columns.h"

struct report_options {
    struct table_spec table; /* but for its event */
    struct column_list columns;
    struct graph_options graph;
    double percent_limit;
    size_t max_rows;       /* 0 for all */
    const char *separator; /* between columns, which are then not padded; or NULL */
    bool group;            /* text has one table, with figures for each event */
    bool quiet;            /* rows only */
};

static inline bool report_shows(const struct report_options *options, const struct table *table, const struct row *row)
{
    return percent_of(row->total_period, table->period) >= options->percent_limit &&
           (!options->max_rows || (size_t)(row - table->rows.items) < options->max_rows);
}

PRECIP_MUST_USE struct precip_error *report_print(const struct screen *screen, struct profile *profile,
                                                  const struct report_options *options);

/** Sets the member "events". */
PRECIP_MUST_USE struct precip_error *report_add_json(struct json_object *object, struct profile *profile,
                                                     const struct report_options *options);
