/*
 * Reads foreign bytes with checked bounds. A read past the end yields zero or NULL and sets `failed`, which stays
 * set, so a parser checks it once after a run of reads and before it trusts a pointer.
 */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct precip_bytes {
    const uint8_t *data;
    size_t size;
};

struct precip_cursor {
    const uint8_t *at;
    size_t left;
    bool swapped; /* the writer had the other byte order */
    bool failed;
};

static inline struct precip_cursor precip_cursor_over(const void *data, size_t size)
{
    return (struct precip_cursor){.at = data, .left = size};
}

/** Steps over `count` items of `size` bytes and returns the first. */
static inline const void *precip_cursor_take(struct precip_cursor *cursor, uint64_t count, size_t size)
{
    uint64_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > cursor->left || !cursor->at) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    cursor->at += bytes;
    cursor->left -= bytes;
    return cursor->at - bytes;
}

/** Steps over `size` bytes and returns a cursor over them. */
static inline struct precip_cursor precip_cursor_split(struct precip_cursor *cursor, uint64_t size)
{
    const uint8_t *part = precip_cursor_take(cursor, size, 1);
    return (struct precip_cursor){part, part ? size : 0, cursor->swapped, !part};
}

static inline uint8_t precip_cursor_u8(struct precip_cursor *cursor)
{
    const uint8_t *byte = precip_cursor_take(cursor, 1, 1);
    return byte ? *byte : 0;
}

#define PRECIP_CURSOR_READER(bits)                                                                                     \
    static inline uint##bits##_t precip_cursor_u##bits(struct precip_cursor *cursor)                                   \
    {                                                                                                                  \
        uint##bits##_t value = 0;                                                                                      \
        const void *bytes = precip_cursor_take(cursor, 1, sizeof(value));                                              \
        if (bytes)                                                                                                     \
            memcpy(&value, bytes, sizeof(value));                                                                      \
        return cursor->swapped ? bswap_##bits(value) : value;                                                          \
    }
PRECIP_CURSOR_READER(16)
PRECIP_CURSOR_READER(32)
PRECIP_CURSOR_READER(64)

/** Steps over a NUL-terminated string; "" on failure. */
static inline const char *precip_cursor_string(struct precip_cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = precip_cursor_take(cursor, length + 1, 1);
    return text ? text : "";
}
