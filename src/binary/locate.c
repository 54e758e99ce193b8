#include "binary/locate.h"

#include <inttypes.h>
#include <sys/auxv.h>

#include "binary/kernel.h"
#include "binary/search.h"
#include "binary/stamp.h"

#define DELETED_SUFFIX " (deleted)"

struct elf_file *locate_kept_file(struct binary *binary, const char *name)
{
    struct cache *cache = &binary->store->cache;
    struct build_id_text key = binary_cache_key(binary);
    struct cache_entry entry;
    precip_autofree char *path = cache_path(cache, key.hex, name);
    return cache_load(cache, key.hex, name, &entry) ? elf_file_open(path) : NULL;
}

static bool accept_symbols(__attribute__((unused)) struct search *search, const struct elf_file *file)
{
    return elf_file_section(file, ".symtab").handle;
}

static bool predates_recording(const struct binary *binary, const struct elf_file *file)
{
    return !binary->origin.written_ns || file_modified_ns(&file->status) <= binary->origin.written_ns;
}

/* A file system gives a freed inode to the next file, with a new generation. */
static bool is_same_generation(const struct binary *binary, const struct elf_file *file)
{
    uint32_t recorded = binary->identity.generation;
    return !recorded || !file->generation || recorded == file->generation;
}

/* Overlay file systems and btrfs show another device than that of the mapped file, and may add high bits to inodes. */
static bool is_recorded_file(const struct binary *binary, const struct elf_file *file)
{
    const struct identity *recorded = &binary->identity;
    uint64_t stamp = stamp_in(recorded->generation);
    if (stamp ? stamp != stamp_of(file) : !binary->origin.other_machine && !predates_recording(binary, file))
        return false;
    if (!recorded->inode)
        return !(binary->origin.other_machine && binary_is_system_file(binary));
    if ((uint32_t)recorded->inode == (uint32_t)file->status.st_ino)
        return is_same_generation(binary, file);
    if (recorded->device == file->status.st_dev)
        return false;
    /* On this machine, it was a container's file of the same name. From another, it has probably been copied here. */
    return stamp || !(binary->origin.this_machine || binary_is_system_file(binary));
}

/* For a file without a build id. */
static bool is_likely_what_ran(const struct binary *binary, const struct elf_file *file)
{
    const struct arch *arch = arch_by_elf_machine(file->header.e_machine);
    if (arch && *binary->origin.arch_name && arch != arch_by_name(binary->origin.arch_name))
        return false;
    return *search_symfs(binary) || is_recorded_file(binary, file);
}

static bool accept_code(struct search *search, const struct elf_file *file)
{
    bool accepted = search->id.size || is_likely_what_ran(search->binary, file);
    search->saw_other_build |= !accepted;
    return accepted;
}

static struct elf_file *open_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return elf_file_adopt(memcpy(precip_alloc(size, 1), header, size), size);
}

static void find_vdso(struct search *search)
{
    const struct binary *binary = search->binary;
    /* Recordings give a 32-bit process's vdso the name, and so the build id, of the 64-bit one. */
    if (binary->identity.is_32_bit)
        search->id = (struct build_id){0};
    else if (search->id.size || !binary->origin.other_machine)
        search_offer(search, open_own_vdso());
    search_perf_cache(search, "/vdso");
}

static void find_vmlinux(struct search *search)
{
    static const char *const places[][2] = {{"/boot/vmlinux-", ""},
                                            {SYSTEM_DEBUG_FOLDER "/boot/vmlinux-", ""},
                                            {SYSTEM_DEBUG_FOLDER "/lib/modules/", "/vmlinux"},
                                            {"/lib/modules/", "/build/vmlinux"}};
    const struct binary *binary = search->binary;
    const struct binary_options *options = &binary->store->options;
    if (options->vmlinux) {
        search->root = "";
        search_path(search, "%s", options->vmlinux);
        if (!search->found)
            precip_notice(&options->notices, "%s is not used: it is %s", options->vmlinux,
                          search->saw_other_build          ? "not the build that was recorded"
                          : access(options->vmlinux, R_OK) ? "missing, or not readable"
                                                           : "not an ELF file with symbols");
    }
    search->root = search_symfs(binary);
    if (options->kallsyms || (!search->id.size && !*search->root && !binary->origin.this_machine))
        return;
    for (size_t i = 0; i < PRECIP_COUNT(places); i++)
        search_path(search, "%s%s%s", places[i][0], binary->origin.os_release, places[i][1]);
    search_build_id(search, SYSTEM_DEBUG_FOLDER, ".debug");
}

