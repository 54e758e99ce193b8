/*
 * The plain integer instructions that make up most compiled code, decoded by hand. Zydis takes ten times as long, which
 * showed in every report. Whatever has a prefix, a high-byte register or a rarer opcode is left to it.
 */
#include "arch/x86_64.h"

#include "base/memory.h"

enum { LONGEST = 13, WORD = 8 };

struct parser {
    const uint8_t *start, *at;
    unsigned rex, size; /* of the operation */
    unsigned modrm;
    bool has_high_byte;
    struct insn *insn;
};

static int64_t take_signed(struct parser *parser, unsigned size)
{
    uint64_t value;
    memcpy(&value, parser->at, sizeof(value));
    parser->at += size;
    return size ? (int64_t)value_extend(value, size, true) : 0;
}

static struct operand take_immediate(struct parser *parser, unsigned size)
{
    return operand_immediate(take_signed(parser, size), size);
}

/** As wide as the operation, but at most four bytes. */
static struct operand take_full_immediate(struct parser *parser)
{
    return take_immediate(parser, MIN(parser->size, sizeof(uint32_t)));
}

static uint8_t number(const struct parser *parser, unsigned low_bits, unsigned rex_bit)
{
    return x86_reg_numbers[(low_bits & 7) + (parser->rex & rex_bit ? 8 : 0)];
}

static struct operand reg_operand(struct parser *parser, unsigned low_bits, unsigned rex_bit, unsigned size)
{
    parser->has_high_byte |= size == 1 && !parser->rex && (low_bits & 4);
    return (struct operand){OPERAND_REG, number(parser, low_bits, rex_bit), .size = size};
}

/** The register that the ModRM byte names, once take_rm has read it. */
static struct operand modrm_reg(struct parser *parser)
{
    return reg_operand(parser, parser->modrm >> 3, REX_REG, parser->size);
}

static struct operand take_rm(struct parser *parser, unsigned size)
{
    enum { DIRECT = 3, HAS_SIB = 4, NO_BASE = 5 };
    struct memory_ref *memory = &parser->insn->memory;
    unsigned base = parser->modrm = *parser->at++, mode = base >> 6;
    if (mode == DIRECT)
        return reg_operand(parser, base, REX_BASE, size);
    bool has_sib = (base & 7) == HAS_SIB;
    if (has_sib) {
        base = *parser->at++;
        uint8_t index = number(parser, base >> 3, REX_INDEX);
        memory->index = index == RSP ? REG_NONE : index;
        memory->scale = index == RSP ? 1 : 1 << (base >> 6);
    }
    bool has_base = mode || (base & 7) != NO_BASE;
    memory->base = has_base ? number(parser, base, REX_BASE) : has_sib ? REG_NONE : REG_PC;
    memory->displacement = take_signed(parser, mode == 1 ? 1 : mode || !has_base ? sizeof(uint32_t) : 0);
    memory->size = size;
    parser->insn->regs_read = (reg_bit(memory->base) | reg_bit(memory->index)) & ~reg_bit(REG_PC);
    return (struct operand){OPERAND_MEMORY, REG_NONE, .size = size};
}

static struct operand read_from(struct insn *insn, struct operand operand)
{
    insn->regs_read |= reg_bit(operand.reg);
    insn->memory.reads |= operand.kind == OPERAND_MEMORY;
    return operand;
}

static struct operand write_to(struct insn *insn, struct operand operand)
{
    insn->regs_written |= reg_bit(operand.reg);
    insn->memory.writes |= operand.kind == OPERAND_MEMORY;
    return operand;
}

/** False for OP_OTHER. */
static bool operate(struct insn *insn, enum insn_op op, struct operand first, struct operand second)
{
    bool moves = op == OP_MOVE || op == OP_MOVE_SIGNED;
    insn->op = op;
    insn->src[0] = read_from(insn, moves ? second : first);
    if (!moves) {
        insn->src[1] = read_from(insn, second);
        insn->regs_written |= reg_bit(REG_FLAGS);
    }
    if (op != OP_COMPARE && op != OP_TEST)
        insn->dst = write_to(insn, first);
    return op != OP_OTHER;
}

