#include "binary/line_program.h"

#include <dwarf.h>

enum { LAST_OPCODE = 255, LEB_MORE = 0x80, LEB_SIGN = 0x40, LEB_BITS = 7 };

struct machine {
    struct precip_cursor code;
    uint8_t insn_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    struct line_state state;
};

static const struct line_state initial_state = {.file = 1, .line = 1};

uint64_t read_leb128(struct precip_cursor *cursor, bool is_signed)
{
    uint64_t value = 0, weight = 1, byte;
    do {
        byte = precip_cursor_u8(cursor);
        value += (byte & ~LEB_MORE) * weight;
        weight <<= LEB_BITS;
    } while (byte & LEB_MORE);
    return is_signed && (byte & LEB_SIGN) ? value - weight : value;
}

static bool read_header(struct precip_cursor program, struct machine *machine)
{
    uint64_t length = precip_cursor_u32(&program);
    bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
    machine->code = precip_cursor_split(&program, is_64_bit ? precip_cursor_u64(&program) : length);
    unsigned version = precip_cursor_u16(&machine->code);
    if (version >= 5)
        precip_cursor_u16(&machine->code); /* the sizes of addresses and segments */
    length = is_64_bit ? precip_cursor_u64(&machine->code) : precip_cursor_u32(&machine->code);
    struct precip_cursor header = precip_cursor_split(&machine->code, length);
    machine->insn_size = precip_cursor_u8(&header);
    if (version >= 4)
        precip_cursor_u8(&header); /* operations in an instruction */
    precip_cursor_u8(&header);     /* whether rows start as statements */
    machine->line_base = (int8_t)precip_cursor_u8(&header);
    machine->line_range = precip_cursor_u8(&header);
    machine->first_special = precip_cursor_u8(&header);
    machine->operand_counts = precip_cursor_take(&header, machine->first_special - UINT64_C(1), 1);
    return !header.failed && machine->line_range;
}

/* These return whether the opcode emits a row. */

static bool run_extended(struct machine *machine)
{
    struct precip_cursor operands = precip_cursor_split(&machine->code, read_leb128(&machine->code, false));
    uint8_t opcode = precip_cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        machine->state.addr =
            operands.left == sizeof(uint64_t) ? precip_cursor_u64(&operands) : precip_cursor_u32(&operands);
    return machine->state.ends_sequence = opcode == DW_LNE_end_sequence;
}

static bool run_special(struct machine *machine, uint8_t opcode)
{
    unsigned steps = opcode - machine->first_special;
    machine->state.addr += steps / machine->line_range * machine->insn_size;
    machine->state.line += machine->line_base + steps % machine->line_range;
    return true;
}

static bool run_standard(struct machine *machine, uint8_t opcode)
{
    struct line_state *state = &machine->state;
    switch (opcode) {
    case DW_LNS_advance_pc:
        state->addr += read_leb128(&machine->code, false) * machine->insn_size;
        break;
    case DW_LNS_const_add_pc:
        state->addr += (LAST_OPCODE - machine->first_special) / machine->line_range * machine->insn_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->addr += precip_cursor_u16(&machine->code);
        break;
    case DW_LNS_advance_line:
        state->line += read_leb128(&machine->code, true);
        break;
    case DW_LNS_set_file:
        state->file = read_leb128(&machine->code, false);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
            read_leb128(&machine->code, false);
    }
    return opcode == DW_LNS_copy;
}

void line_program_run(struct precip_cursor program, line_visitor *visit, void *context)
{
    struct machine machine = {.state = initial_state};
    if (!read_header(program, &machine))
        return;
    while (machine.code.left) {
        uint8_t opcode = precip_cursor_u8(&machine.code);
        bool emits = opcode >= machine.first_special ? run_special(&machine, opcode)
                     : opcode                        ? run_standard(&machine, opcode)
                                                     : run_extended(&machine);
        if (emits)
            visit(context, &machine.state);
        if (machine.state.ends_sequence)
            machine.state = initial_state;
    }
}
