/* The page of a table. Its drawing and its keys are in files of their own. */
#pragma once

#include "view/columns.h"
#include "view/tui/outline.h"
#include "view/tui/page.h"

struct table_page {
    struct page page;
    struct outline outline;
    struct table *spare;        /* the one shown before, which makes going back quick */
    uint64_t revision;          /* of the profile that both were built from */
    uint64_t selected_id;       /* by which the cursor finds its entry again after a rebuild; 0 to stay on the first */
    bool relative;              /* percentages are of the rows shown, not of the event */
    struct column_list columns; /* the figures, then the keys */
    size_t starts[COLUMN_KEY + KEYS_MAX], widths[COLUMN_KEY + KEYS_MAX];
};

static inline struct table_page *as_table(struct page *page)
{
    return (struct table_page *)page;
}

extern const struct binding table_bindings[];

/** Follows a change to the outline's settings. */
void table_page_rearrange(struct page *page);
