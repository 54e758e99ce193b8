#include "event/pool.h"

#include <dirent.h>
#include <stdarg.h>

#include "base/scope.h"

void *precip_pool_keep(struct precip_pool *pool, void *block)
{
    if (!block)
        return NULL;
    if (!precip_vec_try_reserve(&pool->blocks, 1)) {
        pool->exhausted = true;
        free(block);
        return NULL;
    }
    precip_vec_push(&pool->blocks, block);
    return block;
}

void *precip_pool_alloc(struct precip_pool *pool, size_t count, size_t size)
{
    void *block = precip_pool_keep(pool, calloc(count, size));
    pool->exhausted |= !block;
    return block;
}

char *precip_pool_format(struct precip_pool *pool, const char *format, ...)
{
    static char nothing[1];
    char *text;
    va_list args;
    va_start(args, format);
    bool made = vasprintf(&text, format, args) >= 0 && precip_pool_keep(pool, text);
    va_end(args);
    pool->exhausted |= !made;
    return made ? text : nothing;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

const char *const *precip_pool_folder(struct precip_pool *pool, const char *path)
{
    static const char *const none[] = {NULL};
    precip_autofree struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, versionsort);
    const char **names = count > 0 ? precip_pool_alloc(pool, count + 1, sizeof(*names)) : NULL;
    for (int i = 0; i < count; i++) {
        struct dirent *entry = precip_pool_keep(pool, entries[i]);
        if (names && entry)
            names[i] = entry->d_name;
    }
    return names ? names : none;
}

void precip_pool_fini(struct precip_pool *pool)
{
    precip_vec_each (block, &pool->blocks)
        free(*block);
    precip_vec_fini(&pool->blocks);
}
