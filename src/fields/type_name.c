/* The names by which people know types. */
#include "binary/scan.h"
#include "fields/catalog.h"
#include "fields/die.h"

static const char *without_keyword(const char *name)
{
    static const char *const keywords[] = {"struct ", "class ", "union ", "enum "};
    for (size_t i = 0; i < PRECIP_COUNT(keywords); i++)
        if (starts_with(name, keywords[i]))
            return name + strlen(keywords[i]);
    return name;
}

const char *type_bare_name(const struct type *type)
{
    return without_keyword(type->name);
}

bool type_is_from_library(const struct type *type)
{
    const char *name = type_bare_name(type);
    return starts_with(name, "std::") || starts_with(name, "__gnu_cxx::") || starts_with(name, "core::") ||
           starts_with(name, "alloc::");
}

bool type_answers_to(const struct type *type, const char *name)
{
    name = without_keyword(name);
    for (const struct type_alias *alias = type->aliases; alias; alias = alias->next)
        if (!strcmp(alias->name, name))
            return true;
    for (const char *own = type_bare_name(type);; own += strlen("::")) {
        if (starts_with(own, name) && (!own[strlen(name)] || own[strlen(name)] == '<'))
            return true;
        own += strcspn(own, ":<");
        if (!starts_with(own, "::"))
            return false;
    }
}

/* The typedef that a declaration starts with, seen through qualifiers, pointers and arrays. */
static const char *typedef_used(Dwarf_Die *member, const struct type **type)
{
    Dwarf_Die die = *member;
    for (unsigned depth = 0; depth < DIE_DEPTH_MAX && die_follow(&die, DW_AT_type, &die); depth++) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_typedef) {
            *type = type_of((*type)->catalog, &die);
            return dwarf_diename(&die);
        }
        if (dwarf_diename(&die) || tag == DW_TAG_subroutine_type)
            break;
    }
    return NULL;
}

const char *type_member_spelling(const struct type *owner, const struct member *member)
{
    Dwarf_Die die = member->die;
    const struct type *stem = owner;
    const char *alias = typedef_used(&die, &stem), *whole = member->type->name;
    if (!alias || !starts_with(whole, stem->name))
        return whole;
    const char *rest = whole + strlen(stem->name);
    precip_autofree char *spelling = precip_format("%s%s%s", alias, *rest == '*' ? " " : "", rest);
    return precip_string_intern(&owner->catalog->types->names, spelling);
}
