#include "base/vec.h"

/* Copied in and out, because callers' vectors have other types. */
typedef PRECIP_VEC(char) any_vec;

bool precip_vec_grow(void *vec, size_t extra, size_t item_size)
{
    any_vec grown;
    size_t needed;
    memcpy(&grown, vec, sizeof(grown));
    if (__builtin_add_overflow(grown.len, extra, &needed))
        return false;
    grown.cap = MAX(MAX(needed, grown.cap * 2), 4);
    grown.items = reallocarray(grown.items, grown.cap, item_size);
    if (!grown.items)
        return false;
    memcpy(vec, &grown, sizeof(grown));
    return true;
}

void precip_vec_fini(void *vec)
{
    any_vec held;
    memcpy(&held, vec, sizeof(held));
    free(held.items);
    memset(vec, 0, sizeof(held));
}
