/* Turns symbols as files list them, with aliases, labels and overlaps, into a sorted table without any. */
#pragma once

#include "base/arena.h"
#include "binary/binary.h"
#include "binary/cache.h"

/** The `name` of a symbol that has none. */
#define SYMBOL_UNNAMED UINT32_MAX

struct symbol_table {
    const struct symbol *items;
    size_t len;
    struct precip_bytes names;
};

struct symbol_candidate {
    uint64_t start;
    const char *name;      /* NULL for a function known only by its extent */
    uint32_t size;         /* 0 for a label, which runs to the next symbol */
    uint32_t room;         /* how far a label may run */
    uint8_t type, binding; /* STT_*, STB_* */
};

struct symbol_builder {
    PRECIP_VEC(struct symbol_candidate) candidates;
    struct precip_arena arena; /* for names that no file holds */
};

/** The name is borrowed until the table is built. */
void symbol_builder_add(struct symbol_builder *builder, struct symbol_candidate candidate);
/** Fills the entry's first two parts, with memory that the cache owns. */
void symbol_builder_finish(struct symbol_builder *builder, struct cache *cache, struct cache_entry *entry);
void symbol_builder_fini(struct symbol_builder *builder);

/** Of two names for one address, whether `later` is the one that perf shows. */
bool symbol_candidate_wins(const struct symbol_candidate *later, const struct symbol_candidate *earlier);

struct symbol_table symbol_table_from(const struct cache_entry *entry);
const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t addr);

static inline bool symbol_table_holds(const struct symbol_table *table, const struct symbol *symbol)
{
    return (uintptr_t)symbol - (uintptr_t)table->items < table->len * sizeof(*symbol);
}

/** The string at an offset of a pool; NULL if it is not within. */
static inline const char *pool_string(struct precip_bytes pool, uint32_t offset)
{
    return offset < pool.size && !pool.data[pool.size - 1] ? (const char *)pool.data + offset : NULL;
}
