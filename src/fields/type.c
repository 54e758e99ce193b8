/* From DWARF entries to types. The same type is described anew by every unit, so types are told apart by shape. */
#include "fields/type.h"

#include <inttypes.h>

#include "fields/catalog.h"
#include "fields/die.h"

enum { POINTER_SIZE = 8, DIMENSIONS_MAX = 16 };

void types_fini(struct types *types)
{
    precip_map_fini(&types->by_die);
    precip_map_fini(&types->by_shape);
    precip_strings_fini(&types->names);
    precip_arena_fini(&types->arena);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return precip_hash_mix(hash, text ? precip_hash(text, strlen(text)) : 0);
}

/* `detail` tells apart types that agree in kind, name, size and target. */
static struct type *intern(const struct type *draft, uint64_t detail)
{
    struct types *types = draft->catalog->types;
    uint64_t shape =
        precip_hash((uint64_t[]){draft->kind, draft->size, (uintptr_t)draft->target, detail}, 4 * sizeof(uint64_t));
    __auto_type entry = precip_map_put(&types->by_shape, hash_text(shape, draft->name), NULL);
    if (!entry->type) {
        entry->type = precip_arena_copy(&types->arena, draft, sizeof(*draft));
        entry->type->name = precip_string_intern(&types->names, draft->name);
    }
    return entry->type;
}

static struct type *plain(struct catalog *catalog, enum type_kind kind, const char *name, uint64_t size)
{
    return intern(&(struct type){kind, name, size, .catalog = catalog}, 0);
}

struct type *type_pointer_to(struct type *target)
{
    precip_autofree char *name = precip_format("%s%s*", target->name, target->kind == TYPE_POINTER ? "" : " ");
    return intern(&(struct type){TYPE_POINTER, name, POINTER_SIZE, target, .catalog = target->catalog}, 0);
}

struct type *type_of_variants(struct type *owner, Dwarf_Die *die)
{
    return intern(&(struct type){TYPE_UNION, "enum", owner->size, .catalog = owner->catalog, .die = *die},
                  (uintptr_t)die->addr);
}

static struct type *array_of(struct type *element, uint64_t count)
{
    int stem = (int)(element->kind == TYPE_ARRAY ? strcspn(element->name, "[") : strlen(element->name));
    precip_autofree char *name =
        precip_format("%.*s[%.0" PRIu64 "]%s", stem, element->name, count, element->name + stem);
    return intern(&(struct type){TYPE_ARRAY, name, count * element->size, element, .catalog = element->catalog}, 0);
}

static struct type *read_array(struct type *element, Dwarf_Die *die)
{
    uint64_t counts[DIMENSIONS_MAX];
    size_t dimensions = 0;
    die_each_child (child, die)
        if (dwarf_tag(&child) == DW_TAG_subrange_type && dimensions < DIMENSIONS_MAX)
            counts[dimensions++] = die_number(&child, DW_AT_count, die_number(&child, DW_AT_upper_bound, -1) + 1);
    while (dimensions--)
        element = array_of(element, counts[dimensions]);
    return element;
}

static uint64_t hash_members(Dwarf_Die *record)
{
    uint64_t hash = 0;
    die_each_child (child, record)
        if (dwarf_tag(&child) == DW_TAG_member && !dwarf_hasattr(&child, DW_AT_declaration) &&
            !dwarf_hasattr(&child, DW_AT_artificial))
            hash = hash_text(hash + die_number(&child, DW_AT_data_member_location, 0), dwarf_diename(&child));
    return hash;
}

static struct type *read_tagged(struct catalog *catalog, Dwarf_Die *die, const char *typedef_name)
{
    int tag = dwarf_tag(die);
    const char *keyword = tag == DW_TAG_class_type         ? "class"
                          : tag == DW_TAG_union_type       ? "union"
                          : tag == DW_TAG_enumeration_type ? "enum"
                                                           : "struct";
    const char *own = catalog_qualified_name(catalog, die);
    precip_autofree char *name = precip_format("%s %s", keyword, own ?: "{...}");
    struct type draft = {TYPE_STRUCT, own || !typedef_name ? name : typedef_name, die_number(die, DW_AT_byte_size, 0),
                         .catalog = catalog, .die = *die};
    if (tag == DW_TAG_enumeration_type)
        return plain(catalog, TYPE_INTEGER, draft.name, draft.size);
    if (!dwarf_hasattr(die, DW_AT_byte_size)) {
        draft.kind = TYPE_DECLARED;
        return intern(&draft, (uintptr_t)catalog);
    }
    draft.kind = tag == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
    /* The members of anonymous types may agree in name and differ in type. */
    return intern(&draft, own || typedef_name ? hash_members(die) : (uintptr_t)die->addr);
}

