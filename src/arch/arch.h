/* Instructions and registers of x86-64 and arm64 behind one table, chosen by the recording and not by the host. */
#pragma once

#include "perfdata/record.h"

/** Registers go by their DWARF numbers. Only the general ones, which are below REG_GENERAL, are tracked. */
enum { REG_GENERAL = 32, REG_PC = 32, REG_FLAGS = 33, REG_COUNT = 34, REG_OTHER = 0xfe, REG_NONE = 0xff };

struct regs {
    uint64_t known; /* a bit for each register */
    uint64_t value[REG_COUNT];
};

static inline bool regs_has(const struct regs *regs, unsigned reg)
{
    return reg < REG_COUNT && (regs->known >> reg & 1);
}

static inline uint64_t reg_bit(unsigned reg)
{
    return reg < REG_COUNT ? UINT64_C(1) << reg : 0;
}

/** Where execution goes next. */
enum insn_flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* conditional */
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
    FLOW_STOP, /* traps: nothing follows */
};

/** What an instruction computes, in three-operand form: `dst = src[0] op src[1]`. Loads and stores are moves. */
enum insn_op {
    OP_OTHER,
    OP_NOP,         /* padding; landing pads such as endbr64 are OP_OTHER */
    OP_MOVE,        /* zero-extends */
    OP_MOVE_SIGNED, /* sign-extends */
    OP_MOVE_PAIR,   /* two registers, dst and dst2 or src[0] and src[1], from or to adjacent memory */
    OP_ADDRESS,     /* dst = the address of `memory`, which is not accessed */
    OP_SELECT,      /* dst = condition ? src[0] : src[1] */
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_RIGHT_SIGNED,
    OP_COMPARE, /* flags of src[0] - src[1] */
    OP_TEST,    /* flags of src[0] & src[1] */
    OP_PUSH,
    OP_POP,
    OP_MUL_ADD,        /* dst = src[0] * src[1] + src[2] */
    OP_BITS_EXTRACT,   /* dst = the bits of src[0] that the mask src[1] selects, moved down and extended */
    OP_BITS_INSERT,    /* the bits of dst that the mask src[1] selects are replaced from src[0] */
    OP_BITS_DEPOSIT,   /* dst = src[0] moved up to the bits that the mask src[1] selects, and extended */
    OP_CONDITION,      /* dst = 0 or 1 */
    OP_THREAD_POINTER, /* dst = the thread pointer */
};

/** How long an instruction can hold up retirement, apart from its memory access. */
enum insn_cost { COST_CHEAP, COST_MODERATE, COST_SLOW };

enum operand_kind { OPERAND_NONE, OPERAND_REG, OPERAND_IMMEDIATE, OPERAND_MEMORY };

struct operand {
    uint8_t kind;      /* enum operand_kind; OPERAND_MEMORY stands for the instruction's `memory` */
    uint8_t reg;       /* REG_OTHER for vector, special and high-byte registers */
    uint8_t size;      /* bytes */
    uint8_t shift;     /* left shift applied to a source register, after it is extended */
    bool is_signed;    /* a source register that is sign-extended from `size` */
    int64_t immediate; /* sign-extended, so cut it to the size of the operation */
};

/** base + index * scale + displacement. A pc-relative address is folded into `displacement`, with base REG_PC. */
struct memory_ref {
    uint8_t base, index, scale; /* REG_NONE where there is none; an index of REG_OTHER is a vector, or not modelled */
    uint8_t index_size;         /* bytes of the index register that count */
    bool index_is_signed;
    bool reads, writes; /* both false if the instruction touches no memory */
    bool thread_local;  /* relative to the thread pointer */
    bool implicit;      /* the stack access of a push, pop, call or return */
    bool atomic, is_float;
    uint16_t size;
    int64_t displacement; /* from the base as it was before the instruction */
    int32_t base_step;    /* added to the base register by the instruction */
};

