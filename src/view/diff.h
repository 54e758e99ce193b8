/* `diff` as text and as JSON. */
#pragma once

#include "profile/diff.h"
#include "view/text.h"

/** Rows inside the noise are left out if they are below `percent_limit` on both sides. */
struct diff_options {
    double percent_limit; /* for rows that did not change */
    bool baseline_only, quiet;
};

void diff_print(const struct screen *screen, struct table *const tables[SIDES], const struct diff_options *options);

struct json_object;

void diff_add_json(struct json_object *event, struct table *const tables[SIDES], const struct diff_options *options);
