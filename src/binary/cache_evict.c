/* Holds the cache to its size limit. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/scope.h"
#include "binary/cache.h"

struct key_use {
    const char *name;
    uint64_t used_ns, size;
};

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static bool is_dot_or_dot_dot(const char *name)
{
    return !strcmp(name, ".") || !strcmp(name, "..");
}

/* Measures a key's folder, and empties it if asked to. Links are never followed. */
static struct key_use visit_key(int cache_fd, const char *name, bool remove_entries)
{
    struct key_use use = {.name = name};
    struct stat status;
    int fd = openat(cache_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    precip_scoped(close_folder) DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder || fstat(fd, &status))
        return use;
    use.used_ns = file_modified_ns(&status);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (is_dot_or_dot_dot(entry->d_name) || fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
            continue;
        use.size += status.st_size;
        if (remove_entries)
            unlinkat(fd, entry->d_name, 0);
    }
    return use;
}

static int by_last_use(const void *a, const void *b)
{
    return PRECIP_COMPARE(((const struct key_use *)a)->used_ns, ((const struct key_use *)b)->used_ns);
}

void cache_evict(const char *folder, uint64_t limit)
{
    precip_scoped(close_folder) DIR *cache = opendir(folder);
    precip_scoped(precip_arena_fini) struct precip_arena names = {0};
    precip_autovec(struct key_use) keys = {0};
    uint64_t total = 0;
    for (const struct dirent *entry; cache && (entry = readdir(cache));) {
        if (is_dot_or_dot_dot(entry->d_name))
            continue;
        const char *name = precip_arena_copy(&names, entry->d_name, strlen(entry->d_name));
        precip_vec_push(&keys, visit_key(dirfd(cache), name, false));
        total += precip_vec_last(&keys)->size;
    }
    precip_vec_sort(&keys, by_last_use);
    for (size_t i = 0; i < keys.len && total > limit; i++) {
        visit_key(dirfd(cache), keys.items[i].name, true);
        unlinkat(dirfd(cache), keys.items[i].name, AT_REMOVEDIR);
        total -= keys.items[i].size;
    }
}
