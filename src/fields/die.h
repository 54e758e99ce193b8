/* Short forms for reading DWARF entries. Attributes are looked for in an entry's origin and specification too. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/** `child` is a Dwarf_Die that holds each child in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a declarator
#define die_each_child(child, parent)                                                                                  \
    for (Dwarf_Die child, *more_ = dwarf_child((parent), &child) ? NULL : &child; more_;                               \
         more_ = dwarf_siblingof(&child, &child) ? NULL : &child)
// NOLINTEND(bugprone-macro-parentheses)

/** Entries nested deeper than this are ignored, so that damaged debug information cannot exhaust the stack. */
enum { DIE_DEPTH_MAX = 200 };

static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t fallback)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_attr_integrate(die, name, &attribute) && !dwarf_formudata(&attribute, &number) ? number : fallback;
}

static inline bool tag_is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static inline bool tag_is_code_scope(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
}
