#include "binary/archive.h"

#include <fcntl.h>

#include "base/file.h"
#include "binary/debug_info.h"
#include "binary/jit.h"
#include "binary/kernel.h"
#include "binary/locate.h"
#include "binary/tarball.h"

#define ENTRY_FOLDER "cache/"

struct packer {
    gzFile tarball;
    struct precip_strings members;
};

static void close_tarball(gzFile *tarball)
{
    if (*tarball)
        gzclose(*tarball);
}

static bool pack_entry(struct packer *packer, struct build_id_text key, const char *name,
                       const struct cache_entry *entry)
{
    precip_autofree char *member = precip_format(ENTRY_FOLDER "%s/%s", key.hex, name);
    size_t known = packer->members.texts.len;
    if (precip_string_id(&packer->members, member) < known)
        return true;
    struct cache_file file;
    cache_lay_out(entry, &file);
    tarball_add(packer->tarball, member, file.pieces, PRECIP_COUNT(file.pieces));
    return true;
}

static bool pack_file(struct packer *packer, struct build_id_text key, const char *name, const struct elf_file *file)
{
    return file && pack_entry(packer, key, name, &(struct cache_entry){{file->bytes}});
}

static void pack_debug_files(struct packer *packer, struct binary *binary)
{
    if (locate_dwarf_file(binary) != binary->file)
        pack_file(packer, binary_cache_key(binary), KEPT_DEBUG, binary->debug_file);
    if (elf_file_section(binary->debug_file, ".gnu_debugaltlink").handle && binary_dwarf(binary))
        pack_file(packer, binary_cache_key(binary), KEPT_SHARED_DEBUG, binary->shared_file);
}

static bool pack_binary(struct packer *packer, struct binary *binary)
{
    struct build_id_text key = binary_recorded_key(binary);
    struct cache_entry entry = {0};
    if (binary->jit) {
        entry = jit_find_logs(binary);
        return (entry.parts[JIT_MAP].size || entry.parts[JIT_DUMP].size) && pack_entry(packer, key, KEPT_JIT, &entry);
    }
    if (binary_is_kernel(binary) && !(binary_kind(binary) == BINARY_KERNEL && locate_file(binary)) &&
        kernel_load_kallsyms(binary, &entry))
        return pack_entry(packer, key, KEPT_KALLSYMS, &entry);
    return pack_file(packer, key, KEPT_CODE, locate_file(binary));
}

static size_t pack_binaries(struct packer *packer, const struct archive_contents *contents)
{
    size_t packed = 0;
    for (size_t i = 0; i < contents->binary_count; i++) {
        struct binary *binary = contents->binaries[i];
        if (pack_binary(packer, binary))
            packed++;
        else if (binary_problem(binary))
            precip_notice(&binary->store->options.notices, "%s is left out: %s", binary->name, binary_problem(binary));
        if (!contents->without_debug_files)
            pack_debug_files(packer, binary);
    }
    return packed;
}

struct precip_error *archive_pack(const char *path, const struct archive_contents *contents, size_t *packed)
{
    precip_scoped(precip_unmap_file) struct precip_bytes recording = {0};
    precip_scoped(precip_draft_fini) struct precip_draft draft = {0};
    PRECIP_TRY(precip_map_file(contents->recording, &recording));
    PRECIP_TRY(precip_draft_open(&draft, path, S_IRUSR | S_IWUSR));
    struct packer packer = {.tarball = gzdopen(dup(fileno(draft.file)), "wb1")};
    if (!packer.tarball)
        return precip_error_errno("cannot write %s", path);
    tarball_add(packer.tarball, basename(contents->recording), &recording, 1);
    *packed = pack_binaries(&packer, contents);
    tarball_end(packer.tarball);
    precip_strings_fini(&packer.members);
    if (gzclose(packer.tarball) != Z_OK)
        return precip_error_errno("cannot write %s", path);
    return precip_draft_commit(&draft);
}

static struct precip_error *damaged(const char *path)
{
    return precip_error_new(EINVAL, "%s is damaged, or was not made by `precip archive` of this or an earlier release",
                            path);
}

/* Only what was kept may come from outside, and never a derived table. Cuts `member` into the key and the name. */
static bool split_entry_name(char *member, const char **key, const char **name)
{
    static const char *const kept[] = {KEPT_CODE, KEPT_DEBUG, KEPT_SHARED_DEBUG, KEPT_KALLSYMS, KEPT_JIT};
    if (!starts_with(member, ENTRY_FOLDER))
        return false;
    char *start = member + strlen(ENTRY_FOLDER), *end = start + strspn(start, "0123456789abcdef");
    if (end == start || *end != '/')
        return false;
    *end = '\0';
    *key = start;
    *name = end + 1;
    for (size_t i = 0; i < PRECIP_COUNT(kept); i++)
        if (!strcmp(*name, kept[i]))
            return true;
    return false;
}

static struct precip_error *unpack_entry(const char *path, gzFile tarball, struct tarball_member *member,
                                         struct cache *cache, uint64_t *total)
{
    const char *key, *name;
    if (!split_entry_name(member->name, &key, &name))
        return damaged(path);
    if (!cache_admits(cache, member->size) || (*total += member->size) > cache->limit)
        return precip_error_new(EFBIG,
                                "the binaries in %s do not fit in the cache; raise PRECIP_CACHE_LIMIT, or set "
                                "XDG_CACHE_HOME to a folder of your own",
                                path);
    precip_autofree char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        return precip_error_nomem();
    bool whole = tarball_extract(tarball, member, memory);
    struct cache_entry entry;
    if (fclose(memory) || !whole || !cache_parse((struct precip_bytes){(uint8_t *)bytes, size}, &entry))
        return damaged(path);
    if (cache_size(cache, key, name) < size && !cache_save(cache, key, name, &entry))
        return precip_error_errno("cannot write to the cache in %s", cache->folder);
    return NULL;
}

static struct precip_error *unpack_entries(const char *path, gzFile tarball)
{
    precip_scoped(cache_fini) struct cache cache;
    cache_init(&cache);
    struct tarball_member member;
    enum tarball_step step;
    for (uint64_t total = 0; (step = tarball_next(tarball, &member)) == TARBALL_MEMBER;)
        PRECIP_TRY(unpack_entry(path, tarball, &member, &cache, &total));
    return step == TARBALL_END ? NULL : damaged(path);
}

struct precip_error *archive_unpack(const char *path, bool overwrite, char **recording)
{
    precip_scoped(close_tarball) gzFile tarball = gzopen(path, "rbe");
    struct tarball_member member;
    struct stat status;
    if (!tarball)
        return precip_error_errno("cannot open %s", path);
    if (tarball_next(tarball, &member) != TARBALL_MEMBER || strchr(member.name, '/'))
        return damaged(path);
    if (!*recording)
        *recording = precip_strdup(*member.name && *member.name != '.' ? member.name : "perf.data");
    if (!overwrite && !lstat(*recording, &status))
        return precip_error_new(EEXIST, "%s exists; choose another name with -o, or replace it with -f", *recording);
    precip_scoped(precip_draft_fini) struct precip_draft draft = {0};
    PRECIP_TRY(precip_draft_open(&draft, *recording, S_IRUSR | S_IWUSR));
    if (!tarball_extract(tarball, &member, draft.file))
        return damaged(path);
    if (!ferror(draft.file))
        PRECIP_TRY(unpack_entries(path, tarball));
    return precip_draft_commit(&draft);
}
