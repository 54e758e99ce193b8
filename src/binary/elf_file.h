/* An ELF image, mapped or in memory. It holds no descriptor, so thousands can be open. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/scope.h"
#include "base/vec.h"
#include "perfdata/build_id.h"

struct elf_file {
    Elf *elf;
    struct precip_bytes bytes;
    GElf_Ehdr header;
    struct build_id build_id;
    PRECIP_VEC(GElf_Phdr) segments; /* the loaded ones */
    char *path;                     /* NULL for an image in memory */
    struct stat status;
    uint32_t generation; /* of its inode; 0 if the file system does not tell */
    void *owned;
};

struct elf_section {
    Elf_Scn *handle; /* NULL if there is no such section */
    GElf_Shdr header;
    const char *name;
};

/** NULL unless `path` names a regular file that is ELF. */
struct elf_file *elf_file_open(const char *path);
/** Takes over `image`, which came from malloc. NULL unless it is ELF. */
struct elf_file *elf_file_adopt(void *image, size_t size);
void elf_file_free(struct elf_file *file);
PRECIP_DEFINE_AUTO(elf_file)

/** Steps to the next section; start with a zeroed one. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
/** The section of this name, if it has contents. Accepts a NULL file. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);
/** As stored, so perhaps compressed. */
struct precip_bytes elf_file_contents(const struct elf_file *file, const struct elf_section *section);
/** A cursor in the file's byte order. */
struct precip_cursor elf_file_cursor(const struct elf_file *file, struct precip_bytes bytes);

const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t addr);
/** From `addr` to the end of its segment. */
struct precip_bytes elf_file_bytes_at(const struct elf_file *file, uint64_t addr);

bool elf_file_has_dwarf(const struct elf_file *file);

/** The GNU build id among a run of notes. */
struct build_id elf_notes_build_id(struct precip_cursor notes);
