#include "binary/kernel.h"

#include <fcntl.h>

#include "base/file.h"
#include "binary/elf_symbols.h"
#include "binary/kallsyms.h"
#include "binary/locate.h"

enum {
    LAST_SYMBOL_ROOM = 4096,
    LONGEST_FUNCTION = 1 << 20,
    LONGEST_NOTES = 4096,
    KCORE_CHUNK = 256 << 10,
};

/* What is read of the kernel that runs here, and of --kallsyms, on first need. */
struct running_kernel {
    struct build_id build_id;
    bool symbols_read, core_opened;
    char *symbols_text;
    struct kallsyms symbols;
    int core_fd;
    Elf *core;
    PRECIP_MAP(struct {
        uint64_t key;
        struct precip_bytes bytes;
    }) chunks;
};

static struct build_id read_notes(const char *path)
{
    uint8_t notes[LONGEST_NOTES];
    precip_autoclose int fd = precip_open_regular(path);
    ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
    return elf_notes_build_id(precip_cursor_over(notes, MAX(size, 0)));
}

static struct running_kernel *running_kernel(struct binary_store *store)
{
    if (!store->kernel) {
        store->kernel = precip_new(struct running_kernel);
        store->kernel->build_id = read_notes("/sys/kernel/notes");
        store->kernel->core_fd = -1;
    }
    return store->kernel;
}

void running_kernel_free(struct running_kernel *kernel)
{
    if (!kernel)
        return;
    elf_end(kernel->core);
    precip_cleanup_fd(&kernel->core_fd);
    precip_map_fini(&kernel->chunks);
    kallsyms_fini(&kernel->symbols);
    free(kernel->symbols_text);
    free(kernel);
}

const char *kernel_module_name(struct binary_store *store, const char *file_name)
{
    const char *ending = strstr(file_name, ".ko");
    if (!ending)
        return file_name;
    precip_autofree char *name = precip_format("[%.*s]", (int)(ending - file_name), file_name);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return precip_string_intern(&store->strings, name);
}

static struct build_id running_build_id(const struct binary *binary)
{
    if (binary_kind(binary) == BINARY_KERNEL)
        return running_kernel(binary->store)->build_id;
    int length = strlen(binary->name) - strlen("[]");
    if (*binary->name != '[' || length <= 0 || strchr(binary->name, '/'))
        return (struct build_id){0};
    precip_autofree char *path = precip_format("/sys/module/%.*s/notes/.note.gnu.build-id", length, binary->name + 1);
    return read_notes(path);
}

static uint64_t anchor_address(const struct binary *kernel, const struct kernel_anchors *anchors)
{
    return ends_with(kernel->identity.path, "_stext") ? anchors->stext : anchors->text;
}

/* The anchors come early in the list, so this is cheap where the whole list is not. */
static bool is_loaded_as_recorded(const struct binary *kernel)
{
    char head[LONGEST_NOTES] = "";
    precip_autoclose int fd = precip_open_regular("/proc/kallsyms");
    precip_scoped(kallsyms_fini) struct kallsyms symbols = {0};
    if (fd >= 0 && read(fd, head, sizeof(head) - 1) > 0)
        kallsyms_parse(head, &symbols);
    return kernel->identity.start && anchor_address(kernel, &symbols.anchors) == kernel->identity.start;
}

void kernel_identify(struct binary *binary)
{
    if (binary->build_id.size || binary->origin.other_machine || starts_with(binary->path, "[guest"))
        return;
    const struct binary_options *options = &binary->store->options;
    if (options->vmlinux || options->kallsyms)
        return;
    if (binary->origin.this_machine || (binary_kind(binary) == BINARY_KERNEL && is_loaded_as_recorded(binary)))
        binary->build_id = running_build_id(binary);
}

static bool is_running_here(struct binary *binary)
{
    kernel_identify(binary);
    struct build_id running = running_build_id(binary);
    if (binary->build_id.size && running.size)
        return build_id_equal(&binary->build_id, &running);
    return binary->origin.this_machine && !starts_with(binary->path, "[guest");
}

