/* The one growable array. A zeroed vector is empty; growing it moves its items. Macro arguments must be pure. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define PRECIP_VEC(type)                                                                                               \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t len, cap;                                                                                               \
    }

/** Declares a local vector that is freed with its scope: `precip_autovec(int) numbers = {0};` */
#define precip_autovec(type) __attribute__((cleanup(precip_vec_fini))) PRECIP_VEC(type)

bool precip_vec_grow(void *vec, size_t extra, size_t item_size);

/** Frees the items and leaves the vector empty. */
void precip_vec_fini(void *vec);

/** Makes room for `extra` more items; false when memory is short. */
#define precip_vec_try_reserve(vec, extra)                                                                             \
    (((vec)->items && (vec)->cap - (vec)->len >= (size_t)(extra)) ||                                                   \
     precip_vec_grow((vec), (extra), sizeof(*(vec)->items)))

#define precip_vec_reserve(vec, extra) (precip_vec_try_reserve(vec, extra) ? (void)0 : precip_out_of_memory())

#define precip_vec_push(vec, ...)                                                                                      \
    ({                                                                                                                 \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                                               \
        precip_vec_reserve(vec, 1);                                                                                    \
        (void)((vec)->items[(vec)->len++] = pushed_);                                                                  \
    })

/** Adds `count` zeroed items and yields the first. */
#define precip_vec_extend(vec, count)                                                                                  \
    ({                                                                                                                 \
        size_t added_ = (count);                                                                                       \
        precip_vec_reserve(vec, added_);                                                                               \
        (vec)->len += added_;                                                                                          \
        (__typeof__((vec)->items))memset((vec)->items + (vec)->len - added_, 0, added_ * sizeof(*(vec)->items));       \
    })

#define precip_vec_append(vec, source, count)                                                                          \
    ({                                                                                                                 \
        size_t appended_ = (count);                                                                                    \
        precip_vec_reserve(vec, appended_);                                                                            \
        if (appended_)                                                                                                 \
            memcpy((vec)->items + (vec)->len, (source), appended_ * sizeof(*(vec)->items));                            \
        (void)((vec)->len += appended_);                                                                               \
    })

/** Replaces `removed` items at `at` with `inserted` uninitialised ones, and yields the first. */
#define precip_vec_splice(vec, at, removed, inserted)                                                                  \
    ({                                                                                                                 \
        size_t at_ = (at), removed_ = (removed), inserted_ = (inserted);                                               \
        precip_vec_reserve(vec, inserted_);                                                                            \
        memmove((vec)->items + at_ + inserted_, (vec)->items + at_ + removed_,                                         \
                ((vec)->len - at_ - removed_) * sizeof(*(vec)->items));                                                \
        (vec)->len = (vec)->len - removed_ + inserted_;                                                                \
        (vec)->items + at_;                                                                                            \
    })

#define precip_vec_last(vec) (&(vec)->items[(vec)->len - 1])

#define precip_vec_sort(vec, compare)                                                                                  \
    ((vec)->len > 1 ? qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), (compare)) : (void)0)

/** `item` points at each item in turn. Serves maps too. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a declarator
#define precip_vec_each(item, vec)                                                                                     \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)
// NOLINTEND(bugprone-macro-parentheses)

/** In an array sorted by `member`, the number of items whose `member` is at most `value`. */
#define precip_upper_bound(array, count, member, value)                                                                \
    ({                                                                                                                 \
        size_t low_ = 0, left_ = (count);                                                                              \
        for (; left_ > 1; left_ -= left_ / 2) /* without a branch that could be mispredicted */                        \
            low_ += (array)[low_ + left_ / 2].member <= (value) ? left_ / 2 : 0;                                       \
        low_ + (left_ && (array)[low_].member <= (value));                                                             \
    })
