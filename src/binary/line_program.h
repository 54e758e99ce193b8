/*
 * Runs a DWARF line program. libdw would too, but it sorts the rows of all sequences together, and those of discarded
 * code, which linkers leave at address 0, then cannot be told from the real code that they overlap.
 */
#pragma once

#include "base/cursor.h"

struct line_state {
    uint64_t addr;
    uint32_t file, line;
    bool ends_sequence;
};

typedef void line_visitor(void *context, const struct line_state *row);

/** `program` starts at the unit's header. Visits the rows in order, up to any damage. */
void line_program_run(struct precip_cursor program, line_visitor *visit, void *context);

/** A LEB128 number. Bits past the 64th are dropped. */
uint64_t read_leb128(struct precip_cursor *cursor, bool is_signed);
