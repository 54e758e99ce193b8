/* AT&T syntax as objdump writes it. Zydis's own differs in mnemonics, suffixes and operands, so only its names serve.
 */
#include "arch/x86_64.h"

#include <inttypes.h>

#include "arch/line.h"
#include "base/memory.h"

static const char *size_suffix(unsigned bits)
{
    return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static void put_register(struct insn_line *line, const ZydisDecodedOperand *operand)
{
    ZydisRegister reg = operand->reg.value;
    if (reg == ZYDIS_REGISTER_ST0 && operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
        line_put(line, "%%st");
    else if (reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7)
        line_put(line, "%%st(%d)", reg - ZYDIS_REGISTER_ST0);
    else
        line_put(line, "%%%s", ZydisRegisterGetString(reg));
}

static void put_memory(struct insn_line *line, const ZydisDecodedInstruction *insn,
                       const ZydisDecodedOperandMem *memory)
{
    bool has_registers = memory->base || memory->index;
    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
        insn->meta.category == ZYDIS_CATEGORY_STRINGOP)
        line_put(line, "%%%s:", ZydisRegisterGetString(memory->segment));
    if (memory->disp.value < 0 && has_registers)
        line_put(line, "-0x%" PRIx64, -(uint64_t)memory->disp.value);
    else if (memory->disp.has_displacement)
        line_put(line, "0x%" PRIx64, (uint64_t)memory->disp.value);
    if (!has_registers)
        return;
    line_put(line, "(");
    if (memory->base)
        line_put(line, "%%%s", ZydisRegisterGetString(memory->base));
    if (memory->index)
        line_put(line, ",%%%s,%u", ZydisRegisterGetString(memory->index), memory->scale);
    line_put(line, ")");
    if (insn->avx.broadcast.mode && !insn->avx.broadcast.is_static)
        line_put(line, "{1to%u}", insn->avx.vector_length / (insn->raw.evex.W ? 64 : 32));
}

static void put_operand(struct insn_line *line, const struct x86_decoded *decoded, unsigned index, uint64_t addr)
{
    const ZydisDecodedInstruction *insn = &decoded->insn;
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE && (insn->mnemonic == M(JMP) || insn->mnemonic == M(CALL)))
        line_put(line, "*");
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        put_register(line, operand);
    else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        put_memory(line, insn, &operand->mem);
    else if (operand->imm.is_relative)
        line_put(line, "%" PRIx64, addr + insn->length + operand->imm.value.u);
    else
        line_put(line, "$0x%" PRIx64, value_extend(operand->imm.value.u, insn->operand_width / 8, false));
    if (!index && insn->avx.mask.reg > ZYDIS_REGISTER_K0)
        line_put(line, "{%%%s}%s", ZydisRegisterGetString(insn->avx.mask.reg), insn->raw.evex.z ? "{z}" : "");
}

/* A vector comparison carries its predicate in its name. `stem` gets the length of what comes before it. */
static const char *predicate_of(const ZydisDecodedInstruction *insn, int *stem)
{
    static const char *const of_floats[] = {"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"};
    static const char *const of_integers[] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle", NULL};
    enum { FLOAT_COMPARE = 0xc2 };
    const char *name = ZydisMnemonicGetString(insn->mnemonic), *compare = strstr(name, "cmp");
    uint64_t predicate = insn->raw.imm[0].value.u;
    if (!compare || !insn->raw.imm[0].size || predicate >= PRECIP_COUNT(of_floats))
        return NULL;
    *stem = (int)(compare - name + strlen("cmp"));
    if (insn->opcode == FLOAT_COMPARE)
        return of_floats[predicate];
    return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? of_integers[predicate] : NULL;
}

static bool is_shown(const struct x86_decoded *decoded, unsigned index)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    if (decoded->insn.meta.category == ZYDIS_CATEGORY_STRINGOP)
        return index < 2;
    if (index >= decoded->insn.operand_count_visible || operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
        return false;
    if (decoded->insn.mnemonic == M(NOP))
        return !index;
    return operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
           (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && !predicate_of(&decoded->insn, &(int){0}));
}

static const char *x87_suffix(const char *name, unsigned bits)
{
    if (name[1] == 'i')
        return bits == 16 ? "s" : bits == 32 ? "l" : "ll";
    return bits == 32 ? "s" : bits == 64 ? "l" : bits == 80 ? "t" : "";
}

