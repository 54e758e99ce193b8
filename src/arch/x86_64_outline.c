/*
 * The length and flow of common x86-64 instructions, from small tables. Reading whole functions with Zydis took longer
 * than all the rest of a report. Whatever is rare, or may be slow to run, still goes to Zydis.
 */
#include "arch/x86_64.h"

#include "base/memory.h"

enum immediate_size { USUAL, NARROW, WIDE, IMMEDIATE_SIZES };

/** What follows an opcode, and what the instruction does. */
struct form {
    INSN_TRAITS;
    uint8_t immediate[IMMEDIATE_SIZES]; /* its bytes, or those of a branch's offset */
    uint8_t modrm_mask;                 /* all ones if there is such a byte */
    uint8_t offset_shift;               /* that extends the offset's sign */
    uint16_t known;
};

#define FORM(usual, narrow, wide, ...)                                                                                 \
    {                                                                                                                  \
        .immediate = {usual, narrow, wide}, .known = true, __VA_ARGS__                                                 \
    }
#define MODRM .modrm_mask = UINT8_MAX

static const struct form forms[INT8_MAX + 1] = {
    ['-'] = FORM(0, 0, 0),
    ['b'] = FORM(1, 1, 1),
    ['z'] = FORM(4, 2, 4),
    ['v'] = FORM(4, 2, 8),
    ['m'] = FORM(0, 0, 0, MODRM),
    ['B'] = FORM(1, 1, 1, MODRM),
    ['Z'] = FORM(4, 2, 4, MODRM),
    ['n'] = FORM(0, 0, 0, .padding = true),
    ['N'] = FORM(0, 0, 0, .padding = true, MODRM),
    ['r'] = FORM(0, 0, 0, .flow = FLOW_RETURN),
    ['t'] = FORM(0, 0, 0, .flow = FLOW_STOP),
    ['i'] = FORM(1, 1, 1, .flow = FLOW_BRANCH, .offset_shift = 24),
    ['I'] = FORM(4, 4, 4, .flow = FLOW_BRANCH),
    ['j'] = FORM(1, 1, 1, .flow = FLOW_JUMP, .offset_shift = 24),
    ['J'] = FORM(4, 4, 4, .flow = FLOW_JUMP),
    ['C'] = FORM(4, 4, 4, .flow = FLOW_CALL),
    ['x'] = FORM(0, 0, 0, .flow = FLOW_JUMP, .indirect = true, MODRM),
    ['y'] = FORM(0, 0, 0, .flow = FLOW_CALL, .indirect = true, MODRM),
};

/* The form of each opcode. `p` is a prefix, `g` depends on more than the opcode, and `.` is left to Zydis. */
static const char opcode_forms[] = "mmmmbz..mmmmbz.." /* 00 */
                                   "mmmmbz..mmmmbz.."
                                   "mmmmbz..mmmmbzp."
                                   "mmmmbz..mmmmbz.."
                                   "................" /* 40 */
                                   "----------------"
                                   "...mppp.zZbB...."
                                   "iiiiiiiiiiiiiiii"
                                   "BZ.Bmm..mmmm.m.." /* 80 */
                                   "g.......--......"
                                   "........bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BB.r..gg.-..t..." /* c0 */
                                   "mmmm............"
                                   "........CJ.j...."
                                   "..pp..gg......gg"
                                   "................" /* 0f 00 */
                                   "mmmmmmmm.......N"
                                   "........mmm.mmmm"
                                   "................"
                                   "mmmmmmmmmmmmmmmm" /* 0f 40 */
                                   "m.mmmmmmmmmmmm.m"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.......mm"
                                   "IIIIIIIIIIIIIIII" /* 0f 80 */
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
    MOV_BYTE = 0xc6,
    MOV = 0xc7,
    REPNE = 0xf2,
    REP = 0xf3,
    UNARY_BYTE = 0xf6,
    UNARY = 0xf7,
    STEP_OR_JUMP = 0xff,
};

enum { MAX_PREFIXES = 3, READ_AHEAD = 16 };

