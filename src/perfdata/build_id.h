/* What tells one build of a binary from another. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { BUILD_ID_MAX = 20 };

/** Unused bytes are zero, so ids compare and hash as bytes. `size` is 0 where there is none. */
struct build_id {
    uint8_t size;
    uint8_t bytes[BUILD_ID_MAX];
};

struct build_id_text {
    char hex[2 * BUILD_ID_MAX + 1];
};

/** A longer id is cut, as perf cuts it. */
struct build_id build_id_from(const void *bytes, size_t size);

struct build_id_text build_id_text(const struct build_id *id);

/** Old recordings pad short ids with zeros, so sizes are not compared. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return !memcmp(a->bytes, b->bytes, BUILD_ID_MAX);
}
