/* arm64 as text: by LLVM's disassembler where it is installed, and otherwise from what our decoder knows. */
#include "arch/arm64.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "arch/line.h"
#include "base/memory.h"

enum { LLVM_OLDEST = 11, LLVM_NEWEST = 30, LLVM_HEX_IMMEDIATES = 2, TEXT_MAX = 160 };

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    void *context;
    size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t pc, char *text, size_t room);
} llvm = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

/* Every release has a library name of its own, in one of two styles. */
static void *open_llvm(void)
{
    void *library = NULL;
    for (int version = LLVM_NEWEST; version >= LLVM_OLDEST && !library; version--) {
        char name[32];
        snprintf(name, sizeof(name), "libLLVM-%d.so", version);
        library = dlopen(name, RTLD_LAZY);
        snprintf(name, sizeof(name), "libLLVM.so.%d.1", version);
        library = library ?: dlopen(name, RTLD_LAZY);
    }
    return library;
}

static void load_llvm(void)
{
    static const char *const initialisers[] = {"LLVMInitializeAArch64TargetInfo", "LLVMInitializeAArch64TargetMC",
                                               "LLVMInitializeAArch64Disassembler"};
    void *library = open_llvm();
    for (size_t i = 0; i < PRECIP_COUNT(initialisers); i++) {
        void (*initialise)(void) = library ? dlsym(library, initialisers[i]) : NULL;
        if (!initialise)
            return;
        initialise();
    }
    void *(*create)(const char *, const char *, const char *, void *, int, void *, void *) =
        dlsym(library, "LLVMCreateDisasmCPUFeatures");
    int (*set_options)(void *, uint64_t) = dlsym(library, "LLVMSetDisasmOptions");
    llvm.disassemble = dlsym(library, "LLVMDisasmInstruction");
    llvm.context = create("aarch64-linux-gnu", "", "+v8.6a,+sve2,+mte,+crypto,+fp16fml,+rand", NULL, 0, NULL, NULL);
    if (llvm.context)
        set_options(llvm.context, LLVM_HEX_IMMEDIATES);
}

static bool has_target(const struct insn *insn)
{
    return !insn->indirect && (insn->flow == FLOW_BRANCH || insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL);
}

static bool put_by_llvm(struct insn_line *line, struct precip_bytes code, const struct insn *insn)
{
    char text[TEXT_MAX];
    pthread_once(&llvm.once, load_llvm);
    pthread_mutex_lock(&llvm.lock);
    bool known =
        llvm.context && llvm.disassemble(llvm.context, code.data, insn->length, insn->addr, text, sizeof(text));
    pthread_mutex_unlock(&llvm.lock);
    if (!known)
        return false;
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    const char *start = text + strspn(text, " "), *last_operand = strrchr(start, ' ');
    if (last_operand && (has_target(insn) || insn->memory.base == REG_PC))
        line_put(line, "%.*s %" PRIx64, (int)(last_operand - start), start,
                 has_target(insn) ? insn->target : (uint64_t)insn->memory.displacement);
    else
        line_put(line, "%s", start);
    return true;
}

static void put_register(struct insn_line *line, unsigned reg, unsigned size)
{
    if (reg == ARM64_SP)
        line_put(line, "sp");
    else if (reg < ARM64_SP)
        line_put(line, "%c%u", size == 8 ? 'x' : 'w', reg);
    else
        line_put(line, "vector");
}

static void put_memory(struct insn_line *line, const struct memory_ref *memory)
{
    if (memory->base == REG_PC) {
        line_put(line, "%" PRIx64, (uint64_t)memory->displacement);
        return;
    }
    line_put(line, "[");
    put_register(line, memory->base, 8);
    if (memory->index != REG_NONE) {
        line_put(line, ", ");
        put_register(line, memory->index, memory->index_size);
        line_put(line, ", lsl #%d", __builtin_ctz(memory->scale));
    }
    if (memory->displacement)
        line_put(line, ", #%" PRId64 "]%s", memory->displacement, memory->base_step ? "!" : "");
    else if (memory->base_step)
        line_put(line, "], #%d", memory->base_step);
    else
        line_put(line, "]");
}

