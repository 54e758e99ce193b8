#include "binary/cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"

#define DEFAULT_LIMIT (UINT64_C(2) << 30)
/* "pcpcach1". Archives hold entries too, so a new layout or checksum needs a new digit, and a reader for the old. */
#define TRAILER_MAGIC UINT64_C(0x3168636163706370)

enum {
    PART_ALIGNMENT = 8,
    SMALLEST_MAPPED = 64 << 10, /* smaller entries are read, which is faster and spares the process's mappings */
    CHECKSUM_LANES = 8,
};

/* A number of bytes, with an optional K, M or G. */
static uint64_t limit_from_environment(void)
{
    static const char units[] = "KMG";
    const char *text = getenv("PRECIP_CACHE_LIMIT");
    char *end;
    uint64_t number = text ? strtoull(text, &end, 10) : 0;
    if (!text || end == text)
        return DEFAULT_LIMIT;
    const char *unit = *end ? strchr(units, *end & ~('a' - 'A')) : NULL;
    return unit ? number << (10 * (unit - units + 1)) : number;
}

static char *folder_from_environment(void)
{
    const char *base = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (base && *base == '/')
        return precip_format("%s/precip", base);
    return home && *home == '/' ? precip_format("%s/.cache/precip", home) : NULL;
}

static bool is_someone_elses(const char *folder)
{
    struct stat status;
    return folder && !stat(folder, &status) && status.st_uid != geteuid();
}

void cache_init(struct cache *cache)
{
    *cache = (struct cache){.folder = folder_from_environment(), .limit = limit_from_environment()};
    /* Under `sudo -E` two users have one home, and whoever came first has the usual name. */
    if (is_someone_elses(cache->folder)) {
        precip_autofree char *taken = cache->folder;
        cache->folder = precip_format("%s-%u", taken, geteuid());
    }
    if (is_someone_elses(cache->folder) || !cache->limit)
        free(precip_move(&cache->folder));
}

void cache_fini(struct cache *cache)
{
    precip_vec_each (bytes, &cache->mapped)
        precip_unmap_file(bytes);
    precip_vec_each (memory, &cache->allocated)
        free(*memory);
    precip_vec_fini(&cache->mapped);
    precip_vec_fini(&cache->allocated);
    free(cache->folder);
}

char *cache_path(const struct cache *cache, const char *key, const char *name)
{
    return cache->folder ? precip_format("%s/%s/%s", cache->folder, key, name) : NULL;
}

struct precip_bytes cache_adopt(struct cache *cache, void *memory, size_t size)
{
    precip_vec_push(&cache->allocated, memory);
    return (struct precip_bytes){memory, size};
}

struct precip_bytes cache_adopt_mapping(struct cache *cache, struct precip_bytes mapping)
{
    precip_vec_push(&cache->mapped, mapping);
    return mapping;
}

/* Independent lanes let it run at the speed of memory. */
static uint64_t cache_checksum(struct precip_bytes bytes, uint64_t seed)
{
    uint64_t lanes[CHECKSUM_LANES] = {seed, bytes.size};
    for (; bytes.size >= sizeof(lanes); bytes.data += sizeof(lanes), bytes.size -= sizeof(lanes)) {
#pragma GCC unroll 8
        for (size_t i = 0; i < CHECKSUM_LANES; i++) {
            uint64_t word;
            memcpy(&word, bytes.data + i * sizeof(word), sizeof(word));
            lanes[i] = precip_hash_mix(lanes[i], word);
        }
    }
    return precip_hash_mix(precip_hash(lanes, sizeof(lanes)), precip_hash(bytes.data, bytes.size));
}

static uint64_t entry_checksum(const struct cache_entry *entry)
{
    uint64_t checksum = 0;
    for (size_t i = 0; i < CACHE_MAX_PARTS; i++)
        checksum = cache_checksum(entry->parts[i], checksum);
    return checksum;
}

static bool split_parts(struct precip_bytes parts, const struct cache_trailer *trailer, struct cache_entry *entry)
{
    struct precip_cursor cursor = precip_cursor_over(parts.data, parts.size);
    for (size_t i = 0; i < CACHE_MAX_PARTS; i++) {
        uint64_t size = trailer->sizes[i];
        entry->parts[i] = (struct precip_bytes){precip_cursor_take(&cursor, size, 1), size};
        precip_cursor_take(&cursor, -size % PART_ALIGNMENT, 1);
    }
    return !cursor.failed;
}

bool cache_parse(struct precip_bytes file, struct cache_entry *entry)
{
    struct cache_trailer trailer;
    if (file.size < sizeof(trailer))
        return false;
    file.size -= sizeof(trailer);
    memcpy(&trailer, file.data + file.size, sizeof(trailer));
    return split_parts(file, &trailer, entry) && trailer.magic == TRAILER_MAGIC &&
           trailer.checksum == entry_checksum(entry);
}

