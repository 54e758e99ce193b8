/* DWARF: opening it, and finding the unit that describes an address. */
#pragma once

#include "binary/internal.h"

struct unit {
    uint64_t offset; /* of its DIE in .debug_info */
    bool has_lines, has_scopes;
    struct cache_entry lines, scopes;
};

/** NULL if no unit describes `addr`. With a warm cache this does not open the DWARF. */
struct unit *debug_info_unit_at(struct binary *binary, uint64_t addr);

/** The unit's DIE as it stands in the binary, which for split DWARF is the skeleton with the line table. */
bool debug_info_unit_die(struct binary *binary, const struct unit *unit, Dwarf_Die *die);
/** Replaces a skeleton with its split unit. False if that cannot be found. */
bool debug_info_follow_split(Dwarf_Die *die);

/** Linkers leave the ranges of discarded code at addresses such as 0, where they would cover real code. */
bool debug_info_is_live_range(const struct binary *binary, uint64_t start, uint64_t end);

/** Whether there is enough debug information for caching to beat parsing. */
bool debug_info_is_large(struct binary *binary);

void debug_info_fini(struct binary *binary);
