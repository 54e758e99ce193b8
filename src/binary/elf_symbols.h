/* The symbols of an ELF file, gathered from every place that can hold some. */
#pragma once

#include "binary/internal.h"

struct symbol_table elf_functions(struct binary *binary);
struct symbol_table elf_variables(struct binary *binary);

/** Whether local functions have names too. */
bool elf_has_full_symbols(struct binary *binary);

/** The address of a symbol of any type in the full symbol table, or 0. */
uint64_t elf_symbol_address(const struct elf_file *file, const char *name);

/** Adds `NAME@plt` for each stub. Stubs of indirect functions are named from what the builder already holds. */
void plt_add_stubs(struct symbol_builder *builder, const struct elf_file *file);

/** Adds the extent of each function that .eh_frame describes. */
void eh_frame_add_functions(struct symbol_builder *builder, const struct elf_file *file);