/* Those of --kallsyms, or else the running kernel's. */
static const struct kallsyms *listed_symbols(struct binary_store *store)
{
    struct running_kernel *kernel = running_kernel(store);
    const char *path = store->options.kallsyms;
    if (!kernel->symbols_read) {
        kernel->symbols_read = true;
        kernel->symbols_text = precip_read_text("%s", path ? path : "/proc/kallsyms");
        if (path && !kernel->symbols_text)
            precip_notice(&store->options.notices, "cannot read %s: %s", path, strerror(errno));
        kallsyms_parse(kernel->symbols_text, &kernel->symbols);
    }
    return &kernel->symbols;
}

/* A module's symbols count only if it is still where it was recorded. */
static bool build_table(struct binary *binary, const struct kallsyms *symbols, struct cache_entry *entry)
{
    precip_scoped(symbol_builder_fini) struct symbol_builder builder = {0};
    bool is_module = binary_kind(binary) == BINARY_MODULE;
    uint64_t base = is_module ? binary->identity.start : 0;
    precip_vec_each (line, &symbols->functions) {
        uint64_t start = line->addr - base;
        if (strcmp(line->module, is_module ? binary->name : "") != 0 || (is_module && start >= binary->identity.length))
            continue;
        uint64_t room = is_module ? binary->identity.length - start : LONGEST_FUNCTION;
        symbol_builder_add(&builder, (struct symbol_candidate){start, line->name, .room = MIN(room, LONGEST_FUNCTION)});
    }
    if (!is_module && builder.candidates.len)
        precip_vec_last(&builder.candidates)->room = LAST_SYMBOL_ROOM;
    symbol_builder_finish(&builder, &binary->store->cache, entry);
    void *anchors = precip_arena_copy(&binary->store->strings.arena, &symbols->anchors, sizeof(symbols->anchors));
    entry->parts[2] = (struct precip_bytes){anchors, sizeof(symbols->anchors)};
    return entry->parts[0].size;
}

static bool build_from_perf_cache(struct binary *binary, struct cache_entry *entry)
{
    struct build_id_text id = build_id_text(&binary->build_id);
    const char *home = getenv("HOME");
    if (!home || !binary->build_id.size)
        return false;
    precip_autofree char *text = precip_read_text("%s/.debug/.build-id/%.2s/%s/kallsyms", home, id.hex, id.hex + 2);
    precip_scoped(kallsyms_fini) struct kallsyms symbols = {0};
    kallsyms_parse(text, &symbols);
    return build_table(binary, &symbols, entry);
}

bool kernel_load_kallsyms(struct binary *binary, struct cache_entry *entry)
{
    struct binary_store *store = binary->store;
    if (store->options.kallsyms)
        return build_table(binary, listed_symbols(store), entry);
    kernel_identify(binary);
    struct build_id_text key = binary_cache_key(binary);
    if (cache_load(&store->cache, key.hex, KEPT_KALLSYMS, entry))
        return entry->parts[2].size == sizeof(struct kernel_anchors);
    if (!(is_running_here(binary) && build_table(binary, listed_symbols(store), entry)) &&
        !build_from_perf_cache(binary, entry))
        return false;
    if (binary->build_id.size)
        cache_save(&store->cache, key.hex, KEPT_KALLSYMS, entry);
    return true;
}

void kernel_keep(struct binary *binary)
{
    struct cache_entry entry = {0};
    kernel_identify(binary);
    if (binary->build_id.size && !cache_size(&binary->store->cache, binary_cache_key(binary).hex, KEPT_KALLSYMS))
        kernel_load_kallsyms(binary, &entry);
}

/* The list may come from another boot, when the kernel was loaded elsewhere. */
static void move_to_recorded_address(struct binary *kernel, struct cache_entry *entry)
{
    uint64_t listed = anchor_address(kernel, (const struct kernel_anchors *)entry->parts[2].data);
    if (!listed || !kernel->identity.start || listed == kernel->identity.start)
        return;
    struct symbol *moved = precip_arena_copy(&kernel->store->strings.arena, entry->parts[0].data, entry->parts[0].size);
    for (size_t i = 0; i < entry->parts[0].size / sizeof(*moved); i++)
        moved[i].start += kernel->identity.start - listed;
    entry->parts[0].data = (const uint8_t *)moved;
}

