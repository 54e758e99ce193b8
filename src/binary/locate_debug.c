/* The places where debug information is put. */
#include <zlib.h>

#include "binary/locate.h"
#include "binary/search.h"

static bool accept_dwarf(struct search *search, const struct elf_file *file)
{
    if (!elf_file_has_dwarf(file) && !elf_file_section(file, ".symtab").handle)
        return false;
    if (!search->id.size && crc32_z(0, file->bytes.data, file->bytes.size) != search->link_crc)
        return false;
    return elf_file_has_dwarf(file) || !elf_file_section(search->binary->file, ".symtab").handle;
}

static void search_debug_link(struct search *search, const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".gnu_debuglink");
    if (!section.handle)
        return;
    struct precip_cursor link = elf_file_cursor(file, elf_file_contents(file, &section));
    const char *name = precip_cursor_string(&link), *path = search->binary->path;
    precip_cursor_take(&link, -(strlen(name) + 1) % sizeof(uint32_t), 1);
    search->link_crc = precip_cursor_u32(&link);
    int folder = basename(path) - path;
    search_path(search, "%.*s%s", folder, path, name);
    search_path(search, "%.*s.debug/%s", folder, path, name);
    search_path(search, SYSTEM_DEBUG_FOLDER "%.*s%s", folder, path, name);
}

static void search_debug_places(struct search *search, const char *root)
{
    const char *path = search->binary->path;
    search->root = root;
    search_build_id(search, SYSTEM_DEBUG_FOLDER, ".debug");
    search_debug_link(search, search->binary->file);
    if (search->id.size) {
        search_path(search, "%s.debug", path);
        search_path(search, SYSTEM_DEBUG_FOLDER "%s.debug", path);
        search_path(search, SYSTEM_DEBUG_FOLDER "%s", path);
    }
}

struct elf_file *locate_debug_file(struct binary *binary)
{
    if (!binary_first_need(binary, PART_DEBUG_FILE))
        return binary->debug_file;
    struct elf_file *file = locate_file(binary);
    if (elf_file_has_dwarf(file) || (!file && !binary->build_id.size))
        return binary->debug_file = file;
    struct search search = {binary, binary->build_id, .accepts = accept_dwarf};
    if (*search_symfs(binary))
        search_debug_places(&search, search_symfs(binary));
    search_debug_places(&search, "");
    if (binary->pid > 0 && binary->build_id.size && binary->origin.this_machine) {
        precip_autofree char *root = precip_format("/proc/%d/root", binary->pid);
        search_debug_places(&search, root);
    }
    if (!search.found)
        search_offer(&search, locate_kept_file(binary, KEPT_DEBUG));
    /* The file may have been stripped since it was kept. */
    if (!search.found && file &&
        cache_size(&binary->store->cache, binary_cache_key(binary).hex, KEPT_CODE) >
            file->bytes.size + CACHE_MAX_OVERHEAD)
        search_offer(&search, locate_kept_file(binary, KEPT_CODE));
    search_perf_cache(&search, "/debug");
    if (!elf_file_section(file, ".symtab").handle)
        search_perf_cache(&search, "/elf");
    binary->debug_file = search.found ? search.found : file;
    return elf_file_section(binary->debug_file, ".symtab").handle ? binary->debug_file : locate_dwarf_file(binary);
}

struct elf_file *locate_dwarf_file(struct binary *binary)
{
    locate_debug_file(binary);
    if (binary_first_need(binary, PART_SERVED_FILE) && binary_kind(binary) == BINARY_FILE &&
        !elf_file_has_dwarf(binary->debug_file)) {
        struct search search = {binary, binary->build_id, .accepts = accept_dwarf};
        search_servers(&search, DEBUGINFOD_DEBUG);
        if (search.found)
            binary->debug_file = search.found;
    }
    return binary->debug_file;
}

struct elf_file *locate_shared_debug_file(struct binary *binary, const char *name, const struct build_id *id)
{
    struct search search = {binary, *id, search_accept_any, .root = search_symfs(binary)};
    const char *holder = binary->debug_file->path;
    precip_autofree char *real = holder ? realpath(holder, NULL) : NULL;
    search_build_id(&search, SYSTEM_DEBUG_FOLDER, ".debug");
    if (*name == '/')
        search_path(&search, "%s", name);
    search.root = "";
    if (*name == '/')
        search_path(&search, "%s", name);
    if (real)
        search_path(&search, "%.*s%s", (int)(basename(real) - real), real, name);
    search_path(&search, "%.*s%s", (int)(basename(binary->path) - binary->path), binary->path, name);
    if (!search.found)
        search_offer(&search, locate_kept_file(binary, KEPT_SHARED_DEBUG));
    search_servers(&search, DEBUGINFOD_DEBUG);
    return search.found;
}