static void find_named_file(struct search *search)
{
    const char *path = search->binary->path;
    int length = strlen(path) - (search->id.size && ends_with(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0);
    search->accepts = accept_code;
    search_path(search, "%.*s", length, path);
    /* As perf does, take a flat folder of files too. */
    if (*search->root)
        search_path(search, "/%s", basename(path));
    search->accepts = search_accept_any;
    search_build_id(search, SYSTEM_DEBUG_FOLDER, "");
    if (!search->id.size)
        return;
    /* The build id makes it safe to look further: outside --symfs, and in a container that still runs. */
    search->root = "";
    if (*search_symfs(search->binary))
        search_path(search, "%.*s", length, path);
    if (search->binary->origin.this_machine)
        search_path(search, "/proc/%d/root%s", search->binary->pid, path);
}

static void explain_missing_file(const struct search *search)
{
    struct binary *binary = search->binary;
    const char *cause = !search->saw_other_build       ? "the file was not found"
                        : binary->origin.other_machine ? "this machine's file is not the one that was recorded"
                                                       : "the file has changed since it was recorded";
    binary->problem =
        store_format(binary->store, "%s; %s", cause,
                     binary->origin.other_machine ? "bring it with `precip archive`, or name its folder with --symfs"
                                                  : "record again, or name a folder with the old one with --symfs");
}

struct elf_file *locate_file(struct binary *binary)
{
    enum binary_kind kind = binary->identity.kind;
    if (!binary_first_need(binary, PART_FILE) || kind == BINARY_JIT || kind == BINARY_DATA)
        return binary->file;
    if (kind == BINARY_KERNEL)
        kernel_identify(binary);
    struct search search = {binary, binary->build_id, kind == BINARY_KERNEL ? accept_symbols : search_accept_any,
                            .root = search_symfs(binary)};
    if (kind == BINARY_VDSO)
        find_vdso(&search);
    else if (kind == BINARY_KERNEL)
        find_vmlinux(&search);
    else
        find_named_file(&search);
    if (kind == BINARY_FILE && search.saw_other_build && !binary_is_system_file(binary))
        binary->store->has_rebuilt_binary = true;
    if (!search.found)
        search_offer(&search, locate_kept_file(binary, KEPT_CODE));
    search_perf_cache(&search, "/elf");
    if (kind == BINARY_FILE)
        search_servers(&search, DEBUGINFOD_CODE);
    if (!search.found)
        explain_missing_file(&search);
    else if (!binary->build_id.size)
        binary->build_id = search.found->build_id;
    return binary->file = search.found;
}

static bool accept_same_inode(struct search *search, const struct elf_file *file)
{
    uint64_t inode = search->binary->identity.inode;
    return search->id.size || !inode || (inode == file->status.st_ino && is_same_generation(search->binary, file));
}

/* An overlay file system shows other numbers than those of the file that it maps. */
static bool accept_unless_replaced(struct search *search, const struct elf_file *file)
{
    return accept_same_inode(search, file) || search->binary->identity.device != file->status.st_dev;
}

void locate_running_file(struct binary *binary, const struct record *record)
{
    struct search search = {binary, binary->build_id, accept_same_inode, .root = ""};
    binary->pid = record->pid;
    search_path(&search, "/proc/%d/root%s", record->pid, binary->path);
    search_path(&search, "%s", binary->path);
    search_path(&search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, record->pid, record->mmap.start,
                record->mmap.start + record->mmap.length);
    if (search.id.size || binary->identity.inode)
        search_path(&search, "/proc/%d/exe", record->pid);
    search.accepts = accept_unless_replaced;
    search_path(&search, "/proc/%d/root%s", record->pid, binary->path);
    if (!search.found)
        return;
    binary->file = search.found;
    binary->build_id = search.found->build_id;
    binary->parts_tried |= PART_FILE;
    binary->problem = NULL;
}