struct symbol_table kernel_functions(struct binary *binary)
{
    bool is_kernel = binary_kind(binary) == BINARY_KERNEL;
    struct cache_entry entry = {0};
    if (is_kernel && locate_file(binary))
        return elf_functions(binary);
    if (kernel_load_kallsyms(binary, &entry)) {
        if (is_kernel)
            move_to_recorded_address(binary, &entry);
        return symbol_table_from(&entry);
    }
    struct symbol_table table = is_kernel ? (struct symbol_table){0} : elf_functions(binary);
    binary->problem = is_running_here(binary)
                          ? "/proc/kallsyms hides its addresses; run as root, or lower kernel.kptr_restrict"
                          : "it is not running here; give --vmlinux or --kallsyms, or bring it with `precip archive`";
    return table;
}

uint64_t kernel_bias(struct binary *binary)
{
    const struct elf_file *file = locate_file(binary);
    const char *bracket = strchr(binary->identity.path, ']');
    if (!file || !binary->identity.start)
        return 0;
    uint64_t linked = elf_symbol_address(file, bracket && bracket[1] ? bracket + 1 : "_text");
    return linked ? linked - binary->identity.start : 0;
}

static struct precip_bytes read_core(struct binary_store *store, uint64_t addr)
{
    const struct running_kernel *kernel = store->kernel;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(kernel->core, i, &segment); i++) {
        uint64_t skipped = addr - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || skipped >= segment.p_filesz)
            continue;
        /* Twice the step, so that a function that starts in one chunk also ends in it. */
        size_t size = MIN(segment.p_filesz - skipped, 2 * KCORE_CHUNK);
        void *copy = precip_alloc(size, 1);
        ssize_t got = pread(kernel->core_fd, copy, size, segment.p_offset + skipped);
        return cache_adopt(&store->cache, copy, MAX(got, 0));
    }
    return (struct precip_bytes){0};
}

/* Only if this very boot was recorded, which the kernel's random address shows. */
static void open_core(struct binary_store *store)
{
    struct running_kernel *kernel = running_kernel(store);
    kernel->core_opened = true;
    precip_vec_each (each, &store->binaries) {
        if (binary_kind(*each) != BINARY_KERNEL || !is_running_here(*each) || !is_loaded_as_recorded(*each))
            continue;
        elf_version(EV_CURRENT);
        kernel->core_fd = precip_open_regular("/proc/kcore");
        kernel->core = kernel->core_fd < 0 ? NULL : elf_begin(kernel->core_fd, ELF_C_READ, NULL);
        return;
    }
}

static struct precip_bytes core_bytes(struct binary *binary, uint64_t run_addr)
{
    struct running_kernel *kernel = running_kernel(binary->store);
    if (!kernel->core_opened)
        open_core(binary->store);
    if (!kernel->core || run_addr < binary->identity.start || binary->origin.other_machine)
        return (struct precip_bytes){0};
    uint64_t skipped = (run_addr - binary->identity.start) % KCORE_CHUNK;
    bool is_new;
    __auto_type chunk = precip_map_put(&kernel->chunks, run_addr - skipped, &is_new);
    if (is_new)
        chunk->bytes = read_core(binary->store, chunk->key);
    if (skipped >= chunk->bytes.size)
        return (struct precip_bytes){0};
    return (struct precip_bytes){chunk->bytes.data + skipped, chunk->bytes.size - skipped};
}

struct precip_bytes kernel_bytes(struct binary *binary, uint64_t addr)
{
    if (!binary->identity.start && binary_kind(binary) == BINARY_MODULE)
        return (struct precip_bytes){0};
    if (binary_kind(binary) == BINARY_MODULE)
        return core_bytes(binary, binary->identity.start + addr);
    const struct elf_file *file = locate_file(binary);
    return file ? elf_file_bytes_at(file, addr) : core_bytes(binary, addr);
}
