/* The call graph under a row of the text report. */
#pragma once

#include "profile/table.h"
#include "view/text.h"

enum graph_style { GRAPH_NONE, GRAPH_ABSOLUTE, GRAPH_RELATIVE, GRAPH_FLAT, GRAPH_FOLDED };
enum graph_order { ORDER_DEFAULT, ORDER_CALLER, ORDER_CALLEE };

enum graph_value { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT };

struct graph_options {
    enum graph_style style;
    enum graph_order order; /* by default caller with children, and callee without */
    enum graph_value value; /* counts need a table that is weighed by samples */
    double threshold;       /* in percent */
    uint64_t line_limit;    /* for each row; 0 for none */
};

#define GRAPH_DEFAULTS ((struct graph_options){.style = GRAPH_ABSOLUTE, .threshold = 0.5})

/** perf's list, in any order: a style, an order, a value, a threshold and a line limit. */
PRECIP_MUST_USE struct precip_error *graph_options_parse(const char *words, struct graph_options *options);

/** Returns whether it printed anything. */
bool call_graph_print(const struct screen *screen, struct table *table, const struct row *row,
                      const struct graph_options *options);
