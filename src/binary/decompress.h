/* The compression found in ELF files. Results come from malloc, and are NULL for damaged or oversized input. */
#pragma once

#include "binary/elf_file.h"

void *decompress_xz(struct precip_bytes packed, size_t *size);

bool decompress_is_needed(const struct elf_section *section);
/** A debug section compressed with zlib or zstd, in the standard form or as .zdebug_*. */
void *decompress_section(const struct elf_file *file, const struct elf_section *section, size_t *size);