/* By ModRM byte: its length, with the SIB byte and the displacement. */
#define EIGHT_TIMES(row) row row row row row row row row
static const char modrm_lengths[] = EIGHT_TIMES("\1\1\1\1\2\5\1\1") EIGHT_TIMES("\2\2\2\2\3\2\2\2")
    EIGHT_TIMES("\5\5\5\5\6\5\5\5") EIGHT_TIMES("\1\1\1\1\1\1\1\1");

/** `operands` holds the ModRM byte, and the next above it. A SIB byte without a base has a displacement instead. */
static unsigned modrm_length(unsigned operands)
{
    enum { MODE_AND_BASES = 0x07c7, SIB_WITHOUT_BASE = 0x0504 };
    return modrm_lengths[operands & UINT8_MAX] + 4 * ((operands & MODE_AND_BASES) == SIB_WITHOUT_BASE);
}

static char group_form(unsigned opcode, unsigned modrm, unsigned rex)
{
    unsigned operation = modrm >> 3 & 7;
    switch (opcode) {
    case NOP:
        return rex & REX_BASE ? '-' : 'n';
    case MOV_BYTE:
        return "B......."[operation];
    case MOV:
        return "Z......."[operation];
    case UNARY_BYTE:
        return "B.mmmm.."[operation];
    case UNARY:
        return "Z.mmmm.."[operation];
    case STEP_OR_JUMP:
        return "mmy.x.m."[operation];
    default:
        return "mm......"[operation];
    }
}

/** From the end of the prefixes. Opcodes cannot be predicted, so this computes where it could branch. */
static inline __attribute__((always_inline)) bool outline_opcode(const uint8_t *code, unsigned length,
                                                                 enum immediate_size size, struct insn_outline *outline)
{
    uint64_t ahead;
    memcpy(&ahead, code + length, sizeof(ahead));
    unsigned has_rex = (ahead & 0xf0) == REX, rex = ahead & -has_rex;
    ahead >>= 8 * has_rex;
    unsigned escaped = (uint8_t)ahead == ESCAPE;
    ahead >>= 8 * escaped;
    unsigned opcode = escaped << 8 | (uint8_t)ahead, operands = ahead >> 8;
    char letter = opcode_forms[opcode];
    const struct form *form = &forms[(int)(letter == 'g' ? group_form(opcode, operands, rex) : letter)];
    length += has_rex + escaped + 1 + (modrm_length(operands) & form->modrm_mask) +
              form->immediate[rex & REX_WIDE ? WIDE : size];
    outline->traits = form->traits;
    outline->length = length;
    outline->target_offset = (int32_t)(length + ((int32_t)(operands << form->offset_shift) >> form->offset_shift));
    return form->known;
}

/** With prefixes, or near the end of the code. */
static __attribute__((noinline)) struct insn_outline outline_with_care(struct precip_bytes code)
{
    uint8_t padded[READ_AHEAD] = {0};
    if (code.size >= sizeof(padded))
        memcpy(padded, code.data, sizeof(padded));
    else if (code.size)
        memcpy(padded, code.data, code.size);
    enum immediate_size size = USUAL;
    bool repeats = false;
    unsigned length = 0;
    for (; length < MAX_PREFIXES && opcode_forms[padded[length]] == 'p'; length++) {
        size = padded[length] == OPERAND_SIZE ? NARROW : size;
        repeats |= padded[length] == REP || padded[length] == REPNE;
    }
    bool is_escaped = padded[length + ((padded[length] & 0xf0) == REX)] == ESCAPE;
    struct insn_outline outline;
    if ((is_escaped || !repeats) && outline_opcode(padded, length, size, &outline) && outline.length <= code.size)
        return outline;
    return outline_by_decoding(&arch_x86_64, code);
}

struct insn_outline x86_outline(struct precip_bytes code)
{
    struct insn_outline outline = {0};
    if (code.size >= READ_AHEAD && outline_opcode(code.data, 0, USUAL, &outline))
        return outline;
    return outline_with_care(code);
}
