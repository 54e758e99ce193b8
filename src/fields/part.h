/* The part of a type that an access falls on. */
#pragma once

#include "fields/fields.h"
#include "fields/usage.h"

enum { PART_DEPTH_MAX = 24, PART_RIVALS_MAX = 6 };

/** An access at `offset` plus an unknown multiple of `stride`. */
struct probe {
    int64_t offset;
    uint64_t stride;
    uint64_t size;
    struct usage usage;
    bool is_pair;     /* the multiple is 0 or 1 */
    bool is_variable; /* the type is all there is; behind a pointer there may be an array of it */
};

enum fit { FIT_NONE, FIT_LOOSE, FIT_EXACT, FIT_EXACT_USE };

struct part {
    enum fit fit;
    enum access_outcome outcome; /* why nothing fits */
    struct type *root;           /* the type, without the arrays around it */
    struct type *holder;         /* the innermost struct, or NULL */
    struct type *pointee;        /* what a pointer there points at, or NULL */
    bool is_pointer, in_array, is_indexed;
    uint64_t offset, size; /* in `root`, with every index at 0 */
    int64_t position;      /* the offset of the access in `root`; -1 if it is indexed */
    const struct member *members[PART_DEPTH_MAX];
    size_t depth;
    const char *rivals[PART_RIVALS_MAX]; /* the members inside the last one that fit equally well */
    size_t rival_count;
};

struct part part_find(struct type *type, struct probe probe);

/** What the pointer at this offset of a value points at, as in a slice or an iterator. NULL if there is none. */
struct type *part_pointee(struct type *type, uint64_t offset);

/** Moves an offset that varies, and lies a few strides before a flexible array, into the array. */
int64_t offset_into_tail(struct type *type, int64_t offset, uint64_t stride);

/** The caller frees. */
char *part_path(const struct part *part);

static inline int64_t floor_remainder(int64_t offset, uint64_t size)
{
    int64_t remainder = offset % (int64_t)size;
    return remainder < 0 ? remainder + (int64_t)size : remainder;
}
