/* From Zydis's description of an x86-64 instruction to ours. */
#include "arch/x86_64.h"

/* These encodings never ran on an x86-64 processor. */
static bool is_xeon_phi(const ZydisDecodedInstruction *parsed)
{
    return parsed->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

bool x86_parse(struct precip_bytes code, struct x86_decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code.data, code.size, &decoded->insn)))
        return false;
    return !is_xeon_phi(&decoded->insn) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->insn, decoded->operands,
                                                   decoded->insn.operand_count));
}

static bool is_high_byte(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

static uint8_t number_of(ZydisRegister reg)
{
    if (reg == ZYDIS_REGISTER_NONE)
        return REG_NONE;
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL)
        return x86_reg_numbers[reg - ZYDIS_REGISTER_AL];
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B)
        return x86_reg_numbers[reg - ZYDIS_REGISTER_AH];
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
        return x86_reg_numbers[(reg - ZYDIS_REGISTER_AX) % sizeof(x86_reg_numbers)];
    return reg == ZYDIS_REGISTER_RIP ? REG_PC : REG_OTHER;
}

static uint64_t general_bit(ZydisRegister reg)
{
    return reg_bit(number_of(reg)) & ~reg_bit(REG_PC);
}

static struct operand operand_of(const ZydisDecodedOperand *operand)
{
    unsigned size = operand->size / 8;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return operand_immediate(operand->imm.value.s, size);
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return (struct operand){.kind = OPERAND_MEMORY, .reg = REG_NONE, .size = size};
    ZydisRegister reg = operand->reg.value;
    return (struct operand){.kind = OPERAND_REG, .reg = is_high_byte(reg) ? REG_OTHER : number_of(reg), .size = size};
}

static void set_memory(struct insn *insn, const ZydisDecodedInstruction *parsed, const ZydisDecodedOperand *operand)
{
    struct memory_ref *memory = &insn->memory;
    bool accessed = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
    memory->base = number_of(operand->mem.base);
    memory->index = number_of(operand->mem.index);
    memory->scale = operand->mem.scale ? operand->mem.scale : 1;
    memory->displacement = operand->mem.disp.value;
    memory->size = operand->size / 8;
    memory->reads = accessed && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
    memory->writes = accessed && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    memory->is_float =
        operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 && operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT80;
    memory->thread_local = operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
    memory->atomic = (parsed->attributes & ZYDIS_ATTRIB_HAS_LOCK) || parsed->mnemonic == M(XCHG);
    memory->implicit =
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand->mem.segment == ZYDIS_REGISTER_SS;
    if (memory->base == REG_PC)
        memory->displacement = (int64_t)(insn->addr + insn->length + memory->displacement);
    if (parsed->address_width != 64 && parsed->mnemonic != M(LEA))
        memory->index = REG_OTHER;
    if (memory->implicit && memory->base == RSP) {
        memory->base_step = memory->writes ? -memory->size : memory->size;
        memory->displacement = memory->writes ? -memory->size : 0;
    }
}

/* Of several memory operands the first is kept, which is the one written in the source where there is one. */
static void set_effects(struct insn *insn, const struct x86_decoded *decoded)
{
    for (unsigned i = decoded->insn.operand_count; i--;) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            insn->regs_read |= general_bit(operand->mem.base) | general_bit(operand->mem.index);
            insn->memory.base_step = 0;
            set_memory(insn, &decoded->insn, operand);
            if (decoded->insn.meta.category == ZYDIS_CATEGORY_STRINGOP)
                insn->regs_written |= general_bit(operand->mem.base);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
                insn->regs_read |= general_bit(operand->reg.value);
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                insn->regs_written |= general_bit(operand->reg.value);
        }
    }
    const ZydisAccessedFlags *flags = decoded->insn.cpu_flags;
    if (flags && flags->tested)
        insn->regs_read |= reg_bit(REG_FLAGS);
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        insn->regs_written |= reg_bit(REG_FLAGS);
}

static uint8_t branch_condition(const ZydisDecodedInstruction *parsed)
{
    enum { SHORT_JCC = 0x70, NEAR_JCC = 0x80 };
    if ((parsed->opcode & 0xf0) == SHORT_JCC || (parsed->opcode & 0xf0) == NEAR_JCC)
        return parsed->opcode & 0xf;
    if (parsed->mnemonic == M(JRCXZ))
        return X86_RCX_ZERO;
    return parsed->mnemonic == M(LOOP) && parsed->address_width == 64 ? X86_RCX_NOT_ZERO : X86_UNDECIDABLE;
}

