/* What got slower or faster between two profiles. Rows are matched by name, so the programs may have been rebuilt. */
#pragma once

#include "profile/table.h"
#include "profile/weight.h"

enum { BEFORE, AFTER, SIDES };

struct diff_row {
    const char *texts[KEYS_MAX]; /* one for each key; not yet safe to show */
    struct weight sides[SIDES];
    bool significant; /* the change is more than sampling noise and the drift of the whole run */
};

struct diff {
    struct key_list keys;
    struct diff_row total;
    PRECIP_VEC(struct diff_row) rows; /* significant ones first, then by size of change */
    struct precip_strings texts;
};

/** The tables have the same keys. */
struct diff diff_of(struct table *const tables[SIDES]);
void diff_fini(struct diff *diff);

/** The change of a row, in percent of the first profile's total. */
double diff_change(const struct diff *diff, const struct diff_row *row);

/** What sets a row's `significant`. */
bool diff_is_significant(const struct diff *diff, const struct diff_row *row);