static bool with_modrm(struct parser *parser, enum insn_op op, bool into_reg)
{
    struct operand rm = take_rm(parser, parser->size), reg = modrm_reg(parser);
    return operate(parser->insn, op, into_reg ? reg : rm, into_reg ? rm : reg);
}

/** The ModRM byte picks the operation. */
static bool with_immediate(struct parser *parser, const uint8_t ops[8], bool is_short)
{
    struct operand rm = take_rm(parser, parser->size);
    return operate(parser->insn, ops[parser->modrm >> 3 & 7], rm,
                   is_short ? take_immediate(parser, 1) : take_full_immediate(parser));
}

static bool shift(struct parser *parser)
{
    static const uint8_t shifts[8] = {[4] = OP_SHIFT_LEFT, [5] = OP_SHIFT_RIGHT, [7] = OP_SHIFT_RIGHT_SIGNED};
    bool is_known = with_immediate(parser, shifts, true);
    parser->insn->src[1].immediate &= UINT8_MAX;
    return is_known;
}

static bool with_accumulator(struct parser *parser, enum insn_op op)
{
    return operate(parser->insn, op, reg_operand(parser, 0, 0, parser->size), take_full_immediate(parser));
}

static bool extend(struct parser *parser, enum insn_op op, unsigned from_size)
{
    struct operand rm = take_rm(parser, from_size);
    return operate(parser->insn, op, modrm_reg(parser), rm);
}

static bool load_address(struct parser *parser)
{
    parser->insn->op = OP_ADDRESS;
    bool is_valid = take_rm(parser, WORD).kind == OPERAND_MEMORY;
    parser->insn->dst = write_to(parser->insn, modrm_reg(parser));
    return is_valid;
}

static void use_stack(struct insn *insn, bool pushes)
{
    struct memory_ref *memory = &insn->memory;
    memory->base = RSP;
    memory->size = WORD;
    memory->implicit = true;
    memory->reads = !pushes;
    memory->writes = pushes;
    memory->base_step = pushes ? -WORD : WORD;
    memory->displacement = pushes ? -WORD : 0;
    insn->regs_read |= reg_bit(RSP);
    insn->regs_written |= reg_bit(RSP);
}

static bool push_or_pop(struct parser *parser, unsigned opcode, bool pushes)
{
    struct insn *insn = parser->insn;
    struct operand reg = reg_operand(parser, opcode, REX_BASE, WORD);
    insn->op = pushes ? OP_PUSH : OP_POP;
    if (pushes)
        insn->src[0] = read_from(insn, reg);
    else
        insn->dst = write_to(insn, reg);
    use_stack(insn, pushes);
    return true;
}

static bool transfer(struct parser *parser, enum insn_flow flow, unsigned offset_size)
{
    struct insn *insn = parser->insn;
    int64_t offset = take_signed(parser, offset_size);
    insn->flow = flow;
    insn->target = offset_size ? insn->addr + (parser->at - parser->start) + offset : 0;
    if (flow == FLOW_CALL || flow == FLOW_RETURN)
        use_stack(insn, flow == FLOW_CALL);
    return true;
}

static bool transfer_indirectly(struct parser *parser)
{
    enum { CALL = 2, JUMP = 4 };
    struct operand target = take_rm(parser, WORD);
    unsigned operation = parser->modrm >> 3 & 7;
    /* A call through memory makes two accesses. */
    if (operation != JUMP && (operation != CALL || target.kind != OPERAND_REG))
        return false;
    parser->insn->indirect = true;
    parser->insn->src[0] = read_from(parser->insn, target);
    return transfer(parser, operation == CALL ? FLOW_CALL : FLOW_JUMP, 0);
}

static bool branch(struct parser *parser, unsigned opcode, unsigned offset_size)
{
    parser->insn->condition = opcode & 0xf;
    parser->insn->regs_read = reg_bit(REG_FLAGS);
    return transfer(parser, FLOW_BRANCH, offset_size);
}

