/* Reads where a function's variables live, those of its inlined calls included, and whom it calls. */
#include "fields/body.h"
#include "fields/part.h"

struct range {
    uint64_t start, end;
};

struct reading {
    struct body *body;
    struct location frame_base;
    bool has_frame_base;
    unsigned inlining;
};

static bool bind_register(const struct location *location, struct type *type, struct binding *binding)
{
    struct value held =
        location->kind == LOCATION_REGISTER
            ? value_pointing_at(part_pointee(type, location->piece_offset))
            : value_add(value_pointing_at(type), value_at(VALUE_NUMBER, (int64_t)location->piece_offset));
    binding->in_register = true;
    binding->value = value_subtract(held, value_at(VALUE_NUMBER, location->offset));
    if (held.kind != VALUE_OBJECT)
        return false;
    /* A scalar at some distance from a register is mostly a member of something else that the register points at. */
    return type_is_record(held.type) || (location->kind == LOCATION_REGISTER && !location->offset) ||
           held.type->kind == TYPE_ARRAY;
}

static bool bind_stack(const struct reading *reading, const struct location *location, struct type *type,
                       struct binding *binding)
{
    binding->offset = location->offset;
    binding->value = (struct value){VALUE_OBJECT, .type = type, .offset = (int64_t)location->piece_offset};
    binding->size = location->piece_size ?: type->size;
    if (location->kind != LOCATION_AT_FRAME_BASE)
        return true;
    binding->reg = reading->frame_base.kind == LOCATION_AT_CFA ? REG_NONE : reading->frame_base.reg;
    binding->offset = (int64_t)((uint64_t)location->offset + reading->frame_base.offset);
    return reading->has_frame_base;
}

static void bind_piece(const struct reading *reading, const struct location *location, struct type *type,
                       struct range range)
{
    const struct arch *arch = reading->body->program->arch;
    struct binding binding = {range.start, range.end, .reg = location->reg};
    bool at_register = location->kind == LOCATION_AT_REGISTER;
    if (location->reg >= arch->general_count)
        return;
    if (location->indirect)
        type = type_pointer_to(type);
    /* The frame pointer may also be an ordinary register, so it is tried both ways. */
    bool on_stack = location->kind == LOCATION_AT_FRAME_BASE ||
                    (at_register && (location->reg == arch->stack_pointer || location->reg == arch->frame_pointer));
    if (on_stack && bind_stack(reading, location, type, &binding))
        precip_vec_push(&reading->body->bindings, binding);
    if ((at_register || location->kind == LOCATION_REGISTER) && location->reg != arch->stack_pointer &&
        bind_register(location, type, &binding))
        precip_vec_push(&reading->body->bindings, binding);
}

static void bind_expression(const struct reading *reading, struct location_reader reader, struct type *type,
                            struct range range)
{
    for (struct location location; range.start < range.end && location_next(&reader, &location);)
        bind_piece(reading, &location, type, range);
}

static void add_cast(const struct reading *reading, struct type *type, Dwarf_Die *scope)
{
    struct cast cast = {.type = type, .inlining = reading->inlining};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(scope, at, &base, &cast.start, &cast.end)) > 0;)
        precip_vec_push(&reading->body->casts, cast);
}

static void read_variable(const struct reading *reading, Dwarf_Die *variable, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    reading->body->has_variables = true;
    struct type *type = type_of(&reading->body->program->catalog, variable);
    if (!dwarf_attr(variable, DW_AT_location, &attribute)) {
        if (dwarf_tag(variable) == DW_TAG_variable && type->kind == TYPE_POINTER && type_is_record(type->target))
            add_cast(reading, type->target, scope);
        return;
    }
    struct location_reader reader = {.attribute = &attribute};
    Dwarf_Addr base, scope_base;
    struct range range;
    for (ptrdiff_t at = 0;
         (at = dwarf_getlocations(&attribute, at, &base, &range.start, &range.end, &reader.ops, &reader.left)) > 0;) {
        if (range.start || range.end != UINT64_MAX) {
            bind_expression(reading, reader, type, range);
            continue;
        }
        for (ptrdiff_t part = 0; (part = dwarf_ranges(scope, part, &scope_base, &range.start, &range.end)) > 0;)
            bind_expression(reading, reader, type, range);
    }
}

static void read_call_site(struct body *body, Dwarf_Die *site)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr return_address;
    Dwarf_Die callee;
    if (!dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute)
                            ?: dwarf_attr(site, DW_AT_low_pc, &attribute),
                        &return_address) &&
        (die_follow(site, DW_AT_call_origin, &callee) || die_follow(site, DW_AT_abstract_origin, &callee)))
        precip_map_put(&body->callees, return_address, NULL)->die = callee;
}

static void read_scope(struct reading reading, Dwarf_Die *scope, Dwarf_Die *with_code, unsigned depth)
{
    if (dwarf_tag(scope) == DW_TAG_inlined_subroutine) {
        reading.inlining++;
        add_cast(&reading, NULL, scope);
    }
    if (dwarf_hasattr(scope, DW_AT_ranges) || dwarf_hasattr(scope, DW_AT_high_pc))
        with_code = scope;
    die_each_child (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            read_variable(&reading, &child, with_code);
        else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            read_call_site(reading.body, &child);
        else if ((tag_is_code_scope(tag) || tag == DW_TAG_GNU_formal_parameter_pack) && depth < DIE_DEPTH_MAX)
            read_scope(reading, &child, with_code, depth + 1);
    }
}

static void bind_result(struct body *body, Dwarf_Die *function)
{
    struct type *result = type_of(&body->program->catalog, function);
    if (type_is_record(result) && result->size > RESULT_IN_REGISTERS_MAX)
        precip_vec_push(&body->bindings,
                        (struct binding){body->entry, body->entry + 1, true, body->program->arch->result_address,
                                         .value = value_pointing_at(result)});
}

void body_read_variables(struct body *body, Dwarf_Die *function)
{
    struct reading reading = {.body = body};
    Dwarf_Attribute attribute;
    struct location_reader reader = {.attribute = &attribute};
    reading.has_frame_base = dwarf_attr(function, DW_AT_frame_base, &attribute) &&
                             !dwarf_getlocation(&attribute, &reader.ops, &reader.left) &&
                             location_next(&reader, &reading.frame_base) && !reading.frame_base.indirect &&
                             reading.frame_base.reg < body->program->arch->general_count;
    Dwarf_Die unit;
    body->calls_keep_registers = dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL)) != DW_LANG_Go;
    bind_result(body, function);
    read_scope(reading, function, function, 0);
}
