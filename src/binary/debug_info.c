#include "binary/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "binary/decompress.h"
#include "binary/locate.h"

enum { SMALLEST_CACHED_FILE = 128 << 10, SMALLEST_CACHED_SECTION = 32 << 10 };

struct unit_range {
    uint64_t start, end, unit_offset;
};

struct unit_index {
    const struct unit_range *ranges; /* by start */
    size_t count;
    PRECIP_MAP(struct {
        uint64_t key;
        struct unit unit;
    }) units;
};

void debug_info_fini(struct binary *binary)
{
    if (binary->units)
        precip_map_fini(&binary->units->units);
    free(binary->units);
    if (binary->eh_frame)
        dwarf_cfi_end(binary->eh_frame);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
}

bool debug_info_is_large(struct binary *binary)
{
    const struct elf_file *file = locate_debug_file(binary);
    return file && file->bytes.size >= SMALLEST_CACHED_FILE;
}

static struct precip_bytes plain_section(struct binary *binary, const struct elf_file *file,
                                         const struct elf_section *section)
{
    precip_autofree char *kind =
        precip_format("%s-%zu", file == binary->debug_file ? "section" : "shared", elf_ndxscn(section->handle));
    bool worth_caching = section->header.sh_size >= SMALLEST_CACHED_SECTION;
    struct precip_bytes plain = worth_caching ? binary_cache_load(binary, kind) : (struct precip_bytes){0};
    if (plain.size)
        return plain;
    size_t size;
    void *memory = decompress_section(file, section, &size);
    plain = cache_adopt(&binary->store->cache, memory, memory ? size : 0);
    if (memory && worth_caching)
        binary_cache_save(binary, kind, plain);
    return plain;
}

/* libdw would inflate every section on every run, and older versions lack zstd. So it is handed plain ones. */
static Dwarf *open_dwarf(struct binary *binary, const struct elf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        Elf_Data *data = decompress_is_needed(&section) ? elf_getdata(section.handle, NULL) : NULL;
        if (!data || !strstr(section.name, "debug_"))
            continue;
        struct precip_bytes plain = plain_section(binary, file, &section);
        *data = (Elf_Data){(void *)plain.data, ELF_T_BYTE, EV_CURRENT, plain.size, .d_align = 1};
        section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section.handle, &section.header);
    }
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static bool names_special_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* False if libdw, left to look for the file itself, would open a FIFO or a device. */
static bool attach_shared_dwarf(struct binary *binary)
{
    const char *name;
    const void *id_bytes;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &id_bytes);
    if (id_size <= 0)
        return true;
    struct build_id id = build_id_from(id_bytes, id_size);
    binary->shared_file = locate_shared_debug_file(binary, name, &id);
    if (binary->shared_file && (binary->shared_dwarf = open_dwarf(binary, binary->shared_file)))
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    /* Nor may it take a file of another build. */
    return binary->shared_dwarf || *name != '/' || access(name, F_OK) != 0;
}

Dwarf *binary_dwarf(struct binary *binary)
{
    if (!binary_first_need(binary, PART_DWARF))
        return binary->dwarf;
    const struct elf_file *file = locate_dwarf_file(binary);
    /* A module's debug information would first have to be relocated. */
    if (file && file->header.e_type != ET_REL)
        binary->dwarf = open_dwarf(binary, file);
    if (binary->dwarf && !attach_shared_dwarf(binary))
        dwarf_end(precip_move(&binary->dwarf));
    return binary->dwarf;
}

bool debug_info_is_live_range(const struct binary *binary, uint64_t start, uint64_t end)
{
    const GElf_Phdr *segment = elf_file_segment_at(binary->debug_file, start);
    return start > 1 && start < end && segment && (segment->p_flags & PF_X);
}

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    /* Where units claim the same code, as with inline functions, the linker took the first; it sorts last. */
    return a->start != b->start ? PRECIP_COMPARE(a->start, b->start) : PRECIP_COMPARE(b->unit_offset, a->unit_offset);
}