static struct precip_bytes read_entry(struct cache *cache, int fd, size_t size)
{
    if (size < SMALLEST_MAPPED) {
        void *memory = precip_alloc(size + 1, 1);
        return cache_adopt(cache, memory, read(fd, memory, size) == (ssize_t)size ? size : 0);
    }
    struct precip_bytes bytes = {mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0), size};
    return bytes.data == MAP_FAILED ? (struct precip_bytes){0} : cache_adopt_mapping(cache, bytes);
}

uint64_t cache_size(const struct cache *cache, const char *key, const char *name)
{
    precip_autofree char *path = cache_path(cache, key, name);
    struct stat status;
    if (!path || stat(path, &status))
        return 0;
    /* Eviction goes by the time of the key's folder. */
    *strrchr(path, '/') = '\0';
    utimensat(AT_FDCWD, path, NULL, 0);
    return status.st_size;
}

bool cache_load(struct cache *cache, const char *key, const char *name, struct cache_entry *entry)
{
    precip_autofree char *path = cache_path(cache, key, name);
    precip_autoclose int fd = cache_size(cache, key, name) ? precip_open_regular(path) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return false;
    if (cache_parse(read_entry(cache, fd, status.st_size), entry))
        return true;
    *entry = (struct cache_entry){0};
    unlink(path);
    return false;
}

bool cache_map_over(const struct cache *cache, const char *key, const char *name, struct precip_bytes original)
{
    if (cache_size(cache, key, name) - original.size > CACHE_MAX_OVERHEAD)
        return false;
    precip_autofree char *path = cache_path(cache, key, name);
    precip_autoclose int fd = precip_open_regular(path);
    precip_scoped(precip_unmap_file) struct precip_bytes file = {0};
    precip_auto(precip_error) *error = precip_map_file(path, &file);
    struct cache_entry entry;
    if (!error && !cache_parse(file, &entry)) {
        unlink(path);
        return false;
    }
    return !error && fd >= 0 && entry.parts[0].size == original.size &&
           mmap((void *)original.data, original.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED;
}

/* Makes the folders that lead to `path`. */
static void make_parents(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || slash == path)
        return;
    *slash = '\0';
    if (mkdir(path, S_IRWXU) && errno == ENOENT) {
        make_parents(path);
        mkdir(path, S_IRWXU);
    }
    *slash = '/';
}

static void lay_out_parts(const struct cache_entry *entry, struct cache_file *file)
{
    static const uint8_t padding[PART_ALIGNMENT];
    struct precip_bytes *piece = file->pieces;
    file->trailer = (struct cache_trailer){.magic = TRAILER_MAGIC};
    for (size_t i = 0; i < CACHE_MAX_PARTS; i++) {
        file->trailer.sizes[i] = entry->parts[i].size;
        *piece++ = entry->parts[i];
        *piece++ = (struct precip_bytes){padding, -entry->parts[i].size % PART_ALIGNMENT};
    }
    *piece = (struct precip_bytes){(const uint8_t *)&file->trailer, sizeof(file->trailer)};
}

void cache_lay_out(const struct cache_entry *entry, struct cache_file *file)
{
    lay_out_parts(entry, file);
    file->trailer.checksum = entry_checksum(entry);
}

/* The checksum is taken from the copy: reading a mapped source that has just been truncated would be fatal. */
static struct precip_error *write_entry(const char *path, const struct cache_entry *entry)
{
    precip_scoped(precip_draft_fini) struct precip_draft draft = {0};
    precip_scoped(precip_unmap_file) struct precip_bytes written = {0};
    PRECIP_TRY(precip_draft_open(&draft, path, S_IRUSR | S_IWUSR));
    struct cache_file file;
    lay_out_parts(entry, &file);
    for (size_t i = 0; i < PRECIP_COUNT(file.pieces) - 1; i++)
        if (!precip_write_all(fileno(draft.file), file.pieces[i].data, file.pieces[i].size))
            return precip_error_errno("cannot write %s", path);
    PRECIP_TRY(precip_map_file(draft.temporary ? draft.temporary : path, &written));
    struct cache_entry copy;
    if (!split_parts(written, &file.trailer, &copy))
        return precip_error_new(EIO, "cannot write %s", path);
    file.trailer.checksum = entry_checksum(&copy);
    fwrite(&file.trailer, sizeof(file.trailer), 1, draft.file);
    return precip_draft_commit(&draft);
}

bool cache_admits(const struct cache *cache, uint64_t size)
{
    return cache->folder && size <= cache->limit / 2;
}

bool cache_save(const struct cache *cache, const char *key, const char *name, const struct cache_entry *entry)
{
    precip_autofree char *path = cache_path(cache, key, name);
    uint64_t size = sizeof(struct cache_trailer);
    for (size_t i = 0; i < CACHE_MAX_PARTS; i++)
        size += entry->parts[i].size;
    if (!path || !cache_admits(cache, size))
        return false;
    struct stat status;
    if (!lstat(path, &status) && !S_ISREG(status.st_mode))
        remove(path);
    make_parents(path);
    precip_auto(precip_error) *error = write_entry(path, entry);
    if (!error)
        cache_note_growth(cache, size);
    return !error;
}
