#include "binary/tarball.h"

#include <stdlib.h>
#include <sys/param.h>
#include <tar.h>
#include <time.h>

enum { BLOCK = 512, COPY_STEP = 64 << 10, BINARY_NUMBER = 0x80 };

#define LARGEST_OCTAL_SIZE UINT64_C(077777777777)

struct header {
    char name[TARBALL_LONGEST_NAME], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type, link[100];
    char magic[TMAGLEN], version[TVERSLEN], rest[247];
};

_Static_assert(sizeof(struct header) == BLOCK, "a header is one block");

static const uint8_t zeros[2 * BLOCK];

static void put_number(char *field, size_t size, uint64_t value)
{
    bool is_octal = value <= LARGEST_OCTAL_SIZE;
    for (size_t i = size - is_octal; i--; value >>= is_octal ? 3 : 8)
        field[i] = (char)(is_octal ? '0' + value % 8 : value);
    if (!is_octal)
        field[0] = (char)BINARY_NUMBER;
}

static uint64_t get_number(const char *field, size_t size)
{
    bool is_binary = (uint8_t)field[0] == BINARY_NUMBER;
    uint64_t value = 0;
    for (size_t i = is_binary; i < size && (is_binary || (field[i] >= '0' && field[i] <= '7')); i++)
        value = is_binary ? value << 8 | (uint8_t)field[i] : value * 8 + (field[i] - '0');
    return value;
}

static unsigned checksum(struct header header)
{
    unsigned sum = 0;
    memset(header.checksum, ' ', sizeof(header.checksum));
    for (size_t i = 0; i < sizeof(header); i++)
        sum += ((const uint8_t *)&header)[i];
    return sum;
}

void tarball_add(gzFile tarball, const char *name, const struct precip_bytes *pieces, size_t count)
{
    struct header header = {.mode = "0000600", .uid = "0", .gid = "0", .type = REGTYPE, .magic = TMAGIC};
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    memcpy(header.name, name, strnlen(name, sizeof(header.name)));
    memcpy(header.version, TVERSION, TVERSLEN);
    put_number(header.size, sizeof(header.size), size);
    put_number(header.mtime, sizeof(header.mtime), time(NULL));
    put_number(header.checksum, sizeof(header.checksum), checksum(header));
    gzfwrite(&header, 1, sizeof(header), tarball);
    for (size_t i = 0; i < count; i++)
        gzfwrite(pieces[i].data, 1, pieces[i].size, tarball);
    gzfwrite(zeros, 1, -size % BLOCK, tarball);
}

void tarball_end(gzFile tarball)
{
    gzfwrite(zeros, 1, sizeof(zeros), tarball);
}

/* gzip's checksum comes after the last byte. */
static bool ends_intact(gzFile tarball)
{
    int status;
    while (gzgetc(tarball) >= 0) {
    }
    gzerror(tarball, &status);
    return status == Z_OK;
}

enum tarball_step tarball_next(gzFile tarball, struct tarball_member *member)
{
    struct header header;
    if (gzread(tarball, &header, sizeof(header)) != sizeof(header))
        return TARBALL_DAMAGED;
    if (!memcmp(&header, zeros, sizeof(header)))
        return ends_intact(tarball) ? TARBALL_END : TARBALL_DAMAGED;
    *member = (struct tarball_member){.size = get_number(header.size, sizeof(header.size))};
    memcpy(member->name, header.name, sizeof(header.name));
    bool intact = get_number(header.checksum, sizeof(header.checksum)) == checksum(header);
    return intact && header.type == REGTYPE ? TARBALL_MEMBER : TARBALL_DAMAGED;
}

bool tarball_extract(gzFile tarball, const struct tarball_member *member, FILE *out)
{
    char buffer[COPY_STEP];
    for (uint64_t left = member->size; left && !ferror(out);) {
        size_t got = gzfread(buffer, 1, MIN(left, sizeof(buffer)), tarball);
        if (!got)
            return false;
        fwrite(buffer, 1, got, out);
        left -= got;
    }
    return gzfread(buffer, 1, -member->size % BLOCK, tarball) == -member->size % BLOCK;
}
