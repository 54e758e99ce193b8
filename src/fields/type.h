/* Types, read from DWARF on first need. Typedefs and qualifiers are seen through; equal types are the same pointer. */
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"

struct catalog;

enum type_kind {
    TYPE_VOID,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_FUNCTION,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_UNION,    /* also the variants of a Rust enum */
    TYPE_DECLARED, /* a struct or union that its unit does not define */
};

struct member {
    const char *name; /* NULL for a base class and an anonymous struct or union */
    struct type *type;
    uint64_t offset, size;       /* the bytes that it lies in */
    uint8_t first_bit, bits;     /* of a bit field, from `offset`; `bits` is otherwise 0 */
    bool is_base, is_open_ended; /* an open-ended member is, or ends in, a flexible array */
    Dwarf_Die die;
};

struct members {
    const struct member *items; /* by offset */
    size_t len;
};

struct type {
    enum type_kind kind;
    const char *name; /* `struct ns::node`, `long *`; that of the typedef for an anonymous struct */
    uint64_t size;
    struct type *target; /* what it points at, holds or returns; a declared type's definition */
    struct type_alias {
        const char *name;
        struct type_alias *next;
    } * aliases; /* the typedefs that it has been met under */

    /* Private. */
    struct catalog *catalog;
    Dwarf_Die die;
    struct members members;
    bool expanded;
};

/** A zeroed one is ready to use. */
struct types {
    PRECIP_MAP(struct {
        const void *key;
        struct type *type;
    }) by_die;
    PRECIP_MAP(struct {
        uint64_t key;
        struct type *type;
    }) by_shape;
    struct precip_strings names;
    struct precip_arena arena;
};

void types_fini(struct types *types);

/** The type of a variable or member, or that which a function returns. Never NULL: what is unreadable is void. */
struct type *type_of(struct catalog *catalog, Dwarf_Die *owner);

/** The same for a global, which lends its name to an anonymous struct. */
struct type *type_of_global(struct catalog *catalog, Dwarf_Die *variable);

struct type *type_pointer_to(struct type *target);

/** A union that no entry names, such as that of the variants of a Rust enum. Its members are the children of `die`. */
struct type *type_of_variants(struct type *owner, Dwarf_Die *die);

/** The definition of a declared type, which may mean reading every unit; otherwise the type itself. */
struct type *type_complete(struct type *type);

/** Leaves out static members, virtual bases and members without a size. */
struct members type_members(struct type *type);

/** Whether it is, or ends in, an array of at most one element. */
bool type_is_open_ended(struct type *type);

/** Whether a standard library of C++ or Rust defines it. */
bool type_is_from_library(const struct type *type);

/** What a Rust vector's buffer holds, since its pointer is declared as one to bytes. NULL for other types. */
struct type *type_buffer_element(struct type *type);

/** Without `struct`, `class`, `union` or `enum`. */
const char *type_bare_name(const struct type *type);

/** Whether a user may mean it by `name`: with or without `struct` and namespaces, or by a typedef. */
bool type_answers_to(const struct type *type, const char *name);

/** A member's type as it was declared. */
const char *type_member_spelling(const struct type *owner, const struct member *member);

static inline bool type_is_record(const struct type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}
