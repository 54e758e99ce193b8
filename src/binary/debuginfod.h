/* Fetches files from the servers in DEBUGINFOD_URLS. The client library, which is slow to load, is loaded on demand. */
#pragma once

#include "binary/internal.h"

enum debuginfod_file { DEBUGINFOD_CODE, DEBUGINFOD_DEBUG };

/** The caller frees. NULL if no server is set, none has it, or the store is live and must not wait. */
struct elf_file *debuginfod_fetch(struct binary *binary, const struct build_id *id, enum debuginfod_file which);

void debuginfod_free(struct debuginfod *debuginfod);