static struct type *read_base(struct catalog *catalog, Dwarf_Die *die)
{
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
    return plain(catalog, is_float ? TYPE_FLOAT : TYPE_INTEGER, dwarf_diename(die) ?: "integer",
                 die_number(die, DW_AT_byte_size, 0));
}

static void add_alias(struct type *type, const char *name)
{
    struct type_alias **last = &type->aliases;
    for (; *last; last = &(*last)->next)
        if (!strcmp((*last)->name, name))
            return;
    *last = precip_arena_copy(&type->catalog->types->arena, &(struct type_alias){.name = name}, sizeof(**last));
}

static struct type *type_at(struct catalog *catalog, Dwarf_Die *die, const char *typedef_name, unsigned depth);

static struct type *target_of(struct catalog *catalog, Dwarf_Die *owner, const char *typedef_name, unsigned depth)
{
    Dwarf_Die die;
    if (depth > DIE_DEPTH_MAX || !die_follow(owner, DW_AT_type, &die))
        return plain(catalog, TYPE_VOID, "void", 0);
    die_follow(&die, DW_AT_signature, &die);
    return type_at(catalog, &die, typedef_name, depth + 1);
}

static struct type *read_type(struct catalog *catalog, Dwarf_Die *die, const char *typedef_name, unsigned depth)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_base_type:
        return read_base(catalog, die);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return read_tagged(catalog, die, typedef_name);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return type_pointer_to(target_of(catalog, die, NULL, depth));
    case DW_TAG_array_type:
        return read_array(target_of(catalog, die, typedef_name, depth), die);
    case DW_TAG_subroutine_type:
        return intern(
            &(struct type){TYPE_FUNCTION, "function", 0, target_of(catalog, die, NULL, depth), .catalog = catalog}, 0);
    case DW_TAG_ptr_to_member_type:
        return plain(catalog, TYPE_INTEGER, "member pointer", POINTER_SIZE);
    case DW_TAG_typedef: {
        struct type *type = target_of(catalog, die, dwarf_diename(die), depth);
        if (dwarf_diename(die))
            add_alias(type, dwarf_diename(die));
        return type;
    }
    default:
        return target_of(catalog, die, typedef_name, depth);
    }
}

static struct type *type_at(struct catalog *catalog, Dwarf_Die *die, const char *typedef_name, unsigned depth)
{
    __auto_type known = precip_map_find(&catalog->types->by_die, (const void *)die->addr);
    if (known)
        return known->type;
    struct type *type = read_type(catalog, die, typedef_name, depth);
    return precip_map_put(&catalog->types->by_die, (const void *)die->addr, NULL)->type = type;
}

struct type *type_of(struct catalog *catalog, Dwarf_Die *owner)
{
    return target_of(catalog, owner, NULL, 0);
}

struct type *type_of_global(struct catalog *catalog, Dwarf_Die *variable)
{
    precip_autofree char *name = precip_format("struct {...} %s", dwarf_diename(variable) ?: "");
    return type_complete(target_of(catalog, variable, name, 0));
}

struct type *type_complete(struct type *type)
{
    if (type->kind != TYPE_DECLARED)
        return type;
    Dwarf_Die definition;
    if (!type->target) {
        bool found = catalog_definition(type->catalog, &type->die, &definition);
        type->target = found ? type_at(type->catalog, &definition, NULL, 0) : type;
    }
    for (const struct type_alias *alias = type->aliases; alias && !type->expanded; alias = alias->next)
        add_alias(type->target, alias->name);
    type->expanded = true;
    return type->target;
}
