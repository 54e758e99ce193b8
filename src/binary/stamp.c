#include "binary/stamp.h"

#include "base/map.h"
#include "binary/cache.h"

#define MARK_BITS (UINT64_C(0xff) << 56)
#define HASH_BITS (UINT64_C(0xffffff) << 32)

uint64_t stamp_of(const struct elf_file *file)
{
    uint64_t facts[] = {file_modified_ns(&file->status), file->status.st_size};
    return STAMP_OF_LOST_FILE | ((precip_hash(facts, sizeof(facts)) & HASH_BITS) ?: HASH_BITS);
}

uint64_t stamp_in(uint64_t generation)
{
    return (generation & MARK_BITS) == STAMP_OF_LOST_FILE ? generation & (MARK_BITS | HASH_BITS) : 0;
}

uint64_t file_rewritten_at(const char *path, const struct stat *then)
{
    struct stat now;
    if (stat(path, &now) || now.st_ino != then->st_ino || now.st_dev != then->st_dev)
        return 0;
    return file_modified_ns(&now) == file_modified_ns(then) ? 0 : file_modified_ns(&now);
}

bool file_rewritten_since(const char *path, uint64_t inode, uint64_t monotonic_ns)
{
    struct stat status;
    if (stat(path, &status) || status.st_ino != inode)
        return false;
    /* A time that is still to come was set by another clock, and says nothing. */
    uint64_t age_ns = precip_clock_ns(CLOCK_REALTIME) - file_modified_ns(&status);
    return age_ns <= INT64_MAX && monotonic_ns + age_ns < precip_now_ns();
}
