#include "binary/decompress.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "binary/scan.h"

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    LARGEST_RATIO = 1100, /* just above what zlib can reach */
    LARGEST_XZ_OUTPUT = 256 << 20,
    XZ_STEP = 64 << 10,
};

void *decompress_xz(struct precip_bytes packed, size_t *size)
{
    precip_scoped(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    precip_autovec(uint8_t) plain = {0};
    lzma_ret status = lzma_stream_decoder(&stream, LARGEST_XZ_OUTPUT, 0);
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    while (status == LZMA_OK && plain.len < LARGEST_XZ_OUTPUT) {
        precip_vec_reserve(&plain, XZ_STEP);
        stream.next_out = plain.items + plain.len;
        stream.avail_out = XZ_STEP;
        status = lzma_code(&stream, LZMA_FINISH);
        plain.len = stream.total_out;
    }
    *size = plain.len;
    return status == LZMA_STREAM_END ? precip_move(&plain.items) : NULL;
}

bool decompress_is_needed(const struct elf_section *section)
{
    return (section->header.sh_flags & SHF_COMPRESSED) || starts_with(section->name, ".zdebug");
}

/* Steps over the header, and returns the method. */
static uint32_t read_header(const struct elf_file *file, const struct elf_section *section,
                            struct precip_cursor *cursor, size_t *size)
{
    if (!(section->header.sh_flags & SHF_COMPRESSED)) {
        precip_cursor_take(cursor, strlen("ZLIB"), 1);
        cursor->swapped = BYTE_ORDER != BIG_ENDIAN;
        *size = precip_cursor_u64(cursor);
        return ELFCOMPRESS_ZLIB;
    }
    GElf_Chdr header = {0};
    gelf_getchdr(section->handle, &header);
    precip_cursor_take(cursor, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT), 1);
    *size = header.ch_size;
    return header.ch_type;
}

static bool inflate_exactly(struct precip_cursor packed, void *plain, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        precip_out_of_memory();
    bool whole = libdeflate_zlib_decompress(inflater, packed.at, packed.left, plain, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return whole;
}

void *decompress_section(const struct elf_file *file, const struct elf_section *section, size_t *size)
{
    struct precip_cursor packed = elf_file_cursor(file, elf_file_contents(file, section));
    uint32_t method = read_header(file, section, &packed, size);
    precip_autofree void *plain = packed.failed || *size / LARGEST_RATIO > packed.left ? NULL : malloc(*size);
    if (plain && method == ELFCOMPRESS_ZLIB && inflate_exactly(packed, plain, *size))
        return precip_move(&plain);
    if (plain && method == COMPRESSION_ZSTD && ZSTD_decompress(plain, *size, packed.at, packed.left) == *size)
        return precip_move(&plain);
    return NULL;
}
