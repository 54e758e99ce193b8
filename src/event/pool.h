/*
 * Memory that is freed together, for code that may not abort when it runs out. A failure sets `exhausted`, which stays
 * set, and texts and lists of names then come back empty, so a parser checks once at its end. A zeroed pool is ready.
 */
#pragma once

#include "base/vec.h"

struct precip_pool {
    PRECIP_VEC(void *) blocks;
    bool exhausted;
};

/** Takes over a block from malloc and returns it; NULL for NULL, or if memory is short. */
void *precip_pool_keep(struct precip_pool *pool, void *block);

/** Zeroed; NULL if memory is short. */
void *precip_pool_alloc(struct precip_pool *pool, size_t count, size_t size);

__attribute__((format(printf, 2, 3), returns_nonnull)) char *precip_pool_format(struct precip_pool *pool,
                                                                                const char *format, ...);

/** The names in a folder that do not begin with a dot, in order, ending with NULL. None if it cannot be read. */
__attribute__((returns_nonnull)) const char *const *precip_pool_folder(struct precip_pool *pool, const char *path);

void precip_pool_fini(struct precip_pool *pool);
