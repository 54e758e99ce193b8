/*
 * The user's cache folder: FOLDER/KEY/NAME, where a key is usually a build id. An entry is a few byte arrays and a
 * checksum. It appears by rename and is never changed in place, so several precips need no lock. Every failure is a
 * miss.
 */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
    CACHE_MAX_PARTS = 4,
    CACHE_MAX_OVERHEAD = 80, /* the most that a file holds besides its parts */
};

struct cache {
    char *folder; /* NULL if there is none to use */
    uint64_t limit;
    PRECIP_VEC(struct precip_bytes) mapped;
    PRECIP_VEC(void *) allocated;
};

/** Each part is aligned to 8 bytes. The first starts the file, so a kept ELF file is still one. */
struct cache_entry {
    struct precip_bytes parts[CACHE_MAX_PARTS];
};

/** Takes the folder and the limit from the environment. */
void cache_init(struct cache *cache);
void cache_fini(struct cache *cache);

/** The caller frees. NULL without a folder. */
char *cache_path(const struct cache *cache, const char *key, const char *name);

/** The bytes live as long as the cache. A damaged entry is removed. */
bool cache_load(struct cache *cache, const char *key, const char *name, struct cache_entry *entry);
/** Any thread may call it. */
bool cache_save(const struct cache *cache, const char *key, const char *name, const struct cache_entry *entry);

/**
 * Maps an entry's first part in place of the mapping `original`, if they are of one size. A damaged entry is removed.
 * Any thread may call it.
 */
bool cache_map_over(const struct cache *cache, const char *key, const char *name, struct precip_bytes original);

/** The size of the entry's file, or 0; counts as a use. */
uint64_t cache_size(const struct cache *cache, const char *key, const char *name);

/** Whether there is a cache, and an entry of this size would leave room for others. */
bool cache_admits(const struct cache *cache, uint64_t size);

/** An entry as it is stored: the pieces, in order. The last is the trailer. */
struct cache_file {
    struct precip_bytes pieces[2 * CACHE_MAX_PARTS + 1];
    struct cache_trailer {
        uint64_t sizes[CACHE_MAX_PARTS];
        uint64_t checksum, magic;
    } trailer;
};

void cache_lay_out(const struct cache_entry *entry, struct cache_file *file);

/** Splits an entry's file into its parts. False if it is damaged. */
bool cache_parse(struct precip_bytes file, struct cache_entry *entry);

/** Gives memory from malloc the lifetime of loaded entries, so that built and loaded tables are alike. */
struct precip_bytes cache_adopt(struct cache *cache, void *memory, size_t size);

struct precip_bytes cache_adopt_mapping(struct cache *cache, struct precip_bytes mapping);

#define cache_adopt_vec(cache, vec) cache_adopt((cache), precip_move(&(vec)->items), (vec)->len * sizeof(*(vec)->items))

static inline uint64_t file_modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * PRECIP_NS_PER_S + status->st_mtim.tv_nsec;
}

/** Counts an entry that cache_admits allowed, and evicts others if the folder is now over its limit. */
void cache_note_growth(const struct cache *cache, uint64_t bytes);
