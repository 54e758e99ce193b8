/*
 * The length and flow of common x86-64 instructions, from two small tables. Reading whole functions with Zydis took
 * longer than all the rest of a report. Whatever is rare, or may be slow to run, still goes to Zydis.
 */
#include "arch/x86_64.h"

#include "base/memory.h"

/*
 * What follows each opcode:
 *   -  nothing      m  ModRM        n  ModRM, and it is padding     g  ModRM, which says what else
 *   b  one byte     B  ModRM and one byte                           j  a branch's offset of one byte
 *   z  2 or 4       Z  ModRM and 2 or 4 bytes                       J  a branch's offset of four bytes
 *   v  2, 4 or 8    p  it is a prefix                               .  left to Zydis
 */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.." /* 00 */
                                     "mmmmbz..mmmmbz.."
                                     "mmmmbz..mmmmbzp."
                                     "mmmmbz..mmmmbz.."
                                     "................" /* 40 */
                                     "----------------"
                                     "...mppp.zZbB...."
                                     "jjjjjjjjjjjjjjjj"
                                     "BZ.Bmm..mmmm.m.." /* 80 */
                                     "-.......--......"
                                     "........bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BB.-..gg.-..-..." /* c0 */
                                     "mmmm............"
                                     "........JJ.j...."
                                     "..pp..gg......gg";

static const char two_byte_forms[] = "................" /* 0f 00 */
                                     "mmmmmmmm.......n"
                                     "........mmm.mmmm"
                                     "................"
                                     "mmmmmmmmmmmmmmmm" /* 0f 40 */
                                     "m.mmmmmmmmmmmm.m"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.......mm"
                                     "JJJJJJJJJJJJJJJJ" /* 0f 80 */
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBm.....mBm.m"
                                     "...m..mmm.Bmmmmm"
                                     "..B.BBB.--------" /* 0f c0 */
                                     ".mmmmmmmmmmmmmmm"
                                     "mmmmmmm.mmmmmmmm"
                                     ".mmmmmm.mmmmmmm.";

enum {
    ESCAPE = 0x0f,
    OPERAND_SIZE = 0x66,
    NOP = 0x90,
    RET = 0xc3,
    MOV_BYTE = 0xc6,
    MOV = 0xc7,
    INT3 = 0xcc,
    CALL = 0xe8,
    JMP = 0xe9,
    JMP_SHORT = 0xeb,
    REPNE = 0xf2,
    REP = 0xf3,
    UNARY_BYTE = 0xf6,
    UNARY = 0xf7,
    STEP_OR_JUMP = 0xff,
};

enum { REX = 0x40, REX_WIDE = 8, REX_BASE = 1, MAX_PREFIXES = 3, READ_AHEAD = 16 };

static unsigned modrm_length(const uint8_t *modrm)
{
    static const uint8_t displacement[] = {0, 1, 4, 0};
    enum { SIB = 4, NO_BASE = 5, REGISTER = 3 };
    unsigned mode = modrm[0] >> 6, base = modrm[0] & 7;
    bool has_sib = mode != REGISTER && base == SIB, is_absolute = !mode && (has_sib ? modrm[1] & 7 : base) == NO_BASE;
    return 1 + has_sib + displacement[mode] + 4 * is_absolute;
}

/** The form of an opcode whose ModRM byte picks the operation. */
static char group_form(unsigned opcode, unsigned operation, struct insn *insn)
{
    switch (opcode) {
    case MOV_BYTE:
        return "B......."[operation];
    case MOV:
        return "Z......."[operation];
    case UNARY_BYTE:
        return "B.mmmm.."[operation];
    case UNARY:
        return "Z.mmmm.."[operation];
    case STEP_OR_JUMP:
        insn->flow = operation == 2 ? FLOW_CALL : operation == 4 ? FLOW_JUMP : FLOW_NEXT;
        insn->indirect = insn->flow != FLOW_NEXT;
        return "mmm.m.m."[operation];
    default:
        return "mm......"[operation];
    }
}

static enum insn_flow one_byte_flow(unsigned opcode)
{
    static const uint8_t flows[UINT8_MAX + 1] = {
        [RET] = FLOW_RETURN, [INT3] = FLOW_STOP, [CALL] = FLOW_CALL, [JMP] = FLOW_JUMP, [JMP_SHORT] = FLOW_JUMP,
    };
    return flows[opcode];
}

/** The bytes after the opcode, or -1 if they are not known. */
static int operands_length(char form, const uint8_t *operands, bool narrow, bool wide)
{
    static const struct {
        bool known, modrm;
        uint8_t sizes[3]; /* of the immediate: usual, narrow, wide */
    } forms[INT8_MAX + 1] = {
        ['-'] = {true, false, {0, 0, 0}}, ['m'] = {true, true, {0, 0, 0}},  ['n'] = {true, true, {0, 0, 0}},
        ['b'] = {true, false, {1, 1, 1}}, ['B'] = {true, true, {1, 1, 1}},  ['z'] = {true, false, {4, 2, 4}},
        ['Z'] = {true, true, {4, 2, 4}},  ['v'] = {true, false, {4, 2, 8}}, ['j'] = {true, false, {1, 1, 1}},
        ['J'] = {true, false, {4, 4, 4}},
    };
    __auto_type known = &forms[(int)form];
    return known->known ? (int)(known->modrm * modrm_length(operands) + known->sizes[wide ? 2 : narrow]) : -1;
}

/** `code` has READ_AHEAD bytes. */
static bool scan_common(const uint8_t *code, struct insn *insn)
{
    const uint8_t *at = code;
    bool narrow = false, repeats = false;
    for (; one_byte_forms[*at] == 'p' && at < code + MAX_PREFIXES; at++) {
        narrow |= *at == OPERAND_SIZE;
        repeats |= *at == REP || *at == REPNE;
    }
    unsigned rex = (*at & 0xf0) == REX ? *at : 0;
    at += !!rex;
    bool escaped = *at == ESCAPE;
    at += escaped;
    unsigned opcode = *at++;
    char form = (escaped ? two_byte_forms : one_byte_forms)[opcode];
    insn->flow = escaped ? FLOW_NEXT : one_byte_flow(opcode);
    insn->op = form == 'n' || (!escaped && opcode == NOP && !(rex & REX_BASE)) ? OP_NOP : OP_OTHER;
    if (form == 'g')
        form = group_form(opcode, *at >> 3 & 7, insn);
    int rest = operands_length(form, at, narrow, rex & REX_WIDE);
    if (rest < 0 || (repeats && !escaped))
        return false;
    insn->length = at - code + rest;
    if (form == 'j' || form == 'J') {
        int32_t offset;
        memcpy(&offset, at, sizeof(offset));
        insn->target = insn->addr + insn->length + (form == 'j' ? (int8_t)*at : offset);
        insn->flow = insn->flow == FLOW_NEXT ? FLOW_BRANCH : insn->flow;
    }
    return true;
}

bool x86_scan(struct precip_bytes code, uint64_t addr, struct insn *insn)
{
    uint8_t padded[READ_AHEAD] = {0};
    const uint8_t *bytes = code.size >= READ_AHEAD ? code.data
                           : code.size             ? memcpy(padded, code.data, code.size)
                                                   : NULL;
    insn->addr = addr;
    insn->target = 0;
    insn->cost = COST_CHEAP;
    insn->indirect = insn->interruptible = false;
    return bytes && scan_common(bytes, insn) ? insn->length <= code.size : x86_decode(code, addr, insn);
}
