/* From a name to a function or variable, which is the reverse of what binary/ does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct found_symbol {
    uint64_t address; /* in the process, or as the file gives it */
    uint64_t size;
    uint64_t file_offset; /* of code */
    bool is_code;
};

/** `name` may be mangled or not. Separate debug files count too. It fails if the name could mean several. */
PRECIP_MUST_USE struct precip_error *symbol_lookup_in_file(const char *path, const char *name,
                                                           struct found_symbol *found);

/** The program's own symbols come before those of its libraries. */
PRECIP_MUST_USE struct precip_error *symbol_lookup_in_process(pid_t pid, const char *name, struct found_symbol *found);
