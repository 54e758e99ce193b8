/* A unit's lines and inlined calls as flat tables, which the cache can hold. Strings are offsets into a pool. */
#pragma once

#include "binary/internal.h"

#define NO_STRING UINT32_MAX
#define NO_SCOPE UINT32_MAX

/** The parts of a cache entry. Lines have no TABLE_SCOPES. */
enum { TABLE_ROWS, TABLE_STRINGS, TABLE_SCOPES };

/** Holds from `addr` to the next row's. */
struct line_row {
    uint64_t addr;
    uint32_t file, line;
};

/** Holds from `addr` to the next row's. */
struct scope_row {
    uint64_t addr;
    uint64_t scope; /* the innermost */
};

/** A function, or a call that was inlined into `parent`, which comes earlier in the table. */
struct scope {
    uint32_t parent, name;
    uint32_t call_file, call_line;
};

void unit_tables_read_lines(struct binary *binary, Dwarf_Die *unit, struct cache_entry *entry);
/** `unit` may be a skeleton. False if something that it refers to is missing, so that the result may improve. */
bool unit_tables_read_scopes(struct binary *binary, Dwarf_Die *unit, struct cache_entry *entry);
