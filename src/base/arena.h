/* Memory for data that dies together, and interned strings on top of it. Zeroed structs are ready to use. */
#pragma once

#include "base/map.h"

struct precip_arena {
    struct precip_arena_block *blocks;
    char *next;
    size_t left, total;
};

/** Zeroed, aligned to 8 bytes, and never moved. */
__attribute__((malloc, returns_nonnull)) void *precip_arena_alloc(struct precip_arena *arena, size_t size);

/** Copies `size` bytes and adds a NUL, so it serves for strings too. */
__attribute__((returns_nonnull)) void *precip_arena_copy(struct precip_arena *arena, const void *bytes, size_t size);

void precip_arena_fini(struct precip_arena *arena);

struct precip_strings {
    PRECIP_VEC(const char *) texts; /* by id */
    struct precip_index index;
    struct precip_arena arena;
};

/** Equal strings get the same dense id. */
uint32_t precip_string_id(struct precip_strings *strings, const char *text);

/** Equal strings get the same pointer, which lives as long as `strings`. */
const char *precip_string_intern(struct precip_strings *strings, const char *text);

void precip_strings_fini(struct precip_strings *strings);
