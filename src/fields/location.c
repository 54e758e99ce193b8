#include "fields/location.h"

static bool indexed_constant(Dwarf_Attribute *attribute, Dwarf_Op *op, int64_t *value)
{
    Dwarf_Attribute entry;
    return !dwarf_getlocation_attr(attribute, op, &entry) &&
           (!dwarf_formaddr(&entry, (Dwarf_Addr *)value) || !dwarf_formudata(&entry, (Dwarf_Word *)value));
}

static bool read_start(Dwarf_Attribute *attribute, Dwarf_Op *op, struct location *location)
{
    location->offset = (int64_t)op->number;
    switch (op->atom) {
    case DW_OP_reg0 ... DW_OP_reg31:
        *location = (struct location){LOCATION_REGISTER, .reg = op->atom - DW_OP_reg0};
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        location->kind = LOCATION_AT_REGISTER;
        location->reg = op->atom - DW_OP_breg0;
        return true;
    case DW_OP_fbreg:
        location->kind = LOCATION_AT_FRAME_BASE;
        return true;
    case DW_OP_call_frame_cfa:
        *location = (struct location){.kind = LOCATION_AT_CFA};
        return true;
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
        location->kind = LOCATION_AT_ADDRESS;
        return true;
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_GNU_addr_index:
    case DW_OP_GNU_const_index:
        location->kind = LOCATION_AT_ADDRESS;
        return indexed_constant(attribute, op, &location->offset);
    default:
        return false;
    }
}

static bool read_step(const Dwarf_Op *op, struct location *location)
{
    if (location->indirect || location->kind == LOCATION_REGISTER)
        return op->atom == DW_OP_GNU_uninit;
    switch (op->atom) {
    case DW_OP_plus_uconst:
        location->offset = (int64_t)(location->offset + op->number);
        return true;
    case DW_OP_deref:
        location->indirect = true;
        return true;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        location->kind = LOCATION_AT_THREAD_DATA;
        return true;
    case DW_OP_stack_value:
        if (location->kind != LOCATION_AT_REGISTER)
            return false;
        location->kind = LOCATION_REGISTER;
        return true;
    default:
        return false;
    }
}

static bool read_piece(Dwarf_Attribute *attribute, Dwarf_Op *ops, size_t count, struct location *location)
{
    *location = (struct location){0};
    bool understood = count && read_start(attribute, ops, location);
    for (size_t i = 1; understood && i < count; i++)
        understood = read_step(&ops[i], location);
    return understood;
}

bool location_next(struct location_reader *reader, struct location *location)
{
    while (reader->left) {
        size_t count = 0;
        for (; count < reader->left && reader->ops[count].atom != DW_OP_piece; count++)
            if (reader->ops[count].atom == DW_OP_bit_piece)
                return false;
        bool understood = read_piece(reader->attribute, reader->ops, count, location);
        location->piece_offset = reader->piece_offset;
        location->piece_size = count < reader->left ? reader->ops[count++].number : 0;
        reader->piece_offset += location->piece_size;
        reader->ops += count;
        reader->left -= count;
        if (understood)
            return true;
    }
    return false;
}
