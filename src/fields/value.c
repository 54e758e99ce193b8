/* Arithmetic on values. It wraps, as the machine's does. */
#include "fields/value.h"

enum { NULL_PAGE = 4096, TAG_BITS = 7 };
#define STRIDE_MAX (INT64_C(1) << 40)

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static bool is_modest(int64_t number)
{
    return number > -STRIDE_MAX && number < STRIDE_MAX;
}

int64_t common_stride(int64_t a, int64_t b)
{
    if (!is_modest(a) || !is_modest(b))
        return 1;
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return llabs(a);
}

bool value_is_null(struct value value)
{
    return value_is_constant(value) && value.offset > -NULL_PAGE && value.offset < NULL_PAGE;
}

struct value value_pointing_at(struct type *type)
{
    if (!type || type->kind == TYPE_VOID)
        return value_unknown(ACCESS_UNTYPED_POINTER);
    return (struct value){VALUE_OBJECT, .type = type};
}

/* The factor of its unknown part. */
static int64_t coefficient(struct value value)
{
    return value.kind == VALUE_UNKNOWN ? 1 : value.stride;
}

static struct value multiple(uint32_t origin, int64_t stride, int64_t offset)
{
    if (!is_modest(stride))
        return value_unknown(ACCESS_NO_VARIABLE);
    return (struct value){VALUE_NUMBER, .origin = stride ? origin : 0, .offset = offset, .stride = stride};
}

/* When a compiler rewrites a loop, it may leave a pointer's location on the offset that replaced it. */
static struct value add_pointers(struct value a, struct value b)
{
    if (a.kind != VALUE_OBJECT || b.kind != VALUE_OBJECT || a.type != b.type || a.offset || b.offset)
        return value_unknown(ACCESS_NO_VARIABLE);
    return (struct value){VALUE_OBJECT, .type = a.type, .stride = common_stride((int64_t)a.type->size, 0)};
}

struct value value_add(struct value a, struct value b)
{
    if (a.kind == VALUE_UNSET || b.kind == VALUE_UNSET)
        return value_at(VALUE_UNSET, 0);
    if (value_is_pointer(a) && value_is_pointer(b))
        return add_pointers(a, b);
    bool swap = value_is_pointer(b) || value_is_constant(a) || (a.kind == VALUE_NUMBER && b.kind == VALUE_UNKNOWN);
    struct value sum = swap ? b : a, other = swap ? a : b;
    sum.offset = wrapping_sum(a.offset, b.offset);
    if (value_is_constant(other))
        return sum;
    if (!value_is_pointer(sum) && sum.origin && sum.origin == other.origin)
        return multiple(sum.origin, coefficient(a) + coefficient(b), sum.offset);
    if (!value_is_pointer(sum))
        sum.origin = 0;
    if (sum.kind == VALUE_UNKNOWN)
        return sum;
    sum.is_pair = other.is_pair && !sum.stride;
    sum.stride = sum.is_pair ? other.stride : common_stride(sum.stride, coefficient(other));
    return sum;
}

/* A compiler may fold the offset of a member array into its index, but never a negative one: that is the source's. */
struct value value_scale(struct value value, int64_t factor)
{
    if (factor == 1 || value.kind == VALUE_UNSET)
        return value;
    if (value_is_pointer(value))
        return multiple(0, factor, 0);
    int64_t offset = value.kind == VALUE_UNKNOWN ? MAX(value.offset, 0) : value.offset;
    struct value scaled =
        multiple(value.origin, wrapping_product(coefficient(value), factor), wrapping_product(offset, factor));
    scaled.is_pair = value.is_pair && scaled.stride;
    return scaled;
}

struct value value_subtract(struct value a, struct value b)
{
    if (!value_is_pointer(b))
        return value_add(a, value_scale(b, -1));
    /* The distance between two elements of an array. */
    bool same_array = a.kind == VALUE_OBJECT && b.kind == VALUE_OBJECT && a.type == b.type && a.offset == b.offset;
    return multiple(
        0, same_array && a.type->size ? common_stride((int64_t)a.type->size, common_stride(a.stride, b.stride)) : 1, 0);
}

struct value value_multiply(struct value a, struct value b)
{
    if (value_is_constant(a) || value_is_constant(b))
        return value_is_constant(a) ? value_scale(b, a.offset) : value_scale(a, b.offset);
    int64_t first = a.kind == VALUE_NUMBER ? common_stride(a.stride, a.offset) : 1;
    int64_t second = b.kind == VALUE_NUMBER ? common_stride(b.stride, b.offset) : 1;
    return multiple(0, wrapping_product(first, second) ?: 1, 0);
}

/* The largest power of two that divides every value of a number. */
static uint64_t alignment_of(struct value value)
{
    uint64_t bits = value.kind == VALUE_NUMBER ? value.stride | value.offset : 1;
    return bits & -bits;
}

struct value value_and(struct value value, uint64_t mask)
{
    if (value_is_constant(value) || !mask)
        return value_at(VALUE_NUMBER, (int64_t)(value.offset & mask));
    if (value.kind == VALUE_UNSET || (value.kind == VALUE_OBJECT && !value.offset && ~mask <= TAG_BITS))
        return value;
    if (mask == (mask & -mask) && is_modest((int64_t)mask))
        return value_zero_or((int64_t)mask);
    return multiple(0, (int64_t)MAX(mask & -mask, alignment_of(value)), 0);
}

struct value value_or(struct value value, uint64_t bits)
{
    if (value_is_constant(value))
        return value_at(VALUE_NUMBER, (int64_t)(value.offset | bits));
    return bits < alignment_of(value) ? value_add(value, value_at(VALUE_NUMBER, (int64_t)bits))
                                      : value_unknown(ACCESS_NO_VARIABLE);
}

struct value value_narrow(struct value value, unsigned size, bool is_signed)
{
    if (size >= sizeof(uint64_t) || value.kind == VALUE_UNSET)
        return value;
    if (value_is_constant(value))
        return value_at(VALUE_NUMBER, (int64_t)value_extend(value.offset, size, is_signed));
    if (value.kind == VALUE_NUMBER && (size == sizeof(uint32_t) || value.is_pair)) {
        value.offset = (int32_t)value.offset;
        return value;
    }
    bool is_same = value.kind == VALUE_UNKNOWN && !value.offset && size == sizeof(uint32_t);
    return multiple(is_same ? value.origin : 0, 1, 0);
}
