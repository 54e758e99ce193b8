/* A table's rows in the order shown, with the call trees that the user has opened below them. */
#pragma once

#include "profile/table.h"

enum outline_order { ORDER_TOTAL, ORDER_SELF, ORDER_NAME };

struct outline_entry {
    const struct row *row;
    struct call_node *node; /* NULL for the row itself */
    uint64_t id;            /* made from names, so it outlives the table */
    uint32_t depth;
    uint64_t guides; /* bit n: the entry n levels up, or for bit 0 this one, has a sibling further down */
    bool open;
};

typedef PRECIP_VEC(struct outline_entry) entry_list;

/** A zeroed one is ready for a table. */
struct outline {
    struct table *table;
    enum outline_order order;
    enum call_direction direction;
    char *search; /* only rows that hold it are shown; NULL for all */
    double percent_limit;
    bool opens_all; /* rows that the user has not closed are opened as they come into sight */

    entry_list entries;
    uint64_t shown_period; /* of the rows that pass the search */
    PRECIP_MAP(struct opened_entry {
        uint64_t key;
        bool open;
    }) opened;
};

/** Follows a change of the table, the order, the direction, the search or the limit. */
void outline_rebuild(struct outline *outline);
void outline_fini(struct outline *outline);

/** Whether an entry has anything below it. */
bool outline_can_open(struct outline *outline, const struct outline_entry *entry);
void outline_open(struct outline *outline, size_t index);
/** Opens the entry, and below it the paths that carry much of its weight. */
void outline_open_hot_paths(struct outline *outline, size_t index);
/** With `opens_all`, does that for a row that was never opened or closed. Returns how many entries it added. */
size_t outline_reveal(struct outline *outline, size_t index);
void outline_close(struct outline *outline, size_t index);
void outline_close_all(struct outline *outline);
