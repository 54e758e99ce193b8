/* The counts of `stat` as JSON. */
#pragma once

#include "record/counts.h"
#include "view/json.h"

void stat_json_add_interval(struct json_object *intervals, const struct counts *counts);

/** Takes over `intervals`, an array that stands in place of the counts' own rows; it may be NULL. */
struct json_object *stat_json_of(const struct counts *counts, struct json_object *intervals);
