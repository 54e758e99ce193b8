/* What a binary leaves in the cache: its files, and tables derived from them. */
#include "binary/kernel.h"
#include "binary/locate.h"
#include "binary/stamp.h"

enum { LARGE_FILE = 16 << 20 };

struct file_copy {
    const struct cache *cache;
    struct build_id_text key;
    const char *name, *original_path;
    const struct elf_file *file;
    bool may_be_rewritten;
};

static struct build_id_text key_of_id(struct build_id id)
{
    id.size = BUILD_ID_MAX;
    return build_id_text(&id);
}

static uint64_t hash_text(const char *text)
{
    return precip_hash(text, strlen(text));
}

static uint64_t stamped_generation(const struct binary *binary)
{
    bool is_running_file = binary->store->options.live && binary->identity.kind == BINARY_FILE && binary->file;
    return binary->identity.generation | (is_running_file ? stamp_of(binary->file) : 0);
}

void binary_describe(struct binary *binary, struct record_mmap *mmap)
{
    if (!mmap->build_id.size)
        mmap->build_id = *binary_build_id(binary);
    mmap->generation = stamped_generation(binary);
}

struct build_id_text binary_recorded_key(const struct binary *binary)
{
    const struct identity *identity = &binary->identity;
    if (identity->build_id.size)
        return key_of_id(identity->build_id);
    uint64_t facts[] = {hash_text(identity->path), identity->device, identity->inode, stamped_generation(binary),
                        identity->start};
    uint64_t hash = precip_hash(facts, sizeof(facts));
    if (identity->kind == BINARY_JIT)
        hash = precip_hash_mix(hash, identity->version);
    else if (!identity->inode)
        hash = precip_hash_mix(hash + hash_text(binary->origin.hostname), hash_text(binary->origin.os_release));
    struct build_id stand_in = build_id_from(&hash, sizeof(hash));
    return build_id_text(&stand_in);
}

struct build_id_text binary_cache_key(const struct binary *binary)
{
    return binary->build_id.size ? key_of_id(binary->build_id) : binary_recorded_key(binary);
}

/* Stripping keeps the build id, so the sizes of the files are part of the name. NULL if nothing may be cached. */
static char *table_name(struct binary *binary, const char *kind)
{
    const struct elf_file *file = locate_file(binary), *debug_file = locate_debug_file(binary);
    if (!debug_file || !binary->build_id.size)
        return NULL;
    return precip_format("%s.%zx.%zx", kind, file ? file->bytes.size : 0, debug_file->bytes.size);
}

static bool has_changed(const struct elf_file *file)
{
    return file && file->path && file_rewritten_at(file->path, &file->status);
}

bool binary_load_tables(struct binary *binary, const char *kind, struct cache_entry *entry)
{
    precip_autofree char *name = table_name(binary, kind);
    return name && cache_load(&binary->store->cache, binary_cache_key(binary).hex, name, entry);
}

void binary_save_tables(struct binary *binary, const char *kind, const struct cache_entry *entry)
{
    precip_autofree char *name = table_name(binary, kind);
    if (name && !has_changed(binary->file) && !has_changed(binary->debug_file))
        cache_save(&binary->store->cache, binary_cache_key(binary).hex, name, entry);
}

struct precip_bytes binary_cache_load(struct binary *binary, const char *kind)
{
    struct cache_entry entry;
    return binary_load_tables(binary, kind, &entry) ? entry.parts[0] : (struct precip_bytes){0};
}

void binary_cache_save(struct binary *binary, const char *kind, struct precip_bytes bytes)
{
    binary_save_tables(binary, kind, &(struct cache_entry){{bytes}});
}

/* A mapped file that is rewritten in place changes under its reader, so the copy takes its place in memory. */
static bool read_from_copy(const struct file_copy *copy)
{
    return copy->may_be_rewritten && cache_map_over(copy->cache, copy->key.hex, copy->name, copy->file->bytes);
}

/* A copy, since a link would follow a rebuild in place. Of two files with one build id, the fuller one stays. */
static void *copy_to_cache(void *given)
{
    const struct file_copy *copy = given;
    const struct elf_file *file = copy->file;
    if (read_from_copy(copy) || cache_size(copy->cache, copy->key.hex, copy->name) >= file->bytes.size ||
        !cache_save(copy->cache, copy->key.hex, copy->name, &(struct cache_entry){{file->bytes}}))
        return NULL;
    precip_autofree char *path = cache_path(copy->cache, copy->key.hex, copy->name);
    if (file_rewritten_at(copy->original_path, &file->status))
        unlink(path);
    else
        read_from_copy(copy);
    return NULL;
}

/* A large file is copied while the recording goes on. */
static void keep_file(struct binary *binary, const char *name, const struct elf_file *file, const char *original_path)
{
    struct binary_store *store = binary->store;
    struct file_copy wanted = {&store->cache, binary_cache_key(binary),
                               name,          original_path,
                               file,          .may_be_rewritten = file->path && !binary_is_system_file(binary)};
    struct file_copy *copy = precip_arena_copy(&store->strings.arena, &wanted, sizeof(wanted));
    pthread_t copier;
    if (file->bytes.size >= LARGE_FILE && !pthread_create(&copier, NULL, copy_to_cache, copy))
        precip_vec_push(&store->copiers, copier);
    else
        copy_to_cache(copy);
}

static void keep_files(struct binary *binary)
{
    keep_file(binary, KEPT_CODE, binary->file, binary->path);
    const struct elf_file *debug_file = locate_debug_file(binary);
    if (debug_file != binary->file && !starts_with(debug_file->path, SYSTEM_DEBUG_FOLDER))
        keep_file(binary, KEPT_DEBUG, debug_file, debug_file->path);
}

void binary_keep(struct binary *binary)
{
    if (binary_is_kernel(binary)) {
        if (binary_first_need(binary, PART_KEPT))
            kernel_keep(binary);
    } else if (locate_file(binary) && binary_first_need(binary, PART_KEPT)) {
        keep_files(binary);
    }
}
