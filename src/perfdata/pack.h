/* Appends to a growing run of bytes, in native order. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

typedef PRECIP_VEC(uint8_t) pack_buffer;

static inline void pack_bytes(pack_buffer *out, const void *bytes, size_t size)
{
    precip_vec_append(out, bytes, size);
}

static inline void pack_u32(pack_buffer *out, uint32_t value)
{
    pack_bytes(out, &value, sizeof(value));
}

static inline void pack_u64(pack_buffer *out, uint64_t value)
{
    pack_bytes(out, &value, sizeof(value));
}

/** With its NUL. */
static inline void pack_text(pack_buffer *out, const char *text)
{
    pack_bytes(out, text, strlen(text) + 1);
}

/** Adds zeroes until what follows `start` is a multiple of `alignment`. */
static inline void pack_pad(pack_buffer *out, size_t start, size_t alignment)
{
    precip_vec_extend(out, (start - out->len) % alignment);
}
