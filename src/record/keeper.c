#include "record/keeper.h"

#include "base/clock.h"

enum {
    SMALL_CODE_BYTES = 4 << 20,
    LARGE_FILE_BYTES = 32 << 20,
    SHORT_RECORDING_MS = 500,
};

void keeper_init(struct keeper *keeper)
{
    *keeper = (struct keeper){.started_ns = precip_now_ns()};
}

void keeper_fini(struct keeper *keeper)
{
    precip_vec_fini(&keeper->wanted);
}

/* A file stays open until the end even if it is deleted or replaced, so only a rewrite in place can take it away. */
static bool can_wait(struct binary *binary)
{
    size_t size = 0;
    return binary_is_kernel(binary) ||
           (binary_is_system_file(binary) && elf_rawfile(binary_elf(binary), &size) && size > LARGE_FILE_BYTES);
}

void keeper_want(struct keeper *keeper, struct binary *binary)
{
    size_t index = binary_index(binary);
    if (index >= keeper->wanted.len)
        precip_vec_extend(&keeper->wanted, index + 1 - keeper->wanted.len);
    if (!keeper->wanted.items[index] && !can_wait(binary))
        binary_keep(binary);
    keeper->wanted.items[index] = binary;
}

/*
 * Code is wanted from its first sample, so that a library that is merely loaded costs nothing. But a user's own program
 * may be overwritten the moment that it ends.
 */
void keeper_note_mapping(struct keeper *keeper, const struct mapping *mapping)
{
    struct binary *binary = mapping->binary;
    if (binary_kind(binary) == BINARY_FILE && !binary_is_system_file(binary) &&
        mapping->end - mapping->start <= SMALL_CODE_BYTES)
        keeper_want(keeper, binary);
}

void keeper_note_addresses(struct keeper *keeper, struct space *kernel, struct space *user, const uint64_t *addrs,
                           size_t count)
{
    const struct mapping *mapping = NULL;
    for (const uint64_t *addr = addrs; addr < addrs + count; addr++) {
        if (mapping && *addr >= mapping->start && *addr < mapping->end)
            continue;
        mapping = space_mapping_at((int64_t)*addr < 0 ? kernel : user, *addr);
        if (mapping && mapping->executable)
            keeper_want(keeper, mapping->binary);
    }
}

void keeper_finish(struct keeper *keeper)
{
    /* Listing the kernel's symbols would take much of a short recording's time, and they last until a reboot. */
    bool is_short = precip_now_ns() - keeper->started_ns < SHORT_RECORDING_MS * PRECIP_NS_PER_MS;
    precip_vec_each (binary, &keeper->wanted) {
        if (*binary && !(is_short && binary_is_kernel(*binary)))
            binary_keep(*binary);
    }
}
