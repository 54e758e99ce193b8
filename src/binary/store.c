#include <stdarg.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <time.h>

#include "binary/debug_info.h"
#include "binary/debuginfod.h"
#include "binary/demangle.h"
#include "binary/jit.h"
#include "binary/kernel.h"
#include "binary/locate.h"
#include "binary/running_kernel.h"
#include "binary/stamp.h"
#include "perfdata/recording.h"

struct binary_store *binary_store_new(const struct binary_options *options)
{
    struct binary_store *store = precip_new(struct binary_store);
    store->options = *options;
    store->origin = (struct origin){.arch_name = "", .hostname = "", .os_release = "", .this_machine = options->live};
    store->kernel = running_kernel_new();
    cache_init(&store->cache);
    if (options->symfs && access(options->symfs, X_OK))
        precip_notice(&options->notices, "cannot search %s: %s", options->symfs, strerror(errno));
    return store;
}

void binary_store_free(struct binary_store *store)
{
    if (!store)
        return;
    precip_vec_each (copier, &store->copiers)
        pthread_join(*copier, NULL);
    precip_vec_fini(&store->copiers);
    precip_vec_each (binary, &store->binaries) {
        jit_fini(*binary);
        debug_info_fini(*binary);
        free(*binary);
    }
    precip_vec_each (file, &store->files)
        elf_file_free(*file);
    debuginfod_free(store->debuginfod);
    sources_free(store->sources);
    running_kernel_free(store->kernel);
    kallsyms_fini(&store->given_kallsyms);
    precip_vec_fini(&store->binaries);
    precip_vec_fini(&store->files);
    precip_vec_fini(&store->frames);
    precip_vec_fini(&store->watched_jits);
    precip_map_fini(&store->by_identity);
    precip_map_fini(&store->demangled);
    precip_strings_fini(&store->strings);
    cache_fini(&store->cache);
    free(store);
}

static bool contradicts(const char *recorded, const char *here)
{
    return *recorded && strcmp(recorded, here) != 0;
}

void binary_store_set_origin(struct binary_store *store, const struct recording *recording)
{
    struct utsname here = {0};
    uname(&here);
    const struct perf_event_attr *attr = recording->events.len ? &recording->events.items[0].attr : NULL;
    bool other = contradicts(recording->hostname, here.nodename) || contradicts(recording->os_release, here.release) ||
                 contradicts(recording->arch, here.machine);
    store->origin = (struct origin){
        .arch_name = precip_string_intern(&store->strings, recording->arch),
        .hostname = precip_string_intern(&store->strings, recording->hostname),
        .os_release = precip_string_intern(&store->strings, recording->os_release),
        .this_machine = store->options.live || (!other && *recording->os_release),
        .other_machine = other,
        .monotonic_clock = attr && attr->use_clockid && attr->clockid == CLOCK_MONOTONIC,
        .written_ns = recording->written_ns,
    };
}

size_t binary_store_count(const struct binary_store *store)
{
    return store->binaries.len;
}

struct binary *binary_store_at(const struct binary_store *store, size_t index)
{
    return store->binaries.items[index];
}

struct elf_file *store_own_file(struct binary_store *store, struct elf_file *file)
{
    if (file)
        precip_vec_push(&store->files, file);
    return file;
}

const char *store_format(struct binary_store *store, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    precip_autofree char *text = precip_vformat(format, args);
    va_end(args);
    return precip_string_intern(&store->strings, text);
}

const char *store_demangle(struct binary_store *store, const char *name)
{
    if (store->options.no_demangle || !demangle_applies(name))
        return name;
    __auto_type entry = precip_map_put(&store->demangled, name, NULL);
    if (!entry->plain) {
        precip_autofree char *plain = demangle(name);
        entry->plain = plain ? precip_string_intern(&store->strings, plain) : name;
    }
    return entry->plain;
}

static void name_binary(struct binary *binary)
{
    const char *path = binary->identity.path, *slash = strrchr(path, '/');
    binary->path = path;
    binary->name = slash && slash[1] && strcmp(path, "//anon") != 0 ? slash + 1 : path;
    if (binary->identity.kind == BINARY_KERNEL)
        binary->name = binary->path = store_format(binary->store, "%.*s]", (int)strcspn(path, "]"), path);
    else if (binary->identity.kind == BINARY_MODULE && *path == '/')
        binary->name = kernel_module_name(binary->store, binary->name);
}