static const char *mnemonic_of(const struct insn *insn)
{
    static const char *const branches[] = {"b.eq", "b.ne", "b.hs", "b.lo", "b.mi", "b.pl", "b.vs", "b.vc", "b.hi",
                                           "b.ls", "b.ge", "b.lt", "b.gt", "b.le", "b",    "b",    "tbz",  "tbnz"};
    static const char *const ops[OP_THREAD_POINTER + 1] = {
        [OP_NOP] = "nop",         [OP_MOVE] = "mov",
        [OP_MOVE_SIGNED] = "sxt", [OP_ADDRESS] = "adr",
        [OP_SELECT] = "csel",     [OP_ADD] = "add",
        [OP_SUB] = "sub",         [OP_MUL] = "mul",
        [OP_AND] = "and",         [OP_OR] = "orr",
        [OP_XOR] = "eor",         [OP_SHIFT_LEFT] = "lsl",
        [OP_SHIFT_RIGHT] = "lsr", [OP_SHIFT_RIGHT_SIGNED] = "asr",
        [OP_COMPARE] = "cmp",     [OP_TEST] = "tst",
        [OP_MUL_ADD] = "madd",
    };
    static const char *const flows[FLOW_STOP + 1] = {
        [FLOW_JUMP] = "b", [FLOW_CALL] = "bl", [FLOW_RETURN] = "ret", [FLOW_SYSCALL] = "svc"};
    if (insn->flow == FLOW_BRANCH && insn->src[1].immediate == -1)
        return insn->condition == ARM64_BITS_CLEAR ? "cbz" : "cbnz";
    if (insn->flow == FLOW_BRANCH)
        return branches[insn->condition];
    if (insn->indirect)
        return insn->flow == FLOW_CALL ? "blr" : "br";
    if (insn->op == OP_MOVE_PAIR)
        return insn->memory.reads ? "ldp" : "stp";
    if (insn->memory.reads || insn->memory.writes)
        return insn->memory.atomic ? "atomic" : insn->memory.reads ? "ldr" : "str";
    return flows[insn->flow] ?: ops[insn->op];
}

static void put_by_decoder(struct insn_line *line, struct precip_bytes code, const struct insn *insn)
{
    const char *mnemonic = mnemonic_of(insn), *separator = " ";
    if (!mnemonic) {
        line_put(line, ".inst 0x%02x%02x%02x%02x", code.data[3], code.data[2], code.data[1], code.data[0]);
        return;
    }
    line_put(line, "%s", mnemonic);
    const struct operand operands[] = {insn->dst, insn->dst2, insn->src[0], insn->src[1], insn->src[2]};
    for (const struct operand *operand = operands; operand < operands + PRECIP_COUNT(operands); operand++) {
        if (operand->kind != OPERAND_REG && operand->kind != OPERAND_IMMEDIATE)
            continue;
        line_put(line, "%s", separator);
        separator = ", ";
        if (operand->kind == OPERAND_REG)
            put_register(line, operand->reg, operand->size);
        else
            line_put(line, "#%#" PRIx64, (uint64_t)operand->immediate);
        if (operand->shift)
            line_put(line, ", lsl #%u", operand->shift);
    }
    if (has_target(insn)) {
        line_put(line, "%s%" PRIx64, separator, insn->target);
    } else if (insn->memory.base != REG_NONE) {
        line_put(line, "%s", separator);
        put_memory(line, &insn->memory);
    }
}

void arm64_format(struct precip_bytes code, uint64_t addr, char *text, size_t size)
{
    struct insn_line line = {text, size};
    struct insn insn;
    if (!arm64_decode(code, addr, &insn))
        line_put(&line, "(bad)");
    else if (!put_by_llvm(&line, code, &insn))
        put_by_decoder(&line, code, &insn);
}
