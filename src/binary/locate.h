/* Finds the files that hold a binary's code and debug information, and refuses those of another build. */
#pragma once

#include "binary/internal.h"

/* The cache's entries for kept files. */
#define KEPT_CODE "elf"
#define KEPT_DEBUG "debug"
#define KEPT_SHARED_DEBUG "dwz"
#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/** The file with the code. If there is none, the binary's `problem` says why. */
struct elf_file *locate_file(struct binary *binary);
/** The file with the DWARF, or failing that with the full symbol table. It may be the one with the code. */
struct elf_file *locate_debug_file(struct binary *binary);
/** The same, but asks debuginfod even if only the DWARF is missing. */
struct elf_file *locate_dwarf_file(struct binary *binary);
/** The file of debug information that dwz has factored out of `debug_file`. */
struct elf_file *locate_shared_debug_file(struct binary *binary, const char *name, const struct build_id *id);

/** Opens the file through the process that has just mapped it. */
void locate_running_file(struct binary *binary, const struct record *record);

/** A file of the cache, if it is intact. The caller frees. */
struct elf_file *locate_kept_file(struct binary *binary, const char *name);
