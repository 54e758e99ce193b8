#include "binary/elf_symbols.h"

#include "binary/decompress.h"
#include "binary/go_table.h"
#include "binary/locate.h"

/* Below this, building a table is as fast as loading it. */
enum { FEWEST_CACHED_SYMBOLS = 500 };

enum wanted { WANT_FUNCTIONS, WANT_VARIABLES };

struct symbol_reader {
    const struct elf_file *file;
    Elf_Data *data;
    size_t names_section;
    struct precip_bytes names;
    int next;
    GElf_Sym symbol;
    const char *name;
};

static struct symbol_reader read_symbols(const struct elf_file *file, const char *section_name)
{
    struct elf_section section = elf_file_section(file, section_name);
    struct symbol_reader reader = {file, elf_getdata(section.handle, NULL), .names_section = section.header.sh_link};
    const Elf_Data *names = reader.data ? elf_rawdata(elf_getscn(file->elf, reader.names_section), NULL) : NULL;
    if (names && names->d_buf)
        reader.names = (struct precip_bytes){names->d_buf, names->d_size};
    return reader;
}

/* Names lie in another order than their symbols, and each would be a cache miss. */
static void prefetch_name(const struct symbol_reader *reader)
{
    enum { AHEAD = 16 };
    GElf_Sym later;
    if (gelf_getsym(reader->data, reader->next + AHEAD, &later) && later.st_name < reader->names.size)
        __builtin_prefetch(reader->names.data + later.st_name);
}

/* Steps to the next symbol that the file defines and names. */
static bool next_symbol(struct symbol_reader *reader)
{
    while (reader->data && gelf_getsym(reader->data, reader->next++, &reader->symbol)) {
        prefetch_name(reader);
        if (reader->symbol.st_shndx == SHN_UNDEF || !reader->symbol.st_name)
            continue;
        if ((reader->name = elf_strptr(reader->file->elf, reader->names_section, reader->symbol.st_name)))
            return true;
    }
    return false;
}

uint64_t elf_symbol_address(const struct elf_file *file, const char *name)
{
    for (struct symbol_reader reader = read_symbols(file, ".symtab"); next_symbol(&reader);)
        if (!strcmp(reader.name, name))
            return reader.symbol.st_value;
    return 0;
}

static bool is_code_symbol(const struct symbol_reader *reader)
{
    unsigned type = GELF_ST_TYPE(reader->symbol.st_info), visibility = GELF_ST_VISIBILITY(reader->symbol.st_other);
    /* Arm marks runs of code and data with $x and $d, and mold has its own names for stubs. */
    const char *dollar = strrchr(reader->name, '$');
    if (dollar && (type == STT_NOTYPE ? dollar == reader->name : !strcmp(dollar, "$plt") || !strcmp(dollar, "$pltgot")))
        return false;
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && visibility != STV_HIDDEN && visibility != STV_INTERNAL);
}

/* How much of the symbol's section follows it; 0 unless that is a section of the wanted kind. */
static uint64_t room_in_section(const struct symbol_reader *reader, enum wanted wanted, uint64_t start)
{
    const struct elf_file *file = reader->file;
    GElf_Shdr section;
    if (reader->symbol.st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(file->elf, reader->symbol.st_shndx), &section) || !(section.sh_flags & SHF_ALLOC))
        return 0;
    if (wanted == WANT_FUNCTIONS && !(section.sh_flags & SHF_EXECINSTR))
        return 0;
    return start - section.sh_addr < section.sh_size ? section.sh_addr + section.sh_size - start : 0;
}

