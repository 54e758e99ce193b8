/* Go's own table of functions and lines, .gopclntab, which even `-s -w` leaves in. Go 1.16 and later. */
#pragma once

#include "binary/internal.h"

/** NULL unless the binary is a Go program. */
const struct go_table *go_table_of(struct binary *binary);

void go_table_add_functions(const struct go_table *table, struct symbol_builder *builder);
struct source_line go_table_line_at(const struct go_table *table, uint64_t addr);
