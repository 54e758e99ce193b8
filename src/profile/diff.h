/* What got slower or faster between two profiles. Rows are matched by name, so the programs may have been rebuilt. */
#pragma once

#include "profile/table.h"
#include "profile/weight.h"

enum { BEFORE, AFTER, SIDES };

struct diff_row {
    const char *texts[KEYS_MAX]; /* one for each key; not yet safe to show */
    struct weight sides[SIDES];
    double variances[SIDES]; /* of the periods */
    bool significant;        /* the change is more than sampling noise and the drift of the whole run */
};

struct diff {
    struct key_list keys;
    struct diff_row total;
    PRECIP_VEC(struct diff_row) rows; /* significant ones first, then by size of change */
    struct precip_strings texts;
};

/** The tables have the same keys, and count visits. */
struct diff diff_of(struct table *const tables[SIDES]);
void diff_fini(struct diff *diff);

/** The change of a row, in percent of the first profile's total. */
double diff_change(const struct diff *diff, const struct diff_row *row);

/** The step of diff_of() that sets `significant` and orders the rows. */
void diff_judge(struct diff *diff);
