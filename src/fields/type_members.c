/* The members of structs, classes, unions and Rust enums. */
#include "fields/catalog.h"
#include "fields/die.h"

typedef PRECIP_VEC(struct member) member_list;

/* False for a virtual base, whose offset is computed at run time. */
static bool read_offset(Dwarf_Die *die, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) || !dwarf_formudata(&attribute, offset))
        return true;
    if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 || ops->atom != DW_OP_plus_uconst)
        return false;
    *offset = ops->number;
    return true;
}

/* Before DWARF 4, a bit field is counted from the top of its storage unit. */
static void place_bit_field(struct member *member, Dwarf_Die *die)
{
    uint64_t unit_end = 8 * (member->offset + die_number(die, DW_AT_byte_size, member->size));
    uint64_t first =
        die_number(die, DW_AT_data_bit_offset, unit_end - die_number(die, DW_AT_bit_offset, 0) - member->bits);
    member->offset = first / 8;
    member->first_bit = first % 8;
    member->size = howmany(member->first_bit + member->bits, 8);
}

static void add_member(struct type *owner, Dwarf_Die *die, member_list *list)
{
    struct member member = {.name = dwarf_diename(die), .is_base = dwarf_tag(die) == DW_TAG_inheritance, .die = *die};
    if (dwarf_hasattr(die, DW_AT_declaration) || !read_offset(die, &member.offset))
        return;
    member.type = type_complete(type_of(owner->catalog, die));
    member.size = member.type->size;
    member.bits = die_number(die, DW_AT_bit_size, 0);
    if (member.bits)
        place_bit_field(&member, die);
    if (!member.name && !type_is_record(member.type) && dwarf_hasattr(die, DW_AT_artificial))
        member.name = "(tag)";
    bool is_empty = type_is_record(member.type) && !type_members(member.type).len;
    if (!is_empty && (member.size || member.type->kind == TYPE_ARRAY))
        precip_vec_push(list, member);
}

static void add_members(struct type *owner, Dwarf_Die *parent, member_list *list)
{
    die_each_child (child, parent) {
        int tag = dwarf_tag(&child);
        Dwarf_Die payload;
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(owner, &child, list);
        else if (tag == DW_TAG_variant && !dwarf_child(&child, &payload))
            add_member(owner, &payload, list);
        else if (tag == DW_TAG_variant_part)
            precip_vec_push(
                list, (struct member){.type = type_of_variants(owner, &child), .size = owner->size, .die = child});
    }
}

static struct type *first_parameter(struct type *type, const char *template)
{
    if (strncmp(type_bare_name(type), template, strlen(template)) != 0)
        return NULL;
    die_each_child (child, &type->die)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of(type->catalog, &child);
    return NULL;
}

/* The nodes of libstdc++'s containers declare their value as bytes. */
static void reveal_value(struct type *owner, member_list *list)
{
    struct type *value = list->len == 1 ? first_parameter(owner, "__gnu_cxx::__aligned_") : NULL;
    if (value)
        list->items[0] = (struct member){.type = type_complete(value), .size = owner->size, .die = owner->die};
}

static int by_position(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return PRECIP_COMPARE(a->offset, b->offset) ?: PRECIP_COMPARE(a->first_bit, b->first_bit)
                                                ?: PRECIP_COMPARE((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

struct members type_members(struct type *type)
{
    if (type->expanded || !type_is_record(type))
        return type->members;
    type->expanded = true;
    precip_scoped(precip_vec_fini) member_list list = {0};
    add_members(type, &type->die, &list);
    reveal_value(type, &list);
    precip_vec_sort(&list, by_position);
    precip_vec_each (member, &list)
        if (member == precip_vec_last(&list) || type->kind == TYPE_UNION)
            member->is_open_ended = type_is_open_ended(member->type);
    if (list.len)
        type->members.items =
            precip_arena_copy(&type->catalog->types->arena, list.items, list.len * sizeof(*list.items));
    type->members.len = list.len;
    return type->members;
}

bool type_is_open_ended(struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return type->size <= type->target->size;
    struct members members = type_members(type);
    return members.len && members.items[members.len - 1].is_open_ended;
}

struct type *type_buffer_element(struct type *type)
{
    return first_parameter(type, "alloc::raw_vec::RawVec<");
}