static enum insn_flow flow_of(const ZydisDecodedInstruction *parsed)
{
    switch (parsed->mnemonic) {
    case M(JMP):
        return FLOW_JUMP;
    case M(CALL):
        return FLOW_CALL;
    case M(SYSCALL):
    case M(SYSENTER):
    case M(INT):
        return FLOW_SYSCALL;
    case M(UD0):
    case M(UD1):
    case M(UD2):
    case M(INT3):
    case M(SYSRET):
    case M(SYSEXIT):
        return FLOW_STOP;
    case M(XEND):
        return FLOW_NEXT;
    default:
        return parsed->meta.category == ZYDIS_CATEGORY_RET       ? FLOW_RETURN
               : parsed->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH
                                                                 : FLOW_NEXT;
    }
}

static void set_flow(struct insn *insn, const ZydisDecodedInstruction *parsed)
{
    insn->flow = flow_of(parsed);
    bool has_target = insn->flow == FLOW_BRANCH || insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL;
    insn->indirect = has_target && !parsed->raw.imm[0].is_relative;
    insn->target = has_target && !insn->indirect ? insn->addr + insn->length + parsed->raw.imm[0].value.u : 0;
}

static const uint8_t ops[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    [M(NOP)] = OP_NOP,
    [M(MOV)] = OP_MOVE,
    [M(MOVZX)] = OP_MOVE,
    [M(MOVSX)] = OP_MOVE_SIGNED,
    [M(MOVSXD)] = OP_MOVE_SIGNED,
    [M(CDQE)] = OP_MOVE_SIGNED,
    [M(CWDE)] = OP_MOVE_SIGNED,
    [M(LEA)] = OP_ADDRESS,
    [M(ADD)] = OP_ADD,
    [M(INC)] = OP_ADD,
    [M(SUB)] = OP_SUB,
    [M(DEC)] = OP_SUB,
    [M(NEG)] = OP_SUB,
    [M(IMUL)] = OP_MUL,
    [M(AND)] = OP_AND,
    [M(OR)] = OP_OR,
    [M(XOR)] = OP_XOR,
    [M(NOT)] = OP_XOR,
    [M(SHL)] = OP_SHIFT_LEFT,
    [M(SHLX)] = OP_SHIFT_LEFT,
    [M(SHR)] = OP_SHIFT_RIGHT,
    [M(SHRX)] = OP_SHIFT_RIGHT,
    [M(SAR)] = OP_SHIFT_RIGHT_SIGNED,
    [M(SARX)] = OP_SHIFT_RIGHT_SIGNED,
    [M(CMP)] = OP_COMPARE,
    [M(TEST)] = OP_TEST,
    [M(PUSH)] = OP_PUSH,
    [M(POP)] = OP_POP,
};

static void set_arithmetic(struct insn *insn, const struct x86_decoded *decoded)
{
    struct operand first = operand_of(&decoded->operands[0]);
    ZydisMnemonic mnemonic = decoded->insn.mnemonic;
    unsigned count = decoded->insn.operand_count_visible;
    insn->dst = insn->src[0] = first;
    if (mnemonic == M(INC) || mnemonic == M(DEC)) {
        insn->src[1] = operand_immediate(1, first.size);
        insn->keeps_carry = true;
    } else if (mnemonic == M(NOT)) {
        insn->src[1] = operand_immediate(-1, first.size);
    } else if (mnemonic == M(NEG)) {
        insn->src[0] = operand_immediate(0, first.size);
        insn->src[1] = first;
    } else if (count == 3) {
        insn->src[0] = operand_of(&decoded->operands[1]);
        insn->src[1] = operand_of(&decoded->operands[2]);
    } else {
        insn->src[1] = operand_of(&decoded->operands[1]);
    }
}

static void set_operation(struct insn *insn, const struct x86_decoded *decoded)
{
    const ZydisDecodedInstruction *parsed = &decoded->insn;
    const ZydisDecodedOperand *operands = decoded->operands;
    insn->op = parsed->meta.category == ZYDIS_CATEGORY_CMOV ? OP_SELECT : ops[parsed->mnemonic];
    if (parsed->meta.category == ZYDIS_CATEGORY_SETCC)
        insn->op = OP_CONDITION;
    if (parsed->mnemonic == M(IMUL) && parsed->operand_count_visible == 1)
        insn->op = OP_OTHER;
    switch (insn->op) {
    case OP_OTHER:
    case OP_NOP:
        break;
    case OP_MOVE:
    case OP_MOVE_SIGNED:
        insn->dst = operand_of(&operands[0]);
        insn->src[0] = operand_of(&operands[1]);
        break;
    case OP_ADDRESS:
    case OP_CONDITION:
    case OP_POP:
        insn->dst = operand_of(&operands[0]);
        break;
    case OP_PUSH:
        insn->src[0] = operand_of(&operands[0]);
        break;
    case OP_SELECT:
        insn->dst = insn->src[1] = operand_of(&operands[0]);
        insn->src[0] = operand_of(&operands[1]);
        insn->condition = parsed->opcode & 0xf;
        break;
    case OP_COMPARE:
    case OP_TEST:
        insn->src[0] = operand_of(&operands[0]);
        insn->src[1] = operand_of(&operands[1]);
        break;
    default:
        set_arithmetic(insn, decoded);
    }
}