/* From the units themselves, since clang writes no .debug_aranges. */
static struct precip_bytes find_unit_ranges(struct binary *binary)
{
    PRECIP_VEC(struct unit_range) ranges = {0};
    Dwarf *dwarf = binary_dwarf(binary);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
        /* Asking a skeleton for ranges that it lacks would open its split unit. */
        if (!die.addr || (!dwarf_hasattr(&die, DW_AT_ranges) && !dwarf_hasattr(&die, DW_AT_high_pc)))
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (debug_info_is_live_range(binary, start, end))
                precip_vec_push(&ranges, (struct unit_range){start, end, dwarf_dieoffset(&die)});
    }
    precip_vec_sort(&ranges, by_start);
    return cache_adopt_vec(&binary->store->cache, &ranges);
}

static void index_units(struct binary *binary)
{
    static const char kind[] = "units-1";
    if (!elf_file_has_dwarf(locate_dwarf_file(binary)))
        return;
    struct precip_bytes ranges = binary_cache_load(binary, kind);
    if (!ranges.size) {
        ranges = find_unit_ranges(binary);
        if (ranges.size && debug_info_is_large(binary))
            binary_cache_save(binary, kind, ranges);
    }
    binary->units = precip_new(struct unit_index);
    binary->units->ranges = (const struct unit_range *)ranges.data;
    binary->units->count = ranges.size / sizeof(struct unit_range);
}

struct unit *debug_info_unit_at(struct binary *binary, uint64_t addr)
{
    if (binary_first_need(binary, PART_UNITS))
        index_units(binary);
    struct unit_index *index = binary->units;
    size_t after = index ? precip_upper_bound(index->ranges, index->count, start, addr) : 0;
    if (!after || addr >= index->ranges[after - 1].end)
        return NULL;
    __auto_type entry = precip_map_put(&index->units, index->ranges[after - 1].unit_offset, NULL);
    entry->unit.offset = entry->key;
    return &entry->unit;
}

bool debug_info_unit_die(struct binary *binary, const struct unit *unit, Dwarf_Die *die)
{
    return binary_dwarf(binary) && dwarf_offdie(binary->dwarf, unit->offset, die);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

bool debug_info_follow_split(Dwarf_Die *die)
{
    const char *name = string_attribute(die, DW_AT_dwo_name), *folder = string_attribute(die, DW_AT_comp_dir);
    if (!name && !(name = string_attribute(die, DW_AT_GNU_dwo_name)))
        return true;
    precip_autofree char *path = *name == '/' || !folder ? precip_strdup(name) : precip_format("%s/%s", folder, name);
    Dwarf_Die split;
    if (names_special_file(path) || dwarf_cu_info(die->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr)
        return false;
    *die = split;
    return true;
}

bool binary_unit_at(struct binary *binary, uint64_t addr, Dwarf_Die *unit)
{
    const struct unit *found = debug_info_unit_at(binary, addr);
    return found && debug_info_unit_die(binary, found, unit) && debug_info_follow_split(unit);
}

static Dwarf_CFI *debug_frame(struct binary *binary)
{
    const struct elf_file *file = locate_debug_file(binary);
    if (!binary->dwarf && !elf_file_section(file, ".debug_frame").handle &&
        !elf_file_section(file, ".zdebug_frame").handle)
        return NULL;
    return binary_dwarf(binary) ? dwarf_getcfi(binary->dwarf) : NULL;
}

Dwarf_Frame *binary_cfi_at(struct binary *binary, uint64_t addr)
{
    if (binary_first_need(binary, PART_CFI) && locate_file(binary))
        binary->eh_frame = dwarf_getcfi_elf(binary->file->elf);
    Dwarf_Frame *frame;
    if (binary->eh_frame && !dwarf_cfi_addrframe(binary->eh_frame, addr, &frame))
        return frame;
    Dwarf_CFI *rules = debug_frame(binary);
    return rules && !dwarf_cfi_addrframe(rules, addr, &frame) ? frame : NULL;
}
