#include "fields/part.h"

enum { SMALLEST_VECTOR = 16 };

static void descend(struct type *type, struct probe probe, struct part *part);

static bool suits_use(const struct type *type, enum use use)
{
    switch (use) {
    case USE_INTEGER:
        return type->kind != TYPE_FLOAT;
    case USE_POINTER:
        return type->kind == TYPE_POINTER;
    default:
        return use == USE_FLOAT && type->kind == TYPE_FLOAT;
    }
}

/* Compilers narrow an access to the bytes that they need, and widen one to move several members at once. */
static void fit_scalar(struct type *type, struct probe probe, struct part *part)
{
    if (probe.stride)
        return;
    part->size = type->size;
    if (!probe.offset && probe.size == type->size)
        part->fit = suits_use(type, probe.usage.use) ? FIT_EXACT_USE : FIT_EXACT;
    else if (!probe.offset || probe.offset + probe.size <= type->size || probe.size >= SMALLEST_VECTOR)
        part->fit = FIT_LOOSE;
    part->is_pointer = type->kind == TYPE_POINTER && part->fit >= FIT_EXACT;
    part->pointee = part->is_pointer ? type->target : NULL;
}

/* `probe.offset` is from the member's first byte, and negative if the access starts before it. */
static void fit_bit_field(const struct member *member, struct probe probe, struct part *part)
{
    int64_t first = member->first_bit - 8 * probe.offset;
    if (probe.stride || first >= 8 * (int64_t)MIN(probe.size, sizeof(uint64_t)) || first + member->bits <= 0)
        return;
    uint64_t mask = member->bits < 64 ? (UINT64_C(1) << member->bits) - 1 : UINT64_MAX;
    mask = first < 0 ? mask >> (-first & 63) : mask << first;
    part->size = member->size;
    part->fit = !probe.usage.bits ? FIT_LOOSE : probe.usage.bits & mask ? FIT_EXACT_USE : FIT_NONE;
}

static void fit_array(struct type *array, struct probe probe, struct part *part)
{
    uint64_t element = array->target->size;
    if (!element || (probe.stride > array->size && !type_is_open_ended(array)))
        return;
    part->in_array = true;
    part->is_indexed |= probe.stride != 0;
    probe.offset %= (int64_t)element;
    if (probe.stride % element == 0)
        probe.stride = 0;
    descend(array->target, probe, part);
}

static bool may_hold(const struct member *member, struct probe probe)
{
    if (member->bits)
        return probe.offset < (int64_t)(member->offset + member->size);
    return probe.offset >= (int64_t)member->offset &&
           (member->is_open_ended || probe.offset - member->offset < member->size);
}

static void fit_member(const struct member *member, struct probe probe, struct part *part)
{
    probe.offset -= (int64_t)member->offset;
    part->members[part->depth++] = member;
    part->offset += member->offset;
    if (member->bits)
        fit_bit_field(member, probe, part);
    else
        descend(member->type, probe, part);
}

static const char *first_name(const struct part *part, size_t depth)
{
    for (; depth < part->depth; depth++)
        if (part->members[depth]->name)
            return part->members[depth]->name;
    return part->rival_count ? part->rivals[0] : "";
}

/* The path of members that cannot be told apart ends where they part, at `depth`. */
static void add_rival(struct part *best, const struct part *rival, size_t depth)
{
    if (best->depth > depth) {
        best->rivals[0] = first_name(best, depth);
        best->rival_count = 1;
        best->depth = depth;
    }
    if (best->rival_count < PART_RIVALS_MAX)
        best->rivals[best->rival_count++] = first_name(rival, depth);
    if (rival->is_pointer)
        best->pointee = !best->is_pointer || best->pointee == rival->pointee ? rival->pointee : NULL;
    best->is_pointer |= rival->is_pointer;
}

/* Members overlap in unions, in bit fields and in the padding of base classes, so all are tried. */
static void fit_record(struct type *record, struct probe probe, struct part *part)
{
    struct members members = type_members(record);
    part->holder = record;
    const struct part before = *part;
    for (const struct member *member = members.items; member < members.items + members.len; member++) {
        if ((int64_t)member->offset >= probe.offset + (int64_t)probe.size)
            break;
        if (!may_hold(member, probe))
            continue;
        struct part tried = before;
        fit_member(member, probe, &tried);
        if (tried.fit > part->fit) {
            *part = tried;
        } else if (tried.fit && tried.fit == part->fit) {
            add_rival(part, &tried, before.depth);
            part->holder = record;
        }
    }
    if (part->is_pointer)
        part->pointee = type_buffer_element(record) ?: part->pointee;
}

static void descend(struct type *type, struct probe probe, struct part *part)
{
    if (type->kind == TYPE_ARRAY)
        fit_array(type, probe, part);
    else if (!type_is_record(type))
        fit_scalar(type, probe, part);
    else if (part->depth < PART_DEPTH_MAX)
        fit_record(type, probe, part);
}

/* A pointer to bytes is often cast, so a wider access counts only where it walks through them. */
static bool walks_bytes(struct probe probe)
{
    return probe.size == 1 || probe.size >= SMALLEST_VECTOR ||
           (probe.stride ? probe.stride <= probe.size : !probe.offset);
}

/*
 * Brings the access into one object. An offset outside a struct is taken for one in an array of them only when there
 * is evidence of the array: a cast to a larger struct looks the same.
 */
