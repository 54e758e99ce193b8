#include "base/arena.h"

enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 1024 * 1024 };

struct precip_arena_block {
    struct precip_arena_block *older;
    char bytes[];
};

void *precip_arena_alloc(struct precip_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        precip_out_of_memory();
    size = roundup(size, sizeof(uint64_t));
    if (!arena->next || size > arena->left) {
        size_t block_size = MAX(size, MIN(MAX(arena->total, SMALLEST_BLOCK), LARGEST_BLOCK));
        struct precip_arena_block *block = precip_alloc(1, sizeof(*block) + block_size);
        block->older = arena->blocks;
        *arena = (struct precip_arena){block, block->bytes, block_size, arena->total + block_size};
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *precip_arena_copy(struct precip_arena *arena, const void *bytes, size_t size)
{
    void *copy = precip_arena_alloc(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void precip_arena_fini(struct precip_arena *arena)
{
    for (struct precip_arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct precip_arena){0};
}

uint32_t precip_string_id(struct precip_strings *strings, const char *text)
{
    size_t length = strlen(text);
    uint32_t hash = precip_hash(text, length);
    precip_index_each (id, &strings->index, hash)
        if (!strcmp(strings->texts.items[id], text))
            return id;
    precip_index_add(&strings->index, hash, strings->texts.len);
    precip_vec_push(&strings->texts, precip_arena_copy(&strings->arena, text, length));
    return strings->texts.len - 1;
}

const char *precip_string_intern(struct precip_strings *strings, const char *text)
{
    uint32_t id = precip_string_id(strings, text);
    return strings->texts.items[id];
}

void precip_strings_fini(struct precip_strings *strings)
{
    precip_vec_fini(&strings->texts);
    precip_index_fini(&strings->index);
    precip_arena_fini(&strings->arena);
}
