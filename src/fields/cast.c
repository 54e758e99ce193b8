#include "fields/cast.h"

struct search {
    const struct type *inner;
    struct probe probe;
    struct part found;
    bool is_ambiguous;
};

static void try_reading(struct search *search, struct type *outer, uint64_t inner_offset)
{
    struct probe probe = search->probe;
    probe.offset = (int64_t)(probe.offset + inner_offset);
    struct part part = part_find(outer, probe);
    if (part.fit < FIT_EXACT)
        return;
    if (!search->found.fit)
        search->found = part;
    search->is_ambiguous |= part.holder != search->found.holder || part.offset != search->found.offset;
}

static void try_embeddings(struct search *search, struct type *outer, struct type *within, uint64_t offset,
                           unsigned depth)
{
    struct members members = type_members(within);
    for (const struct member *member = members.items; member < members.items + members.len; member++) {
        if (member->type == search->inner)
            try_reading(search, outer, offset + member->offset);
        else if (depth < PART_DEPTH_MAX && member->type->size >= search->inner->size)
            try_embeddings(search, outer, member->type, offset + member->offset, depth + 1);
    }
}

/* The variables of a function say nothing of the code that was inlined into it. */
static unsigned inlining_at(const struct body *body, uint64_t addr)
{
    unsigned inlining = 0;
    precip_vec_each (cast, &body->casts)
        if (addr >= cast->start && addr < cast->end)
            inlining = MAX(inlining, cast->inlining);
    return inlining;
}

struct part cast_part(const struct body *body, uint64_t addr, struct type *type, struct probe probe)
{
    struct search search = {type_complete(type), probe, .found = {.outcome = ACCESS_OUTSIDE_TYPE}};
    unsigned inlining = inlining_at(body, addr);
    precip_vec_each (cast, &body->casts)
        if (cast->type && cast->inlining == inlining && addr >= cast->start && addr < cast->end)
            try_embeddings(&search, type_complete(cast->type), type_complete(cast->type), 0, 0);
    return search.is_ambiguous ? (struct part){.outcome = ACCESS_PATHS_DISAGREE} : search.found;
}
