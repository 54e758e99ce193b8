/* Function extents from .eh_frame, which stripping leaves in place. libdw walks the entries but hides their ranges. */
#include <dwarf.h>

#include "binary/elf_symbols.h"

enum { VALUE_FORMAT = 0x0f, VALUE_BASE = 0x70 };

/* Linkers emit only fixed-size formats here. */
static uint64_t read_value(const struct elf_file *file, struct precip_cursor *cursor, uint8_t encoding)
{
    switch (encoding & VALUE_FORMAT) {
    case DW_EH_PE_absptr:
        return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? precip_cursor_u64(cursor) : precip_cursor_u32(cursor);
    case DW_EH_PE_udata4:
        return precip_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)precip_cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return precip_cursor_u64(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

static uint8_t address_encoding(const struct elf_file *file, const Dwarf_CIE *cie)
{
    struct precip_cursor data =
        elf_file_cursor(file, (struct precip_bytes){cie->augmentation_data, cie->augmentation_data_size});
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return precip_cursor_u8(&data);
        if (*letter == 'L')
            precip_cursor_u8(&data);
        else if (*letter == 'P')
            read_value(file, &data, precip_cursor_u8(&data));
    }
    return DW_EH_PE_absptr;
}

static void add_function(struct symbol_builder *builder, const struct elf_file *file, const Dwarf_FDE *fde,
                         uint8_t encoding, uint64_t fde_addr)
{
    struct precip_cursor cursor = elf_file_cursor(file, (struct precip_bytes){fde->start, fde->end - fde->start});
    uint64_t start = read_value(file, &cursor, encoding) + ((encoding & VALUE_BASE) == DW_EH_PE_pcrel ? fde_addr : 0);
    uint64_t size = read_value(file, &cursor, encoding);
    const GElf_Phdr *segment = elf_file_segment_at(file, start);
    if (!cursor.failed && size && size <= UINT32_MAX && segment && (segment->p_flags & PF_X))
        symbol_builder_add(builder, (struct symbol_candidate){start, .size = size});
}

void eh_frame_add_functions(struct symbol_builder *builder, const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".eh_frame");
    Elf_Data *data = elf_rawdata(section.handle, NULL);
    precip_automap(struct {
        Dwarf_Off key;
        uint8_t encoding;
    }) cies = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         data && data->d_buf && !dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry);
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            precip_map_put(&cies, offset, NULL)->encoding = address_encoding(file, &entry.cie);
            continue;
        }
        __auto_type cie = precip_map_find(&cies, entry.fde.CIE_pointer);
        if (cie)
            add_function(builder, file, &entry.fde, cie->encoding,
                         section.header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf));
    }
}
