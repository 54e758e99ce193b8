#include "base/map.h"

#include <stddef.h>

enum { FIRST_SLOTS = 16 };

static void place(struct precip_index *index, struct precip_index_slot slot)
{
    uint32_t at = slot.hash & index->mask;
    while (index->slots[at].id_plus_one)
        at = (at + 1) & index->mask;
    index->slots[at] = slot;
}

static void grow(struct precip_index *index)
{
    struct precip_index old = *index;
    size_t old_slots = old.slots ? (size_t)old.mask + 1 : 0;
    size_t slots = MAX(old_slots * 2, FIRST_SLOTS);
    if (slots > UINT32_MAX)
        precip_out_of_memory();
    index->slots = precip_alloc(slots, sizeof(*index->slots));
    index->mask = slots - 1;
    for (size_t i = 0; i < old_slots; i++)
        if (old.slots[i].id_plus_one)
            place(index, old.slots[i]);
    free(old.slots);
}

void precip_index_add(struct precip_index *index, uint32_t hash, uint32_t id)
{
    if (!index->slots || index->count > index->mask / 2)
        grow(index);
    place(index, (struct precip_index_slot){hash, id + 1});
    index->count++;
}

void precip_index_fini(struct precip_index *index)
{
    free(index->slots);
    *index = (struct precip_index){0};
}

void precip_map_fini(void *map)
{
    typedef PRECIP_MAP(char) any_map;
    precip_index_fini((struct precip_index *)((char *)map + offsetof(any_map, index)));
    precip_vec_fini(map);
}