/* A suffix gives the size where no register does. */
static const char *suffix_of(const struct x86_decoded *decoded, const char *name)
{
    const ZydisDecodedInstruction *insn = &decoded->insn;
    ZydisInstructionCategory category = insn->meta.category;
    bool is_shift = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
    unsigned bits = 0;
    bool has_register = false;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        if (is_shown(decoded, i) && decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            bits = decoded->operands[i].size;
        else if (is_shown(decoded, i) && decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            has_register |= !is_shift || decoded->operands[i].reg.value != ZYDIS_REGISTER_CL;
    }
    if (bits && category == ZYDIS_CATEGORY_X87_ALU)
        return x87_suffix(name, bits);
    if (strstr(name, "cvtsi2") || insn->mnemonic == M(CRC32))
        return size_suffix(bits);
    bool has_one_size = insn->meta.branch_type || category == ZYDIS_CATEGORY_SETCC || category == ZYDIS_CATEGORY_PUSH ||
                        category == ZYDIS_CATEGORY_POP ||
                        (insn->meta.isa_ext != ZYDIS_ISA_EXT_BASE && category != ZYDIS_CATEGORY_STRINGOP);
    return has_register || has_one_size ? "" : size_suffix(bits);
}

static bool put_conditional(struct insn_line *line, const ZydisDecodedInstruction *insn)
{
    static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                             "s", "ns", "p", "np", "l", "ge", "le", "g"};
    ZydisInstructionCategory category = insn->meta.category;
    const char *stem = category == ZYDIS_CATEGORY_CMOV                                                     ? "cmov"
                       : category == ZYDIS_CATEGORY_SETCC                                                  ? "set"
                       : category == ZYDIS_CATEGORY_COND_BR && insn->opcode >= 0x70 && insn->opcode < 0x90 ? "j"
                                                                                                           : NULL;
    if (stem)
        line_put(line, "%s%s", stem, conditions[insn->opcode & 0xf]);
    return stem;
}

static const char *name_of(const ZydisDecodedInstruction *insn)
{
    static const struct {
        ZydisMnemonic mnemonic;
        const char *name;
    } names[] = {
        {M(CBW), "cbtw"}, {M(CWDE), "cwtl"}, {M(CDQE), "cltq"},    {M(CWD), "cwtd"},
        {M(CDQ), "cltd"}, {M(CQO), "cqto"},  {M(PUSHFQ), "pushf"}, {M(POPFQ), "popf"},
    };
    for (size_t i = 0; i < PRECIP_COUNT(names); i++)
        if (names[i].mnemonic == insn->mnemonic)
            return names[i].name;
    if (insn->mnemonic == M(MOV) && (insn->raw.imm[0].size == 64 || insn->raw.disp.size == 64))
        return "movabs";
    return ZydisMnemonicGetString(insn->mnemonic);
}

static void put_mnemonic(struct insn_line *line, const struct x86_decoded *decoded)
{
    const ZydisDecodedInstruction *insn = &decoded->insn;
    int stem;
    const char *name = name_of(insn), *predicate = predicate_of(insn, &stem);
    if (predicate)
        line_put(line, "%.*s%s%s", stem, name, predicate, name + stem);
    else if (insn->mnemonic == M(MOVZX) || insn->mnemonic == M(MOVSX) || insn->mnemonic == M(MOVSXD))
        line_put(line, "%.4s%s%s", name, size_suffix(decoded->operands[1].size),
                 size_suffix(decoded->operands[0].size));
    else if (insn->meta.category == ZYDIS_CATEGORY_STRINGOP)
        line_put(line, "%.4s%s", name, suffix_of(decoded, name));
    else if (!put_conditional(line, insn))
        line_put(line, "%s%s", name, suffix_of(decoded, name));
}

static void put_prefixes(struct insn_line *line, const ZydisDecodedInstruction *insn)
{
    static const struct {
        ZydisInstructionAttributes attribute;
        const char *name;
    } prefixes[] = {
        {ZYDIS_ATTRIB_HAS_LOCK, "lock"},   {ZYDIS_ATTRIB_HAS_REP, "rep"}, {ZYDIS_ATTRIB_HAS_REPE, "repz"},
        {ZYDIS_ATTRIB_HAS_REPNE, "repnz"}, {ZYDIS_ATTRIB_HAS_BND, "bnd"}, {ZYDIS_ATTRIB_HAS_NOTRACK, "notrack"},
    };
    for (size_t i = 0; i < PRECIP_COUNT(prefixes); i++)
        if (insn->attributes & prefixes[i].attribute)
            line_put(line, "%s ", prefixes[i].name);
}

void x86_format(struct precip_bytes code, uint64_t addr, char *text, size_t size)
{
    struct insn_line line = {text, size};
    struct x86_decoded decoded;
    if (!x86_parse(code, &decoded)) {
        line_put(&line, "(bad)");
        return;
    }
    put_prefixes(&line, &decoded.insn);
    put_mnemonic(&line, &decoded);
    const char *separator = " ";
    for (unsigned i = decoded.insn.operand_count; i--;) {
        if (is_shown(&decoded, i)) {
            line_put(&line, "%s", separator);
            put_operand(&line, &decoded, i, addr);
            separator = ",";
        }
    }
}
