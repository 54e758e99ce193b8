/*
 * Holds the cache to its size limit. A file keeps a running total, so that the folder is measured only when it seems
 * full. Two precips may lose each other's update, which merely puts that off a little.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "binary/cache.h"

#define TOTAL_FILE "total"

/* Making room for more than is needed keeps a full cache from being measured at every write. */
enum { SPARE_FRACTION = 10 };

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

/* Removes the keys that were used longest ago, and returns the size that is left. */
static uint64_t evict(const char *folder, uint64_t limit)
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
    uint64_t goal = total > limit ? limit - limit / SPARE_FRACTION : limit;
    for (size_t i = 0; i < keys.len && total > goal; i++) {
        visit_key(dirfd(cache), keys.items[i].name, true);
        unlinkat(dirfd(cache), keys.items[i].name, AT_REMOVEDIR);
        total -= keys.items[i].size;
    }
    return total;
}

void cache_note_growth(const struct cache *cache, uint64_t bytes)
{
    precip_autofree char *path = precip_format("%s/" TOTAL_FILE, cache->folder);
    precip_autoclose int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    uint64_t total;
    if (pread(fd, &total, sizeof(total), 0) != sizeof(total) || total > cache->limit - bytes)
        total = evict(cache->folder, cache->limit);
    else
        total += bytes;
    precip_write_all(fd, &total, sizeof(total));
}
