#include "binary/kernel.h"

#include "base/file.h"
#include "binary/elf_symbols.h"
#include "binary/locate.h"
#include "binary/running_kernel.h"

enum { LAST_SYMBOL_ROOM = 4096, LONGEST_FUNCTION = 1 << 20 };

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
        return running_kernel_build_id();
    bool bracketed = *binary->name == '[' && ends_with(binary->name, "]");
    return bracketed ? running_module_build_id(binary->name + 1, strlen(binary->name) - 2) : (struct build_id){0};
}

static uint64_t anchor_address(const struct binary *kernel, const struct kernel_anchors *anchors)
{
    return ends_with(kernel->identity.path, "_stext") ? anchors->stext : anchors->text;
}

static bool is_loaded_as_recorded(const struct binary *kernel)
{
    struct kernel_anchors anchors = running_kernel_anchors();
    return kernel->identity.start && anchor_address(kernel, &anchors) == kernel->identity.start;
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

static const struct kallsyms *given_symbols(struct binary_store *store)
{
    if (!store->given_kallsyms.text) {
        char *text = precip_read_text("%s", store->options.kallsyms);
        if (!text)
            precip_notice(&store->options.notices, "cannot read %s: %s", store->options.kallsyms, strerror(errno));
        store->given_kallsyms = kallsyms_parse(text ? text : precip_strdup(""));
    }
    return &store->given_kallsyms;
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

/* Where `perf record` leaves a copy of kallsyms. NULL without a build id. */
static const char *perfs_copy(struct binary *binary)
{
    struct build_id_text id = build_id_text(&binary->build_id);
    const char *home = getenv("HOME");
    if (!home || !binary->build_id.size)
        return NULL;
    const char *path = store_format(binary->store, "%s/.debug/.build-id/%.2s/%s/kallsyms", home, id.hex, id.hex + 2);
    return access(path, R_OK) ? NULL : path;
}

static bool build_from_perfs_copy(struct binary *binary, struct cache_entry *entry)
{
    const char *path = perfs_copy(binary);
    precip_scoped(kallsyms_fini) struct kallsyms symbols = kallsyms_parse(path ? precip_read_text("%s", path) : NULL);
    return build_table(binary, &symbols, entry);
}

bool kernel_load_kallsyms(struct binary *binary, struct cache_entry *entry)
{
    struct binary_store *store = binary->store;
    if (store->options.kallsyms)
        return build_table(binary, given_symbols(store), entry);
    kernel_identify(binary);
    struct build_id_text key = binary_cache_key(binary);
    if (cache_load(&store->cache, key.hex, KEPT_KALLSYMS, entry))
        return entry->parts[2].size == sizeof(struct kernel_anchors);
    /* A plain file is read many times faster than the kernel can list its symbols. */
    if (!build_from_perfs_copy(binary, entry) &&
        !(is_running_here(binary) && build_table(binary, running_kernel_symbols(store->kernel), entry)))
        return false;
    if (binary->build_id.size)
        cache_save(&store->cache, key.hex, KEPT_KALLSYMS, entry);
    return true;
}

static bool is_kept(struct binary *binary)
{
    kernel_identify(binary);
    return cache_size(&binary->store->cache, binary_cache_key(binary).hex, KEPT_KALLSYMS);
}

void kernel_keep(struct binary *binary)
{
    struct cache_entry entry = {0};
    if (!is_kept(binary) && binary->build_id.size && cache_admits(&binary->store->cache, 0))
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
    const struct binary_options *options = &binary->store->options;
    if (!binary_first_need(binary, PART_KERNEL_BIAS))
        return binary->kernel_bias;
    const struct elf_file *file = locate_file(binary);
    /* A sample has landed here, so names will be wanted once all are read. */
    if (!file && !options->kallsyms && !options->live && !is_kept(binary) && !perfs_copy(binary) &&
        is_running_here(binary))
        running_kernel_prefetch_symbols(binary->store->kernel);
    const char *bracket = strchr(binary->identity.path, ']');
    uint64_t linked = elf_symbol_address(file, bracket && bracket[1] ? bracket + 1 : "_text");
    return binary->kernel_bias = linked && binary->identity.start ? linked - binary->identity.start : 0;
}

/* Memory holds the recorded code only in the same boot, which the kernel's random address shows. */
static bool is_in_memory_as_recorded(struct binary *binary)
{
    if (!binary->identity.start || !running_kernel_has_code(binary->store->kernel) || !is_running_here(binary))
        return false;
    if (binary_kind(binary) == BINARY_KERNEL)
        return is_loaded_as_recorded(binary);
    precip_vec_each (line, &running_kernel_symbols(binary->store->kernel)->functions)
        if (line->addr - binary->identity.start < binary->identity.length)
            return !strcmp(line->module, binary->name);
    return false;
}

struct precip_bytes kernel_bytes(struct binary *binary, uint64_t addr)
{
    bool is_module = binary_kind(binary) == BINARY_MODULE;
    if (!is_module && locate_file(binary))
        return elf_file_bytes_at(binary->file, addr);
    if (binary_first_need(binary, PART_KERNEL_MEMORY))
        binary->is_in_memory = is_in_memory_as_recorded(binary);
    if (!binary->is_in_memory)
        return (struct precip_bytes){0};
    uint64_t start = binary->identity.start;
    return running_kernel_code(binary->store->kernel, start, is_module ? start + addr : addr);
}
