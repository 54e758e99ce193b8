#include "base/arena.h"

#include <sys/mman.h>

enum { SMALLEST_BLOCK = 1024, SMALL_ARENA = 1 << 20 };

struct precip_arena_block {
    struct precip_arena_block *older;
    size_t mapped; /* the size of its mapping; 0 if it came from the heap */
    char bytes[];
};

/** A large arena takes huge pages: a fault for each small one costs more than the work done on it. */
static struct precip_arena_block *new_block(size_t arena_size, size_t *size)
{
    struct precip_arena_block *block;
    if (MAX(arena_size, *size) < SMALL_ARENA) {
        *size = MAX(*size, MAX(arena_size, SMALLEST_BLOCK));
        return precip_alloc(1, sizeof(*block) + *size);
    }
    size_t mapped = roundup(sizeof(*block) + *size, PRECIP_HUGE_PAGE);
    block = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        precip_out_of_memory();
    /* A few bytes more than whole huge pages are not worth clearing another. */
    madvise(block, MAX(*size / PRECIP_HUGE_PAGE, 1) * PRECIP_HUGE_PAGE, MADV_HUGEPAGE);
    block->mapped = mapped;
    *size = mapped - sizeof(*block);
    return block;
}

void *precip_arena_alloc(struct precip_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        precip_out_of_memory();
    size = roundup(size, sizeof(uint64_t));
    if (!arena->next || size > arena->left) {
        size_t block_size = size;
        struct precip_arena_block *block = new_block(arena->total, &block_size);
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
        if (block->mapped)
            munmap(block, block->mapped);
        else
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