struct insn {
    uint64_t addr;
    uint64_t target;       /* of a direct branch, jump or call */
    uint64_t regs_written; /* a bit for each register that may change, REG_FLAGS included; not those of a callee */
    uint64_t regs_read;
    uint8_t length;
    uint8_t flow, op, cost; /* enum insn_flow, insn_op, insn_cost */
    uint8_t condition;      /* the architecture's own code, for branch_taken */
    bool indirect;          /* the target is src[0] */
    bool interruptible;     /* a sample taken inside it names the instruction itself, as with `rep` */
    bool keeps_carry;       /* it writes the other flags, as `inc` does */
    bool fusible;           /* it can fuse with a conditional branch that follows */
    /* A `dst` of 4 bytes clears the upper half of its register; a smaller one leaves the rest of it alone. */
    struct operand dst, dst2, src[3];
    struct memory_ref memory;
};

/** The members that say what kind an instruction is. They fill one byte, and are copied as `traits`. */
#define INSN_TRAITS                                                                                                    \
    union {                                                                                                            \
        struct {                                                                                                       \
            uint8_t flow : 3; /* enum insn_flow; bytes that are no instruction read as FLOW_STOP */                    \
            uint8_t indirect : 1;                                                                                      \
            uint8_t padding : 1; /* OP_NOP */                                                                          \
            uint8_t slow : 1;    /* COST_SLOW */                                                                       \
            uint8_t repeats : 1; /* interruptible */                                                                   \
        };                                                                                                             \
        uint8_t traits;                                                                                                \
    }

/** As much of an instruction as following the flow of control needs. */
struct insn_outline {
    INSN_TRAITS;
    uint8_t length;        /* never 0 */
    int32_t target_offset; /* from the instruction; valid only for a direct branch, jump or call */
};

enum truth { TRUTH_NO, TRUTH_YES, TRUTH_UNKNOWN };

/** Masks within REG_FLAGS; 0 for a flag that the architecture lacks. */
struct flag_bits {
    uint64_t negative, zero, carry, overflow, parity, adjust;
    uint64_t resume; /* set when a faulting instruction is restarted */
    bool carry_is_borrow;
};

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t stack_pointer, frame_pointer, result, second_result;
    uint8_t result_address; /* where the caller says where to put a large result */
    uint8_t link_register;  /* REG_NONE where a call pushes its return address */
    uint8_t arguments[8];   /* ends with REG_NONE if there are fewer */
    uint8_t general_count;  /* of registers */
    uint8_t insn_alignment;
    uint8_t thread_data_offset; /* from the thread pointer to a program's thread-locals; 0 if they end at it */
    uint8_t canary_offset;      /* from the thread pointer; 0 if the canary is a global */
    uint64_t callee_saved;
    uint64_t sample_regs_mask;  /* for attr.sample_regs_user */
    uint64_t sample_flags_bit;  /* within that mask; 0 if the flags are not sampled */
    uint64_t code_address_mask; /* clears pointer authentication bits */
    struct flag_bits flags;

    /** False if the bytes hold no valid instruction. */
    bool (*decode)(struct precip_bytes code, uint64_t addr, struct insn *insn);
    /** Far faster, for reading whole functions. It accepts a few encodings that are invalid. */
    struct insn_outline (*outline)(struct precip_bytes code);
    /** The instruction as objdump spells it, with one space after the mnemonic and a direct target in bare hex. */
    void (*format)(struct precip_bytes code, uint64_t addr, char *text, size_t size);
    /** Whether a FLOW_BRANCH goes to its target, or an OP_SELECT picks src[0], given the registers after it. */
    enum truth (*branch_taken)(const struct insn *insn, const struct regs *regs);
    void (*load_regs)(const struct sample_regs *sampled, struct regs *regs);
};

/** By uname's or perf's name. NULL for an architecture whose code precip cannot read. */
const struct arch *arch_by_name(const char *name);
const struct arch *arch_by_elf_machine(unsigned machine);
const struct arch *arch_host(void);
/** The same by the name that a recording gives, which is "" if it does not say. */
const struct arch *arch_of_recording(const char *name);

/** The low `size` bytes of `value`, extended. */
static inline uint64_t value_extend(uint64_t value, unsigned size, bool is_signed)
{
    unsigned unused = size && size < sizeof(value) ? 64 - 8 * size : 0;
    return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

/** The value of an immediate, or of a register that `regs` holds, extended and shifted. */
bool operand_value(const struct operand *operand, const struct regs *regs, uint64_t *value);

/** The address of a memory operand from the registers before its instruction. With base REG_PC it is not relocated. */
bool memory_address(const struct memory_ref *memory, const struct regs *regs, uint64_t *address);
