#include "binary/elf_file.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/file.h"

enum { NOTE_ALIGNMENT = 4 };

struct build_id elf_notes_build_id(struct precip_cursor notes)
{
    while (notes.left) {
        uint64_t name_size = precip_cursor_u32(&notes);
        uint64_t size = precip_cursor_u32(&notes);
        uint32_t type = precip_cursor_u32(&notes);
        const char *name = precip_cursor_take(&notes, roundup(name_size, NOTE_ALIGNMENT), 1);
        const void *value = precip_cursor_take(&notes, size, 1);
        if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
            !memcmp(name, ELF_NOTE_GNU, name_size))
            return build_id_from(value, size);
        precip_cursor_take(&notes, -size % NOTE_ALIGNMENT, 1);
    }
    return (struct build_id){0};
}

/* What the file holds of this range. */
static struct precip_bytes slice(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (offset >= file->bytes.size || !size)
        return (struct precip_bytes){0};
    return (struct precip_bytes){file->bytes.data + offset, MIN(size, file->bytes.size - offset)};
}

struct precip_cursor elf_file_cursor(const struct elf_file *file, struct precip_bytes bytes)
{
    bool big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
    return (struct precip_cursor){bytes.data, bytes.size, .swapped = big_endian != (BYTE_ORDER == BIG_ENDIAN)};
}

static void read_notes(struct elf_file *file, struct precip_bytes notes)
{
    if (!file->build_id.size)
        file->build_id = elf_notes_build_id(elf_file_cursor(file, notes));
}

static bool read_headers(struct elf_file *file)
{
    if (!file->elf || !gelf_getehdr(file->elf, &file->header))
        return false;
    file->bytes.data = (const uint8_t *)elf_rawfile(file->elf, &file->bytes.size);
    for (struct elf_section section = {0}; !file->build_id.size && elf_file_next_section(file, &section);)
        if (section.header.sh_type == SHT_NOTE)
            read_notes(file, elf_file_contents(file, &section));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            precip_vec_push(&file->segments, segment);
        else if (segment.p_type == PT_NOTE)
            read_notes(file, slice(file, segment.p_offset, segment.p_filesz));
    }
    return file->bytes.data;
}

struct elf_file *elf_file_open(const char *path)
{
    precip_autoclose int fd = precip_open_regular(path);
    if (fd < 0)
        return NULL;
    precip_auto(elf_file) *file = precip_new(struct elf_file);
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (fstat(fd, &file->status) || !read_headers(file))
        return NULL;
    long generation = 0;
    if (!ioctl(fd, FS_IOC_GETVERSION, &generation))
        file->generation = generation;
    elf_cntl(file->elf, ELF_C_FDDONE);
    file->path = precip_strdup(path);
    return precip_move(&file);
}

struct elf_file *elf_file_adopt(void *image, size_t size)
{
    precip_auto(elf_file) *file = precip_new(struct elf_file);
    file->owned = image;
    elf_version(EV_CURRENT);
    file->elf = elf_memory(image, size);
    return read_headers(file) ? precip_move(&file) : NULL;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    precip_vec_fini(&file->segments);
    free(file->path);
    free(file->owned);
    free(file);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    size_t names;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header) || elf_getshdrstrndx(file->elf, &names))
        return false;
    const char *name = elf_strptr(file->elf, names, section->header.sh_name);
    section->name = name ? name : "";
    return true;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
    for (struct elf_section section = {0}; file && elf_file_next_section(file, &section);)
        if (section.header.sh_type != SHT_NOBITS && !strcmp(section.name, name))
            return section;
    return (struct elf_section){0};
}

struct precip_bytes elf_file_contents(const struct elf_file *file, const struct elf_section *section)
{
    if (!section->handle || section->header.sh_type == SHT_NOBITS)
        return (struct precip_bytes){0};
    return slice(file, section->header.sh_offset, section->header.sh_size);
}

const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t addr)
{
    precip_vec_each (segment, &file->segments)
        if (addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

struct precip_bytes elf_file_bytes_at(const struct elf_file *file, uint64_t addr)
{
    const GElf_Phdr *segment = elf_file_segment_at(file, addr);
    if (!segment || addr - segment->p_vaddr >= segment->p_filesz)
        return (struct precip_bytes){0};
    uint64_t skipped = addr - segment->p_vaddr;
    return slice(file, segment->p_offset + skipped, segment->p_filesz - skipped);
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info").handle || elf_file_section(file, ".zdebug_info").handle;
}
