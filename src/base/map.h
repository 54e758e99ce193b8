/*
 * The one hash map: a vector of entries in the order they were added, and an index over it. An entry's position is
 * therefore a dense, stable id. A zeroed map is empty; adding moves the entries; nothing is removed singly.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

static inline uint64_t precip_hash_mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t precip_hash(const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        hash = precip_hash_mix(hash, word);
    }
    if (!size)
        return hash;
    word = 0;
    memcpy(&word, at, size);
    return precip_hash_mix(hash, word);
}

/** From hashes to ids. Use it directly for keys of varying length. */
struct precip_index {
    struct precip_index_slot {
        uint32_t hash;
        uint32_t id_plus_one;
    } * slots;
    uint32_t mask, count;
};

void precip_index_add(struct precip_index *index, uint32_t hash, uint32_t id);
void precip_index_fini(struct precip_index *index);

static inline bool precip_index_next(const struct precip_index *index, uint32_t hash, uint32_t *probes, uint32_t *id)
{
    while (index->slots) {
        struct precip_index_slot slot = index->slots[(hash + (*probes)++) & index->mask];
        if (!slot.id_plus_one)
            break;
        *id = slot.id_plus_one - 1;
        if (slot.hash == hash)
            return true;
    }
    return false;
}

static inline void precip_index_prefetch(const struct precip_index *index, uint32_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & index->mask]);
}

/** `id` is each id that was added with this hash. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `id` is a declarator
#define precip_index_each(id, index, hash)                                                                             \
    for (uint32_t id = 0, probes_ = 0; precip_index_next((index), (uint32_t)(hash), &probes_, &(id));)

/** `entry_type` has a member `key`, which is compared by its bytes and so must hold no padding. */
#define PRECIP_MAP(entry_type)                                                                                         \
    struct {                                                                                                           \
        __typeof__(entry_type) *items;                                                                                 \
        size_t len, cap;                                                                                               \
        struct precip_index index;                                                                                     \
    }

#define precip_automap(entry_type) __attribute__((cleanup(precip_map_fini))) PRECIP_MAP(entry_type)

/** Frees the entries and leaves the map empty. */
void precip_map_fini(void *map);

#define precip_map_probe_(map, key_value, hash)                                                                        \
    ({                                                                                                                 \
        __typeof__(*(map)->items) *found_ = NULL;                                                                      \
        precip_index_each (id_, &(map)->index, hash) {                                                                 \
            if ((map)->items && !memcmp(&(map)->items[id_].key, &(key_value), sizeof(key_value))) {                    \
                found_ = &(map)->items[id_];                                                                           \
                break;                                                                                                 \
            }                                                                                                          \
        }                                                                                                              \
        found_;                                                                                                        \
    })

/** The entry with this key, or NULL. */
#define precip_map_find(map, wanted)                                                                                   \
    ({                                                                                                                 \
        __typeof__((map)->items->key) sought_ = (wanted);                                                              \
        uint32_t sought_hash_ = precip_hash(&sought_, sizeof(sought_));                                                \
        precip_map_probe_(map, sought_, sought_hash_);                                                                 \
    })

/** The entry with this key, added and otherwise zeroed if it was missing. `is_new` is a `bool *` or NULL. */
#define precip_map_put(map, wanted, is_new)                                                                            \
    ({                                                                                                                 \
        __typeof__((map)->items->key) key_ = (wanted);                                                                 \
        uint32_t hash_ = precip_hash(&key_, sizeof(key_));                                                             \
        __auto_type entry_ = precip_map_probe_(map, key_, hash_);                                                      \
        bool *is_new_ = (is_new);                                                                                      \
        if (is_new_)                                                                                                   \
            *is_new_ = !entry_;                                                                                        \
        if (!entry_) {                                                                                                 \
            precip_index_add(&(map)->index, hash_, (map)->len);                                                        \
            entry_ = precip_vec_extend(map, 1);                                                                        \
            memcpy(&entry_->key, &key_, sizeof(key_));                                                                 \
        }                                                                                                              \
        entry_;                                                                                                        \
    })

/** Says that this key is about to be looked up. */
#define precip_map_prefetch(map, wanted)                                                                               \
    ({                                                                                                                 \
        __typeof__((map)->items->key) coming_ = (wanted);                                                              \
        precip_index_prefetch(&(map)->index, precip_hash(&coming_, sizeof(coming_)));                                  \
    })

/** The id of the entry that precip_map_put yields. */
#define precip_map_intern(map, wanted, is_new)                                                                         \
    ({                                                                                                                 \
        __auto_type interned_ = precip_map_put(map, wanted, is_new);                                                   \
        (uint32_t)(interned_ - (map)->items);                                                                          \
    })
