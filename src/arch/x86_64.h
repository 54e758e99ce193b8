/* What the files of x86-64 share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/common.h"

#define M(name) ZYDIS_MNEMONIC_##name

/** DWARF numbers. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

/** Conditions 0 to 15 are those of the encoding, in which an odd one is the opposite of the one before it. */
enum { X86_RCX_ZERO = 16, X86_RCX_NOT_ZERO, X86_UNDECIDABLE };

struct x86_decoded {
    ZydisDecodedInstruction insn;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_parse(struct precip_bytes code, struct x86_decoded *decoded);
bool x86_decode(struct precip_bytes code, uint64_t addr, struct insn *insn);
bool x86_scan(struct precip_bytes code, uint64_t addr, struct insn *insn);
void x86_format(struct precip_bytes code, uint64_t addr, char *text, size_t size);
