/* Hot types as text and as JSON: `annotate --data-type`, `--type-stat`, and the part of `run` about data. */
#pragma once

#include "profile/hot_types.h"
#include "view/line.h"

struct json_object;

struct data_types_options {
    const char *name;     /* only the types that answer to it; NULL or "" for all */
    double percent_limit; /* leaves out lighter types, unless they are named */
    bool layouts, statistic;
};

bool data_types_shows(const struct hot_types *types, const struct hot_type *type,
                      const struct data_types_options *options);

/** Calls `emit` with each line of one type's heading, layout and advice, cut to `width` columns unless that is 0. */
void data_type_lines(const struct hot_types *types, const struct hot_type *type, size_t width,
                     void (*emit)(void *context, const struct line *line), void *context);

void data_types_print(const struct screen *screen, const struct hot_types *types,
                      const struct data_types_options *options);

/** Sets the members "types", "advice" and "type_stat" of `object`. */
void data_types_add_json(struct json_object *object, const struct hot_types *types,
                         const struct data_types_options *options);

/** The few hottest fields and the advice, after a blank line. Silent if no field is hot. */
void data_types_summarise(const struct screen *screen, const struct hot_types *types);
