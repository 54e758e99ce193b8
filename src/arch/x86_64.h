/* What the files of x86-64 share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/common.h"

#define M(name) ZYDIS_MNEMONIC_##name

/** DWARF numbers. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

/** By a register's encoding. */
extern const uint8_t x86_reg_numbers[R15 + 1];

enum { REX = 0x40, REX_WIDE = 8, REX_REG = 4, REX_INDEX = 2, REX_BASE = 1 };

/** Conditions 0 to 15 are those of the encoding, in which an odd one is the opposite of the one before it. */
enum { X86_RCX_ZERO = 16, X86_RCX_NOT_ZERO, X86_UNDECIDABLE };

struct x86_decoded {
    ZydisDecodedInstruction insn;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_parse(struct precip_bytes code, struct x86_decoded *decoded);
bool x86_decode(struct precip_bytes code, uint64_t addr, struct insn *insn);
/** The two ways in which that is done. The first is false for all that it does not know. */
bool x86_decode_common(struct precip_bytes code, uint64_t addr, struct insn *insn);
bool x86_decode_any(struct precip_bytes code, uint64_t addr, struct insn *insn);
struct insn_outline x86_outline(struct precip_bytes code);
void x86_format(struct precip_bytes code, uint64_t addr, char *text, size_t size);

/* No processor fuses an instruction that writes memory, or that has both a memory operand and an immediate. */
static inline bool x86_is_fusible(const struct insn *insn)
{
    bool suits =
        insn->op == OP_COMPARE || insn->op == OP_TEST || insn->op == OP_ADD || insn->op == OP_SUB || insn->op == OP_AND;
    return suits && !insn->memory.writes && !(insn->memory.reads && insn->src[1].kind == OPERAND_IMMEDIATE);
}
