/* The columns of a table as any view shows them: the figures, and the sort keys. */
#pragma once

#include "profile/table.h"
#include "view/text.h"

enum column_kind { COLUMN_CHILDREN, COLUMN_OVERHEAD, COLUMN_SAMPLES, COLUMN_PERIOD, COLUMN_KEY };

struct column {
    enum column_kind kind;
    const struct sort_key *key; /* for COLUMN_KEY */
};

struct column_list {
    struct column items[COLUMN_KEY + KEYS_MAX];
    size_t len;
};

bool column_list_holds(const struct column_list *columns, struct column column);
/** Adds a column, unless it is there. */
void column_list_add(struct column_list *columns, struct column column);

/** Adds the columns named in a comma-separated list, and those that are sort keys to `keys` too. */
PRECIP_MUST_USE struct precip_error *column_list_parse(const char *names, struct column_list *columns,
                                                       struct key_list *keys);

/** False for the children's column of a table that has none. */
bool column_applies(const struct table *table, struct column column);
const char *column_heading(const struct table *table, struct column column);

/** Safe text, shortened to `width` columns unless that is 0. The caller frees. */
char *column_text(const struct table *table, const struct row *row, struct column column, size_t width);
enum style column_style(const struct table *table, const struct row *row, struct column column);