static bool parse_escaped(struct parser *parser)
{
    unsigned opcode = *parser->at++;
    switch (opcode) {
    case 0x80 ... 0x8f:
        return branch(parser, opcode, sizeof(uint32_t));
    case 0xb6 ... 0xb7:
        return extend(parser, OP_MOVE, 1 + (opcode & 1));
    case 0xbe ... 0xbf:
        return extend(parser, OP_MOVE_SIGNED, 1 + (opcode & 1));
    default:
        return false;
    }
}

/** Of opcodes whose lowest bit tells bytes from words. */
static bool parse_sized(struct parser *parser, unsigned opcode)
{
    static const uint8_t arithmetic[8] = {OP_ADD, OP_OR, OP_OTHER, OP_OTHER, OP_AND, OP_SUB, OP_XOR, OP_COMPARE};
    static const uint8_t move[8] = {OP_MOVE}, test[8] = {OP_TEST};
    parser->size = opcode & 1 ? parser->size : 1;
    switch (opcode) {
    case 0x00 ... 0x3f:
        return opcode & 4 ? !(opcode & 2) && with_accumulator(parser, arithmetic[opcode >> 3])
                          : with_modrm(parser, arithmetic[opcode >> 3], opcode & 2);
    case 0x80 ... 0x81:
    case 0x83:
        return with_immediate(parser, arithmetic, opcode & 2);
    case 0x84 ... 0x85:
        return with_modrm(parser, OP_TEST, false);
    case 0x88 ... 0x8b:
        return with_modrm(parser, OP_MOVE, opcode & 2);
    case 0xa8 ... 0xa9:
        return with_accumulator(parser, OP_TEST);
    case 0xc0 ... 0xc1:
        return shift(parser);
    case 0xc6 ... 0xc7:
        return with_immediate(parser, move, false);
    case 0xf6 ... 0xf7:
        return with_immediate(parser, test, false);
    default:
        return false;
    }
}

static bool parse(struct parser *parser)
{
    unsigned opcode = *parser->at++;
    switch (opcode) {
    case 0x0f:
        return parse_escaped(parser);
    case 0x50 ... 0x5f:
        return push_or_pop(parser, opcode, opcode < 0x58);
    case 0x63:
        return extend(parser, OP_MOVE_SIGNED, sizeof(uint32_t));
    case 0x70 ... 0x7f:
        return branch(parser, opcode, 1);
    case 0x8d:
        return load_address(parser);
    case 0xb8 ... 0xbf:
        return operate(parser->insn, OP_MOVE, reg_operand(parser, opcode, REX_BASE, parser->size),
                       take_immediate(parser, parser->size));
    case 0xc3:
        return transfer(parser, FLOW_RETURN, 0);
    case 0xe8:
        return transfer(parser, FLOW_CALL, sizeof(uint32_t));
    case 0xe9:
        return transfer(parser, FLOW_JUMP, sizeof(uint32_t));
    case 0xeb:
        return transfer(parser, FLOW_JUMP, 1);
    case 0xff:
        return transfer_indirectly(parser);
    default:
        return parse_sized(parser, opcode);
    }
}

bool x86_decode_common(struct precip_bytes code, uint64_t addr, struct insn *insn)
{
    if (code.size < LONGEST + WORD)
        return false;
    unsigned rex = (*code.data & 0xf0) == REX ? *code.data : 0;
    struct parser parser = {code.data, code.data + !!rex, rex, rex & REX_WIDE ? WORD : sizeof(uint32_t), .insn = insn};
    insn_clear(insn, addr, 0);
    if (!parse(&parser) || parser.has_high_byte)
        return false;
    insn->length = parser.at - parser.start;
    if (insn->memory.base == REG_PC)
        insn->memory.displacement = (int64_t)(addr + insn->length + insn->memory.displacement);
    insn->fusible = x86_is_fusible(insn);
    return true;
}