static bool fold(struct type *type, struct probe *probe, bool in_array)
{
    bool is_record = type_is_record(type), is_open = is_record && type_is_open_ended(type);
    bool steps_whole = probe->stride && probe->stride % type->size == 0;
    if (!is_record && !in_array && !probe->is_variable) {
        if (type->size == 1 ? !walks_bytes(*probe) : probe->stride && !steps_whole && probe->size < type->size)
            return false;
        in_array = true;
    }
    if (!in_array && (!steps_whole || probe->is_variable || is_open))
        return probe->offset >= 0 && (is_open || probe->offset + probe->size <= type->size);
    probe->offset = floor_remainder(probe->offset, type->size);
    if (steps_whole || !is_record)
        probe->stride = 0;
    return true;
}

static struct part find_at(struct type *type, struct probe probe)
{
    struct part part = {.outcome = probe.stride ? ACCESS_UNKNOWN_INDEX : ACCESS_OUTSIDE_TYPE};
    bool in_array = type->kind == TYPE_ARRAY;
    while (type->kind == TYPE_ARRAY)
        type = type->target;
    part.root = type = type_complete(type);
    if ((int64_t)type->size <= 0) {
        part.outcome = type->kind == TYPE_DECLARED ? ACCESS_OPAQUE_TYPE : ACCESS_UNTYPED_POINTER;
    } else if (fold(type, &probe, in_array)) {
        descend(type, probe, &part);
        part.position = part.is_indexed ? -1 : probe.offset;
    }
    if (part.fit)
        part.outcome = ACCESS_TYPED;
    return part;
}

int64_t offset_into_tail(struct type *type, int64_t offset, uint64_t stride)
{
    enum { STRIDES_MAX = 8 };
    struct members members = type_members(type);
    if (!members.len || !members.items[members.len - 1].is_open_ended)
        return offset;
    uint64_t distance = members.items[members.len - 1].offset - offset;
    return stride > 1 && distance <= STRIDES_MAX * stride ? (int64_t)(offset + roundup(distance, stride)) : offset;
}

/* Of two members, such as the children of a node, the path ends where theirs part. */
static struct part find_either(struct type *type, struct probe probe)
{
    struct probe single = probe;
    single.stride = 0;
    struct part first = find_at(type, single);
    single.offset += (int64_t)probe.stride;
    struct part second = find_at(type, single);
    if (!first.fit || !second.fit)
        return find_at(type, probe);
    size_t shared = 0;
    while (shared < MIN(first.depth, second.depth) && first.members[shared] == second.members[shared])
        shared++;
    if (shared < MIN(first.depth, second.depth))
        add_rival(&first, &second, shared);
    if (first.pointee != second.pointee)
        first.pointee = NULL;
    first.fit = MIN(first.fit, second.fit);
    first.position = first.position == second.position ? first.position : -1;
    return first;
}

/* The constant of `array[i - 1]` lies just before the array, so the next element along is tried too. */
struct part part_find(struct type *type, struct probe probe)
{
    if (probe.is_pair)
        return find_either(type, probe);
    struct part part = find_at(type, probe);
    if (probe.stride <= 1 || (part.fit && !part.is_indexed))
        return part;
    int64_t in_tail = part.fit ? probe.offset : offset_into_tail(part.root, probe.offset, probe.stride);
    probe.offset = in_tail != probe.offset ? in_tail : (int64_t)(probe.offset + probe.stride);
    struct part next = find_at(type, probe);
    if (!next.fit || next.fit < part.fit)
        return part;
    if (next.fit > part.fit || next.offset == part.offset)
        return next;
    return (struct part){.outcome = ACCESS_UNKNOWN_INDEX};
}

struct type *part_pointee(struct type *type, uint64_t offset)
{
    if (type->kind == TYPE_POINTER)
        return offset ? NULL : type->target;
    struct probe probe = {.offset = (int64_t)offset, .size = sizeof(uint64_t), .is_variable = true};
    return type_is_record(type) ? find_at(type, probe).pointee : NULL;
}

/* The inside of an atomic, a smart pointer or a cell is not worth naming. */
static size_t named_depth(const struct part *part)
{
    for (size_t i = 0; i < part->depth; i++) {
        const struct member *member = part->members[i];
        if (member->name && member->size == part->size && type_is_from_library(member->type))
            return i + 1;
    }
    return part->depth;
}

char *part_path(const struct part *part)
{
    PRECIP_VEC(char) path = {0};
    const char *separator = "";
    size_t depth = named_depth(part);
    for (size_t i = 0; i < depth; i++) {
        const struct member *member = part->members[i];
        if (!member->name)
            continue;
        precip_vec_append(&path, separator, strlen(separator));
        precip_vec_append(&path, member->name, strlen(member->name));
        separator = member->type->kind == TYPE_ARRAY ? "[]." : ".";
    }
    const struct member *last = depth ? part->members[depth - 1] : NULL;
    bool names_them_all = depth < part->depth || (last && last->name && last->type->kind == TYPE_UNION);
    for (size_t i = 0; i < part->rival_count && !names_them_all; i++, separator = "|") {
        precip_vec_append(&path, separator, strlen(separator));
        precip_vec_append(&path, part->rivals[i], strlen(part->rivals[i]));
    }
    precip_vec_push(&path, '\0');
    return path.items;
}
