/* The output of `stat`: perf's table, perf's separated columns, or one JSON object. */
#pragma once

#include <stdio.h>

#include "record/counts.h"

/** Set the members down to `without_comments`, and zero the rest. */
struct stat_view {
    FILE *out;
    const char *separator; /* of columns for scripts; NULL for the table */
    bool json;
    bool plain_numbers;    /* no commas between thousands */
    bool without_comments; /* the caller shows the notes, which only the table and JSON then repeat */
    size_t intervals_shown;
    struct json_object *intervals;
};

void stat_view_fini(struct stat_view *view);

/** JSON is held back until stat_view_end. */
void stat_view_interval(struct stat_view *view, const struct counts *counts);

/** Shows the counts, or what must follow the intervals. */
void stat_view_end(struct stat_view *view, const struct counts *counts);