#define SCALAR_AND_PACKED(name, cost)                                                                                  \
    [M(name##SS)] = (cost), [M(name##SD)] = (cost), [M(name##PS)] = (cost), [M(name##PD)] = (cost)
#define WITH_AVX(name, cost) SCALAR_AND_PACKED(name, cost), SCALAR_AND_PACKED(V##name, cost)

static const uint8_t costs[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    WITH_AVX(DIV, COST_SLOW),     WITH_AVX(SQRT, COST_SLOW),    WITH_AVX(ADD, COST_MODERATE),
    WITH_AVX(SUB, COST_MODERATE), WITH_AVX(MUL, COST_MODERATE), WITH_AVX(ROUND, COST_MODERATE),
    [M(DIV)] = COST_SLOW,         [M(IDIV)] = COST_SLOW,        [M(CPUID)] = COST_SLOW,
    [M(RDTSC)] = COST_SLOW,       [M(RDTSCP)] = COST_SLOW,      [M(PAUSE)] = COST_SLOW,
    [M(MFENCE)] = COST_SLOW,      [M(LFENCE)] = COST_SLOW,      [M(SFENCE)] = COST_SLOW,
    [M(CLFLUSH)] = COST_SLOW,     [M(XGETBV)] = COST_SLOW,      [M(POPFQ)] = COST_SLOW,
    [M(FDIV)] = COST_SLOW,        [M(FDIVP)] = COST_SLOW,       [M(FDIVR)] = COST_SLOW,
    [M(FDIVRP)] = COST_SLOW,      [M(FSQRT)] = COST_SLOW,       [M(FSIN)] = COST_SLOW,
    [M(FCOS)] = COST_SLOW,        [M(FSINCOS)] = COST_SLOW,     [M(FPTAN)] = COST_SLOW,
    [M(FPATAN)] = COST_SLOW,      [M(FPREM)] = COST_SLOW,       [M(FPREM1)] = COST_SLOW,
    [M(FYL2X)] = COST_SLOW,       [M(F2XM1)] = COST_SLOW,       [M(FXSAVE)] = COST_SLOW,
    [M(FXRSTOR)] = COST_SLOW,     [M(LDMXCSR)] = COST_SLOW,     [M(VLDMXCSR)] = COST_SLOW,
    [M(STMXCSR)] = COST_SLOW,     [M(VSTMXCSR)] = COST_SLOW,    [M(MUL)] = COST_MODERATE,
    [M(IMUL)] = COST_MODERATE,    [M(MULX)] = COST_MODERATE,    [M(CRC32)] = COST_MODERATE,
    [M(PDEP)] = COST_MODERATE,    [M(PEXT)] = COST_MODERATE,    [M(BSF)] = COST_MODERATE,
    [M(BSR)] = COST_MODERATE,     [M(PMULLD)] = COST_MODERATE,  [M(VPMULLD)] = COST_MODERATE,
};

static enum insn_cost cost_of(const ZydisDecodedInstruction *parsed, const struct insn *insn)
{
    if (insn->memory.atomic || insn->interruptible || insn->flow == FLOW_SYSCALL)
        return COST_SLOW;
    if (costs[parsed->mnemonic])
        return costs[parsed->mnemonic];
    switch (parsed->meta.category) {
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
    case ZYDIS_CATEGORY_SERIALIZE:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_GATHER:
    case ZYDIS_CATEGORY_AVX2GATHER:
    case ZYDIS_CATEGORY_SCATTER:
        return COST_SLOW;
    case ZYDIS_CATEGORY_CONVERT:
        return parsed->meta.isa_ext == ZYDIS_ISA_EXT_BASE || insn->op == OP_MOVE_SIGNED ? COST_CHEAP : COST_MODERATE;
    case ZYDIS_CATEGORY_VFMA:
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_AES:
    case ZYDIS_CATEGORY_SHA:
    case ZYDIS_CATEGORY_PCLMULQDQ:
        return COST_MODERATE;
    default:
        return COST_CHEAP;
    }
}

bool x86_decode_any(struct precip_bytes code, uint64_t addr, struct insn *insn)
{
    struct x86_decoded decoded;
    if (!x86_parse(code, &decoded))
        return false;
    insn_clear(insn, addr, decoded.insn.length);
    set_operation(insn, &decoded);
    if (insn->op == OP_NOP)
        return true;
    set_effects(insn, &decoded);
    set_flow(insn, &decoded.insn);
    if (insn->indirect)
        insn->src[0] = operand_of(&decoded.operands[0]);
    if (insn->flow == FLOW_BRANCH)
        insn->condition = branch_condition(&decoded.insn);
    if (insn->flow == FLOW_SYSCALL)
        insn->regs_written |= reg_bit(RAX);
    insn->interruptible =
        decoded.insn.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    insn->fusible = x86_is_fusible(insn);
    insn->cost = cost_of(&decoded.insn, insn);
    return true;
}
