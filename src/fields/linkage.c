#include "fields/linkage.h"

#include <gelf.h>

enum { SLOT_SIZE = 8 };

static void read_header(struct linkage *linkage, Elf *elf, const struct arch *arch)
{
    GElf_Ehdr header;
    GElf_Phdr segment;
    linkage->is_fixed = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        uint64_t alignment = MAX(segment.p_align, 1);
        if (segment.p_type == PT_TLS)
            linkage->thread_pointer = (int64_t)(arch->thread_data_offset ? -roundup(arch->thread_data_offset, alignment)
                                                                         : roundup(segment.p_memsz, alignment));
    }
}

static void find_table(struct linkage *linkage, Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names))
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (!strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".got")) {
            linkage->table_start = header.sh_addr;
            linkage->table_end = header.sh_addr + header.sh_size;
        }
    }
}

/* The two architectures' numbers do not collide. */
static void add_slot(struct linkage *linkage, const GElf_Rela *relocation, const GElf_Sym *symbol, const char *name)
{
    struct linkage_slot slot = {.key = relocation->r_offset, .value = value_unknown(ACCESS_UNNAMED_STATIC)};
    int64_t place = (int64_t)(symbol->st_value + relocation->r_addend);
    struct value from_thread_pointer =
        value_subtract(value_at(VALUE_NUMBER, place), value_at(VALUE_NUMBER, linkage->thread_pointer));
    unsigned type = GELF_R_TYPE(relocation->r_info);
    if (symbol->st_shndx == SHN_UNDEF && GELF_R_SYM(relocation->r_info)) {
        slot.symbol = type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT ? name : NULL;
    } else if (type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT || type == R_X86_64_RELATIVE ||
               type == R_AARCH64_RELATIVE) {
        slot.value = value_at(VALUE_STATIC, place);
    } else if (type == R_X86_64_TPOFF64 || type == R_AARCH64_TLS_TPREL) {
        slot.value = from_thread_pointer;
    } else if (type == R_X86_64_TLSDESC || type == R_AARCH64_TLSDESC) {
        slot.value = from_thread_pointer;
        slot.is_argument = true;
    } else if (type == R_X86_64_DTPMOD64 || type == R_AARCH64_TLS_DTPMOD) {
        slot.value = value_at(VALUE_THREAD, place);
        slot.is_argument = true;
    } else if (type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT) {
        return;
    }
    *precip_map_put(&linkage->slots, slot.key, NULL) = slot;
}

static bool in_table(const struct linkage *linkage, uint64_t addr)
{
    return addr >= linkage->table_start && addr < linkage->table_end;
}

static void read_relocations(struct linkage *linkage, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
    Elf_Data *data = elf_getdata(section, NULL), *symbol_data = elf_getdata(symbols, NULL);
    GElf_Shdr symbols_header;
    GElf_Rela relocation;
    if (!gelf_getshdr(symbols, &symbols_header))
        return;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol = {0};
        unsigned type = GELF_R_TYPE(relocation.r_info);
        if (!in_table(linkage, relocation.r_offset) && type != R_X86_64_TLSDESC && type != R_AARCH64_TLSDESC)
            continue;
        gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol);
        add_slot(linkage, &relocation, &symbol, elf_strptr(elf, symbols_header.sh_link, symbol.st_name));
    }
}

/* For a thread-local that no symbol names, the linker writes the offset into the slot after the module's. */
static void add_local_offsets(struct linkage *linkage, struct binary *binary)
{
    precip_vec_each (slot, &linkage->slots) {
        if (slot->value.kind == VALUE_THREAD && !slot->value.offset) {
            struct precip_bytes bytes = binary_bytes(binary, slot->key + SLOT_SIZE);
            struct precip_cursor cursor = precip_cursor_over(bytes.data, bytes.size);
            slot->value.offset = (int64_t)precip_cursor_u64(&cursor);
        }
    }
}

void linkage_init(struct linkage *linkage, struct binary *binary)
{
    Elf *elf = binary_elf(binary);
    GElf_Shdr header;
    *linkage = (struct linkage){0};
    if (!elf)
        return;
    read_header(linkage, elf, binary_arch(binary));
    find_table(linkage, elf);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
        if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
            read_relocations(linkage, elf, section, &header);
    add_local_offsets(linkage, binary);
}

void linkage_fini(struct linkage *linkage)
{
    precip_map_fini(&linkage->slots);
    precip_vec_fini(&linkage->thread_symbols);
}

static void read_thread_symbols(struct linkage *linkage, Elf *elf)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data = header.sh_type == SHT_SYMTAB ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_TLS && symbol.st_shndx != SHN_UNDEF)
                precip_vec_push(&linkage->thread_symbols,
                                (struct thread_symbol){symbol.st_value, symbol.st_size,
                                                       elf_strptr(elf, header.sh_link, symbol.st_name) ?: ""});
    }
}

const struct thread_symbol *linkage_thread_symbol(struct linkage *linkage, struct binary *binary, uint64_t offset)
{
    if (!linkage->has_thread_symbols)
        read_thread_symbols(linkage, dwarf_getelf(binary_dwarf(binary)));
    linkage->has_thread_symbols = true;
    precip_vec_each (symbol, &linkage->thread_symbols)
        if (offset - symbol->start < symbol->size)
            return symbol;
    return NULL;
}

bool linkage_load(const struct linkage *linkage, struct catalog *catalog, uint64_t addr, struct value *value)
{
    if (!in_table(linkage, addr))
        return false;
    const struct linkage_slot *slot = precip_map_find(&linkage->slots, addr);
    const struct catalog_variable *foreign = slot && slot->symbol ? catalog_declaration(catalog, slot->symbol) : NULL;
    if (slot) {
        *value = foreign ? value_pointing_at(foreign->type) : slot->value;
        return true;
    }
    struct precip_bytes bytes = binary_bytes(catalog->binary, addr);
    struct precip_cursor cursor = precip_cursor_over(bytes.data, bytes.size);
    uint64_t content = precip_cursor_u64(&cursor);
    *value = value_at(binary_variable_at(catalog->binary, content) ? VALUE_STATIC : VALUE_NUMBER, (int64_t)content);
    return true;
}

bool linkage_call(const struct linkage *linkage, struct value argument, struct value *result)
{
    const struct linkage_slot *slot =
        argument.kind == VALUE_STATIC ? precip_map_find(&linkage->slots, (uint64_t)argument.offset) : NULL;
    if (slot && slot->is_argument)
        *result = slot->value;
    return slot && slot->is_argument;
}