static void add_symbols(struct symbol_builder *builder, const struct elf_file *file, const char *section_name,
                        enum wanted wanted)
{
    if (!file)
        return;
    /* A kernel module's sections have no addresses; only the place of .text, at the start, is known. */
    size_t only_section = file->header.e_type == ET_REL ? elf_ndxscn(elf_file_section(file, ".text").handle) : 0;
    for (struct symbol_reader reader = read_symbols(file, section_name); next_symbol(&reader);) {
        const GElf_Sym *symbol = &reader.symbol;
        unsigned type = GELF_ST_TYPE(symbol->st_info);
        if (wanted == WANT_FUNCTIONS ? !is_code_symbol(&reader) : (type != STT_OBJECT || !symbol->st_size))
            continue;
        bool is_thumb = file->header.e_machine == EM_ARM && type == STT_FUNC && (symbol->st_value & 1);
        uint64_t start = symbol->st_value - is_thumb;
        uint32_t room = MIN(room_in_section(&reader, wanted, start), UINT32_MAX);
        if (room && (!only_section || symbol->st_shndx == only_section))
            symbol_builder_add(builder,
                               (struct symbol_candidate){start, reader.name, MIN(symbol->st_size, room), room,
                                                         .type = type, .binding = GELF_ST_BIND(symbol->st_info)});
    }
}

/* The compressed symbol table that Fedora and Android leave in stripped files. */
static struct elf_file *open_mini_debug_info(const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".gnu_debugdata");
    size_t size;
    void *image = section.handle ? decompress_xz(elf_file_contents(file, &section), &size) : NULL;
    return image ? elf_file_adopt(image, size) : NULL;
}

static const struct elf_file *file_with_symtab(struct binary *binary)
{
    const struct elf_file *debug_file = locate_debug_file(binary);
    if (elf_file_section(debug_file, ".symtab").handle)
        return debug_file;
    return elf_file_section(binary->file, ".symtab").handle ? binary->file : NULL;
}

bool elf_has_full_symbols(struct binary *binary)
{
    return file_with_symtab(binary) || elf_file_section(binary->file, ".gnu_debugdata").handle || go_table_of(binary);
}

/* In many kernels the vdso's exported functions only jump to local ones, whose names are stripped. */
static void name_jump_targets(struct symbol_builder *builder, struct binary *binary)
{
    const struct arch *arch = binary_arch(binary);
    for (size_t i = 0, count = builder->candidates.len; arch && i < count; i++) {
        struct symbol_candidate exported = builder->candidates.items[i];
        struct insn insn;
        for (uint64_t at = exported.start; exported.binding == STB_GLOBAL && at < exported.start + exported.size &&
                                           arch->decode(binary_bytes(binary, at), at, &insn);
             at += insn.length) {
            if (insn.flow == FLOW_JUMP && !insn.indirect && insn.target - exported.start >= exported.size)
                symbol_builder_add(builder, (struct symbol_candidate){insn.target, exported.name, .type = STT_FUNC});
            if (insn.flow != FLOW_NEXT)
                break;
        }
    }
}

static void add_unlisted_functions(struct symbol_builder *builder, struct binary *binary)
{
    if (!file_with_symtab(binary) && go_table_of(binary))
        go_table_add_functions(binary->go, builder);
    if (binary_kind(binary) == BINARY_VDSO)
        name_jump_targets(builder, binary);
    plt_add_stubs(builder, binary->file);
    eh_frame_add_functions(builder, binary->file);
}

static struct symbol_table load_table(struct binary *binary, enum wanted wanted)
{
    const char *kind = wanted == WANT_FUNCTIONS ? "functions-1" : "variables-1";
    struct cache_entry entry = {0};
    if (binary_load_tables(binary, kind, &entry))
        return symbol_table_from(&entry);
    const struct elf_file *file = locate_file(binary), *full = file_with_symtab(binary);
    precip_auto(elf_file) *mini = full ? NULL : open_mini_debug_info(file);
    precip_scoped(symbol_builder_fini) struct symbol_builder builder = {0};
    add_symbols(&builder, full ? full : mini, ".symtab", wanted);
    add_symbols(&builder, file, ".dynsym", wanted);
    if (wanted == WANT_FUNCTIONS && file && file->header.e_type != ET_REL)
        add_unlisted_functions(&builder, binary);
    symbol_builder_finish(&builder, &binary->store->cache, &entry);
    if (builder.candidates.len >= FEWEST_CACHED_SYMBOLS)
        binary_save_tables(binary, kind, &entry);
    return symbol_table_from(&entry);
}

struct symbol_table elf_functions(struct binary *binary)
{
    return load_table(binary, WANT_FUNCTIONS);
}

struct symbol_table elf_variables(struct binary *binary)
{
    return load_table(binary, WANT_VARIABLES);
}