struct binary *store_binary(struct binary_store *store, const struct identity *identity)
{
    __auto_type entry = precip_map_put(&store->by_identity, *identity, NULL);
    if (entry->binary)
        return entry->binary;
    struct binary *binary = entry->binary = precip_new(struct binary);
    binary->store = store;
    binary->index = store->binaries.len;
    binary->identity = *identity;
    binary->origin = store->origin;
    binary->build_id = identity->build_id;
    name_binary(binary);
    precip_vec_push(&store->binaries, binary);
    return binary;
}

static enum binary_kind kind_of(const struct record *record)
{
    const char *path = record->mmap.path;
    if (record_cpumode(record) == PERF_RECORD_MISC_KERNEL || record_cpumode(record) == PERF_RECORD_MISC_GUEST_KERNEL)
        return starts_with(path, "[kernel.kallsyms") || starts_with(path, "[guest.kernel") ? BINARY_KERNEL
                                                                                           : BINARY_MODULE;
    if (starts_with(path, "[vdso"))
        return BINARY_VDSO;
    return *path == '[' || starts_with(path, "//anon") ? BINARY_DATA : BINARY_FILE;
}

static struct identity identify(struct binary_store *store, const struct record *record)
{
    const struct record_mmap *mmap = &record->mmap;
    struct identity identity = {
        .path = precip_string_intern(&store->strings, mmap->path), .build_id = mmap->build_id, .kind = kind_of(record)};
    if (identity.kind == BINARY_KERNEL) {
        identity.start = mmap->file_offset;
    } else if (identity.kind == BINARY_MODULE) {
        identity.start = mmap->start;
        identity.length = mmap->length;
    } else if (identity.kind == BINARY_VDSO) {
        identity.is_32_bit = mmap->start <= UINT32_MAX;
    } else if (identity.kind == BINARY_FILE && !mmap->build_id.size) {
        identity.device = makedev(mmap->major, mmap->minor);
        identity.inode = mmap->inode;
        identity.generation = mmap->generation;
    }
    return identity;
}

/* The file was overwritten before the recorder heard that it had been mapped. */
static struct binary *lost_binary(struct binary_store *store, struct identity identity)
{
    identity.generation |= STAMP_OF_LOST_FILE;
    struct binary *binary = store_binary(store, &identity);
    binary->parts_tried |= PART_FILE;
    binary->problem = "the file was overwritten as soon as it had run";
    return binary;
}

/* A running process's files are opened at once, while it and its mounts are still there. */
static struct binary *running_binary(struct binary_store *store, struct identity identity, const struct record *record)
{
    if (identity.inode && record->time_ns && store->origin.monotonic_clock &&
        file_rewritten_since(identity.path, identity.inode, record->time_ns))
        return lost_binary(store, identity);
    struct binary *binary = store_binary(store, &identity);
    if (!identity.build_id.size && binary->file &&
        (identity.version = file_rewritten_at(binary->path, &binary->file->status)))
        binary = store_binary(store, &identity);
    if (!binary->file)
        locate_running_file(binary, record);
    return binary;
}

struct binary *store_mapped_binary(struct binary_store *store, const struct record *record)
{
    struct identity identity = identify(store, record);
    bool is_running = store->options.live && identity.kind == BINARY_FILE && record->mmap.executable;
    struct binary *binary = is_running ? running_binary(store, identity, record) : store_binary(store, &identity);
    if (!binary->pid)
        binary->pid = record->pid;
    return binary;
}

struct binary *store_ksymbol_binary(struct binary_store *store, const struct record *record)
{
    struct identity identity = {.path = precip_string_intern(&store->strings, record->ksymbol.name),
                                .length = record->ksymbol.length,
                                .kind = BINARY_MODULE};
    struct binary *binary = store_binary(store, &identity);
    binary->parts_tried |= PART_FILE | PART_DEBUG_FILE;
    if (binary_first_need(binary, PART_FUNCTIONS)) {
        struct symbol *only = precip_arena_alloc(&store->strings.arena, sizeof(*only));
        only->size = identity.length;
        binary->functions = (struct symbol_table){only, 1, {(const uint8_t *)identity.path, strlen(identity.path) + 1}};
    }
    return binary;
}
