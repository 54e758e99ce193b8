/* What is known of a register's content on all paths to an instruction: a base, an offset, and a stride. */
#pragma once

#include "fields/fields.h"

enum value_kind {
    VALUE_UNSET,   /* no execution gets here with it, as after a load through a null pointer */
    VALUE_UNKNOWN, /* a pointer or a number */
    VALUE_NUMBER,
    VALUE_OBJECT, /* from the start of an object of `type` */
    VALUE_STATIC, /* an address in the binary */
    VALUE_STACK,  /* from the frame's CFA or, with an `origin`, from where the stack pointer was moved to */
    VALUE_THREAD, /* from the start of the binary's thread-locals */
};

/** `offset` plus some multiple of `stride`. Has no padding, so it compares as bytes. */
struct value {
    uint8_t kind;     /* enum value_kind */
    uint8_t why;      /* enum access_outcome, for VALUE_UNKNOWN */
    uint16_t is_pair; /* the multiple is 0 or 1, as when one of two children is chosen */
    uint32_t origin;  /* names an unknown, so that `8x - x` is seen to be `7x`, and copies are typed together; or 0 */
    struct type *type;
    int64_t offset, stride;
};

static inline struct value value_unknown(enum access_outcome why)
{
    return (struct value){VALUE_UNKNOWN, .why = why};
}

static inline struct value value_at(enum value_kind kind, int64_t offset)
{
    return (struct value){kind, .offset = offset};
}

static inline struct value value_zero_or(int64_t other)
{
    return (struct value){VALUE_NUMBER, .is_pair = true, .stride = other};
}

static inline bool value_is_constant(struct value value)
{
    return value.kind == VALUE_NUMBER && !value.stride;
}

static inline bool value_is_pointer(struct value value)
{
    return value.kind >= VALUE_OBJECT;
}

static inline bool value_equal(const struct value *a, const struct value *b)
{
    return !memcmp(a, b, sizeof(*a));
}

/** The greatest common divisor; 1 for numbers too large to be strides. */
int64_t common_stride(int64_t a, int64_t b);

/** A null pointer, or the address of a member of one. */
bool value_is_null(struct value value);

/** A pointer to `type`, which may be void or NULL. */
struct value value_pointing_at(struct type *type);

struct value value_add(struct value a, struct value b);
struct value value_subtract(struct value a, struct value b);
struct value value_scale(struct value value, int64_t factor);
struct value value_multiply(struct value a, struct value b);
struct value value_and(struct value value, uint64_t mask);
struct value value_or(struct value value, uint64_t bits);

/** Its low `size` bytes, extended. */
struct value value_narrow(struct value value, unsigned size, bool is_signed);

/** What holds of both. Pointers of different kinds must have been turned into objects. */
struct value value_join(struct value a, struct value b);

/** What to believe of a register that the flow says holds `flowed`, and the debug information `declared`. */
struct value value_refine(struct value flowed, struct value declared);
