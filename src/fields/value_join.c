/* Reconciles two accounts of one register: those of two paths, or those of the flow and of a variable. */
#include "fields/part.h"
#include "fields/value.h"

/** A pointer seen as one into a member of its object. */
struct inner {
    struct value value;
    bool in_array;
};

/* Moves to the element or the next member, from `*next` on, that the pointer lies in. */
static bool step_inside(struct inner outer, size_t *next, struct inner *inner)
{
    struct type *type = outer.value.type;
    *inner = outer;
    if (type->kind == TYPE_ARRAY) {
        if ((*next)++ || (int64_t)type->target->size <= 0)
            return false;
        inner->in_array = true;
        inner->value.type = type->target;
        inner->value.offset = floor_remainder(outer.value.offset, type->target->size);
        inner->value.stride = common_stride(outer.value.stride, (int64_t)type->target->size);
        inner->value.is_pair = false;
        return true;
    }
    if ((int64_t)type->size > 0 && outer.value.stride && outer.value.stride % type->size == 0 &&
        !type_is_open_ended(type)) {
        inner->value.offset = floor_remainder(outer.value.offset, type->size);
        inner->value.stride = inner->value.is_pair = 0;
    }
    struct members members = type_members(type);
    if (!inner->value.is_pair)
        inner->value.offset = offset_into_tail(type, inner->value.offset, llabs(inner->value.stride));
    while (*next < members.len && (int64_t)members.items[*next].offset <= inner->value.offset) {
        const struct member *member = &members.items[(*next)++];
        if (!member->bits && (member->is_open_ended || inner->value.offset - member->offset < member->size)) {
            inner->value.type = member->type;
            inner->value.offset -= (int64_t)member->offset;
            return true;
        }
    }
    return false;
}

static bool same_type(const struct type *a, const struct type *b)
{
    return a == b || ((a->kind == TYPE_DECLARED || b->kind == TYPE_DECLARED) && a->name == b->name);
}

static bool find_inside(struct inner outer, const struct type *wanted, struct inner *found, unsigned depth)
{
    if (same_type(outer.value.type, wanted)) {
        *found = outer;
        return true;
    }
    struct inner inner;
    for (size_t next = 0; depth < PART_DEPTH_MAX && step_inside(outer, &next, &inner);)
        if (find_inside(inner, wanted, found, depth + 1))
            return true;
    return false;
}

static bool pair_covers(struct value pair, struct value other)
{
    uint64_t first = (uint64_t)other.offset - (uint64_t)pair.offset, second = first + other.stride;
    return pair.is_pair && (other.is_pair || !other.stride) && (!first || first == (uint64_t)pair.stride) &&
           (!second || second == (uint64_t)pair.stride);
}

static struct value join_offsets(struct value a, struct value b)
{
    int64_t distance = (int64_t)((uint64_t)b.offset - (uint64_t)a.offset);
    if (!a.stride && !b.stride && distance && common_stride(distance, 0) > 1) {
        a.is_pair = true;
        a.stride = distance;
    } else if (!a.stride && pair_covers(b, a)) {
        a = b;
    } else if (!pair_covers(a, b)) {
        a.is_pair = false;
        a.stride = common_stride(common_stride(a.stride, b.stride), distance);
    }
    if (a.kind != VALUE_STACK)
        a.origin = 0;
    if (a.kind == VALUE_OBJECT && a.type->kind == TYPE_DECLARED)
        a.type = b.type;
    return a;
}

/* The outermost part that both point into, such as the base of two classes. */
static struct value join_objects(struct value a, struct value b)
{
    struct inner part = {.value = a}, found;
    for (unsigned depth = 0; depth < PART_DEPTH_MAX; depth++) {
        /* Unrelated structs often start with the same kind of scalar, which says nothing of what follows it. */
        bool is_telling = type_is_record(part.value.type) || !depth || part.in_array || part.value.type == b.type;
        if (is_telling && find_inside((struct inner){.value = b}, part.value.type, &found, 0))
            return join_offsets(part.value, found.value);
        if (part.value.type->kind == TYPE_UNION || !step_inside(part, &(size_t){0}, &part))
            break;
    }
    return value_unknown(ACCESS_PATHS_DISAGREE);
}

struct value value_join(struct value a, struct value b)
{
    if (a.kind == VALUE_UNSET || (value_is_null(a) && value_is_pointer(b)))
        return b;
    if (b.kind == VALUE_UNSET || (value_is_null(b) && value_is_pointer(a)) || value_equal(&a, &b))
        return a;
    if (a.kind == VALUE_UNKNOWN || b.kind == VALUE_UNKNOWN)
        return value_unknown(a.kind == VALUE_UNKNOWN ? a.why : b.why);
    if (a.kind != b.kind || (a.kind == VALUE_STACK && a.origin != b.origin))
        return value_unknown(ACCESS_PATHS_DISAGREE);
    return a.kind == VALUE_OBJECT ? join_objects(a, b) : join_offsets(a, b);
}

/* The flow may know the struct around the variable's, or that it is one of an array. */
static struct value refine_object(struct value flowed, struct value declared)
{
    struct inner found, variable = {.value = value_subtract(flowed, value_at(VALUE_NUMBER, declared.offset))};
    int64_t size = (int64_t)declared.type->size;
    if (find_inside(variable, declared.type, &found, 0)) {
        bool is_outer = !same_type(flowed.type, declared.type);
        if (size <= 0 || (is_outer && !found.value.offset && !(found.in_array && type_is_record(declared.type))))
            return flowed;
        int64_t step = common_stride(found.value.offset, found.value.stride);
        declared.stride = step && step % size == 0 ? size : 0;
        return declared;
    }
    bool is_vague = !type_is_record(declared.type) && size <= 1 && type_is_record(flowed.type);
    bool is_beside = declared.offset < 0 || (declared.offset && declared.offset >= size);
    return is_vague || is_beside ? flowed : declared;
}

struct value value_refine(struct value flowed, struct value declared)
{
    if (declared.kind != VALUE_OBJECT)
        return flowed;
    if (flowed.kind == VALUE_OBJECT)
        return value_equal(&flowed, &declared) ? flowed : refine_object(flowed, declared);
    /* What `alloca` returns lies in no variable. */
    if (flowed.kind == VALUE_STACK && flowed.origin)
        return declared;
    /* A register that holds zero may serve as a null pointer and as a counter at once. */
    return value_is_pointer(flowed) || value_is_constant(flowed) ? flowed : declared;
}
