/* From a mapping's run-time addresses to a binary's own. */
#include "binary/kernel.h"
#include "binary/locate.h"

enum { SMALLEST_PAGE = 4096 };

static uint64_t page_floor(uint64_t value)
{
    return value - value % SMALLEST_PAGE;
}

static uint64_t bias_in(const GElf_Phdr *segment, const struct mapping *mapping)
{
    return segment->p_vaddr - segment->p_offset + mapping->file_offset - mapping->start;
}

static bool spans_same_pages(const GElf_Phdr *segment, const struct mapping *mapping)
{
    uint64_t pages = roundup(segment->p_vaddr + segment->p_memsz, SMALLEST_PAGE) - page_floor(segment->p_vaddr);
    return pages == mapping->end - mapping->start;
}

/* Linkers let segments share a page of the file, so the offset alone does not say which one was mapped. */
static unsigned fit(const GElf_Phdr *segment, const struct mapping *mapping, const uint64_t *likely_bias)
{
    if (mapping->file_offset >= segment->p_offset + segment->p_filesz ||
        (segment->p_offset > mapping->file_offset &&
         segment->p_offset - mapping->file_offset >= mapping->end - mapping->start))
        return 0;
    return (mapping->executable == !!(segment->p_flags & PF_X)) << 4 |
           (likely_bias && *likely_bias == bias_in(segment, mapping)) << 3 |
           (page_floor(segment->p_offset) == mapping->file_offset) << 2 | spans_same_pages(segment, mapping) << 1 | 1;
}

static const GElf_Phdr *mapped_segment(const struct elf_file *file, const struct mapping *mapping,
                                       const struct mapping *neighbour)
{
    static const uint64_t unmoved = 0;
    const uint64_t *likely_bias = file->header.e_type == ET_EXEC ? &unmoved : neighbour ? &neighbour->bias : NULL;
    const GElf_Phdr *best = NULL;
    unsigned best_fit = 0;
    precip_vec_each (segment, &file->segments) {
        unsigned this_fit = fit(segment, mapping, likely_bias);
        if (this_fit > best_fit) {
            best = segment;
            best_fit = this_fit;
        }
    }
    return best;
}

/* A debug file keeps the addresses of the segments but not their offsets. */
static const GElf_Phdr *segment_of_same_size(const struct elf_file *debug_file, const struct mapping *mapping)
{
    precip_vec_each (segment, &debug_file->segments)
        if (mapping->executable && (segment->p_flags & PF_X) && spans_same_pages(segment, mapping))
            return segment;
    return NULL;
}

uint64_t binary_bias(struct binary *binary, const struct mapping *mapping, const struct mapping *neighbour)
{
    switch (binary->identity.kind) {
    case BINARY_KERNEL:
        return kernel_bias(binary);
    case BINARY_MODULE:
        return binary->identity.start ? -binary->identity.start : -mapping->start;
    case BINARY_DATA:
        return 0;
    default:
        break;
    }
    const struct elf_file *file = locate_file(binary);
    const GElf_Phdr *segment;
    /* Old kernels give the vdso's address as its offset. */
    if (binary->identity.kind == BINARY_VDSO)
        return (file && file->segments.len ? file->segments.items[0].p_vaddr : 0) - mapping->start;
    if (file && (segment = mapped_segment(file, mapping, neighbour)))
        return bias_in(segment, mapping);
    if (!file && locate_debug_file(binary) && (segment = segment_of_same_size(binary->debug_file, mapping)))
        return page_floor(segment->p_vaddr) - mapping->start;
    return mapping->file_offset - mapping->start;
}
