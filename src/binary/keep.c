/* What a binary leaves in the cache: its files, and tables derived from them. */
#include "binary/kernel.h"
#include "binary/locate.h"

enum { LARGE_FILE = 16 << 20 };

struct file_copy {
    const struct cache *cache;
    struct build_id_text key;
    const char *name, *original_path;
    const struct elf_file *file;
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

struct build_id_text binary_recorded_key(const struct binary *binary)
{
    const struct identity *identity = &binary->identity;
    if (identity->build_id.size)
        return key_of_id(identity->build_id);
    uint64_t facts[] = {hash_text(identity->path), identity->device, identity->inode, identity->generation,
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

bool binary_load_tables(struct binary *binary, const char *kind, struct cache_entry *entry)
{
    precip_autofree char *name = table_name(binary, kind);
    return name && cache_load(&binary->store->cache, binary_cache_key(binary).hex, name, entry);
}

void binary_save_tables(struct binary *binary, const char *kind, const struct cache_entry *entry)
{
    precip_autofree char *name = table_name(binary, kind);
    if (name)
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

/* A copy, since a link would follow a rebuild in place. */
static void *copy_to_cache(void *given)
{
    const struct file_copy *copy = given;
    uint64_t modified_ns = file_modified_ns(&copy->file->status);
    struct cache_entry entry = {{copy->file->bytes, {(const uint8_t *)&modified_ns, sizeof(modified_ns)}}};
    precip_autofree char *path = cache_path(copy->cache, copy->key.hex, copy->name);
    if (cache_save(copy->cache, copy->key.hex, copy->name, &entry) &&
        file_rewritten_at(copy->original_path, &copy->file->status))
        unlink(path);
    return NULL;
}

/* Of two files with one build id, the fuller one stays. A large one is copied while the recording goes on. */
static void keep_file(struct binary *binary, const char *name, const struct elf_file *file, const char *original_path)
{
    struct binary_store *store = binary->store;
    struct file_copy wanted = {&store->cache, binary_cache_key(binary), name, original_path, file};
    if (binary->build_id.size && cache_size(&store->cache, wanted.key.hex, name) >= file->bytes.size)
        return;
    struct file_copy *copy = precip_arena_copy(&store->strings.arena, &wanted, sizeof(wanted));
    pthread_t copier;
    if (file->bytes.size >= LARGE_FILE && !pthread_create(&copier, NULL, copy_to_cache, copy))
        precip_vec_push(&store->copiers, copier);
    else
        copy_to_cache(copy);
}

static void keep_files(struct binary *binary)
{
    struct elf_file *file = binary->file;
    if (file_rewritten_at(binary->path, &file->status))
        return;
    keep_file(binary, KEPT_CODE, file, binary->path);
    /* Read the copy from now on: a mapped file that is rewritten in place changes under its reader. */
    bool may_be_rewritten = file->path && !locate_is_system_path(binary->path) && file->bytes.size < LARGE_FILE;
    struct elf_file *copy = may_be_rewritten ? locate_kept_file(binary, KEPT_CODE) : NULL;
    if (copy)
        binary->file = store_own_file(binary->store, copy);
    const struct elf_file *debug_file = locate_debug_file(binary);
    if (debug_file != file && debug_file != binary->file && !starts_with(debug_file->path, SYSTEM_DEBUG_FOLDER))
        keep_file(binary, KEPT_DEBUG, debug_file, debug_file->path);
}

void binary_keep(struct binary *binary)
{
    if (binary_is_kernel_code(binary)) {
        if (binary_first_need(binary, PART_KEPT))
            kernel_keep(binary);
    } else if (locate_file(binary) && binary_first_need(binary, PART_KEPT)) {
        keep_files(binary);
    }
}
