/* Rules for code without call frame information: stubs, hand-written assembly, Go without its DWARF. */
#include <gelf.h>

#include "unwind/rule.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_INSNS_TO_EXIT = 32,
    MAX_START_BYTES = 128,
    MAX_FUNCTION_BYTES = 256 << 10,
    MAX_FRAME_BYTES = 1 << 28,
    ARM64_X16 = 16,
    ARM64_X17 = 17,
};

/* A place in the frame is its distance below the CFA. */
enum { NOT_KNOWN = INT32_MIN, IN_ITS_REGISTER = INT32_MAX };

/* The frame as it is before the instruction at `addr`. */
struct frame {
    uint64_t addr;
    int32_t sp, fp; /* where the two registers point */
    int32_t callers_fp, return_address;
};

typedef PRECIP_VEC(struct frame) frame_list;

/* Paths are taken most certain first: a call may never return, and a jump table's targets are a guess. */
struct search {
    const struct arch *arch;
    struct precip_bytes code;
    uint64_t start;
    bool *visited;
    frame_list branches, after_calls, after_jumps;
    struct frame at_dispatch; /* at an indirect jump; `addr` is 0 until one is met */
};

static bool writes(const struct insn *insn, unsigned reg)
{
    return reg < REG_GENERAL && insn->regs_written >> reg & 1;
}

static bool is_register(const struct operand *operand, unsigned reg)
{
    return operand->kind == OPERAND_REG && operand->reg == reg && operand->size == WORD;
}

static struct frame frame_at_entry(const struct arch *arch, uint64_t addr)
{
    bool pushed = arch->link_register == REG_NONE;
    return (struct frame){addr, pushed ? WORD : 0, NOT_KNOWN, IN_ITS_REGISTER, pushed ? WORD : IN_ITS_REGISTER};
}

static int32_t place_of(const struct arch *arch, const struct frame *frame, unsigned base, int64_t displacement)
{
    int32_t from = base == arch->stack_pointer ? frame->sp : base == arch->frame_pointer ? frame->fp : NOT_KNOWN;
    if (from == NOT_KNOWN || displacement < -MAX_FRAME_BYTES || displacement > MAX_FRAME_BYTES)
        return NOT_KNOWN;
    return labs(from - displacement) < MAX_FRAME_BYTES ? from - displacement : NOT_KNOWN;
}

/* Where a register that the instruction writes points afterwards. */
static int32_t place_after(const struct arch *arch, const struct frame *frame, const struct insn *insn, unsigned reg)
{
    const struct memory_ref *memory = &insn->memory;
    bool is_target = is_register(&insn->dst, reg);
    if (!is_target && memory->base == reg && memory->base_step)
        return place_of(arch, frame, reg, memory->base_step);
    if (reg == arch->stack_pointer && insn->op == OP_POP && memory->base == arch->frame_pointer)
        return place_of(arch, frame, memory->base, WORD); /* leave */
    if (is_target && insn->op == OP_ADDRESS && memory->index == REG_NONE)
        return place_of(arch, frame, memory->base, memory->displacement);
    if (!is_target || insn->src[0].kind != OPERAND_REG)
        return NOT_KNOWN;
    if (insn->op == OP_MOVE)
        return place_of(arch, frame, insn->src[0].reg, 0);
    if ((insn->op == OP_ADD || insn->op == OP_SUB) && insn->src[1].kind == OPERAND_IMMEDIATE)
        return place_of(arch, frame, insn->src[0].reg, (insn->op == OP_ADD ? 1 : -1) * insn->src[1].immediate);
    return NOT_KNOWN;
}

/* Where the value that `reg` had at entry is afterwards, if it was at `place` before. */
static int32_t saved_after(const struct arch *arch, const struct frame *frame, const struct insn *insn, unsigned reg,
                           int32_t place)
{
    const struct memory_ref *memory = &insn->memory;
    if (place != IN_ITS_REGISTER)
        return place != NOT_KNOWN && writes(insn, reg) && memory->reads &&
                       place == place_of(arch, frame, memory->base,
                                         memory->displacement + (is_register(&insn->dst2, reg) ? WORD : 0))
                   ? IN_ITS_REGISTER
                   : place;
    for (int i = 0; memory->writes && memory->index == REG_NONE && i <= (insn->op == OP_MOVE_PAIR); i++) {
        if (is_register(&insn->src[i], reg))
            return place_of(arch, frame, memory->base, memory->displacement + i * WORD);
    }
    /* Signing a pointer reads and writes it, and leaves the address in it. */
    bool signs = reg == arch->link_register && insn->regs_read >> reg & 1 && insn->flow == FLOW_NEXT;
    return writes(insn, reg) && !signs ? NOT_KNOWN : IN_ITS_REGISTER;
}

static struct frame frame_after(const struct arch *arch, const struct frame *frame, const struct insn *insn)
{
    struct frame after = *frame;
    after.addr += insn->length;
    if (writes(insn, arch->stack_pointer) && insn->flow != FLOW_CALL)
        after.sp = place_after(arch, frame, insn, arch->stack_pointer);
    if (writes(insn, arch->frame_pointer))
        after.fp = place_after(arch, frame, insn, arch->frame_pointer);
    after.callers_fp = saved_after(arch, frame, insn, arch->frame_pointer, frame->callers_fp);
    if (arch->link_register != REG_NONE)
        after.return_address = saved_after(arch, frame, insn, arch->link_register, frame->return_address);
    return after;
}

static struct rule rule_of_frame(const struct arch *arch, struct precip_arena *arena, const struct frame *frame)
{
    /* One path does not tell where the stack pointer is after a loop that pushes, or a callee that pops. */
    bool by_sp = frame->sp != NOT_KNOWN && frame->fp == NOT_KNOWN;
    if ((!by_sp && frame->fp == NOT_KNOWN) || frame->return_address == NOT_KNOWN || frame->callers_fp == NOT_KNOWN)
        return (struct rule){.kind = RULE_NONE};
    struct rule rule = {.kind = RULE_FRAME,
                        .cfa_reg = by_sp ? arch->stack_pointer : arch->frame_pointer,
                        .cfa_offset = by_sp ? frame->sp : frame->fp};
    struct recovery recoveries[2];
    size_t count = 0;
    if (frame->return_address != IN_ITS_REGISTER)
        recoveries[count++] = (struct recovery){.reg = REG_PC, .offset = -frame->return_address};
    if (frame->callers_fp != IN_ITS_REGISTER)
        recoveries[count++] = (struct recovery){.reg = arch->frame_pointer, .offset = -frame->callers_fp};
    rule_set_recoveries(&rule, arena, recoveries, count);
    return rule;
}

static void queue_successors(struct search *search, const struct insn *insn, struct frame after)
{
    struct frame at_target = after;
    at_target.addr = insn->target;
    if ((insn->flow == FLOW_BRANCH || insn->flow == FLOW_JUMP) && !insn->indirect)
        precip_vec_push(&search->branches, at_target);
    if (insn->flow == FLOW_JUMP && insn->indirect && (!search->at_dispatch.addr || after.sp > search->at_dispatch.sp))
        search->at_dispatch = after;
    if (insn->flow == FLOW_CALL)
        precip_vec_push(&search->after_calls, after);
    else if (insn->flow == FLOW_JUMP || insn->flow == FLOW_RETURN || insn->flow == FLOW_STOP)
        precip_vec_push(&search->after_jumps, after);
    else
        precip_vec_push(&search->branches, after);
}

static bool next_path(struct search *search, struct frame *frame)
{
    frame_list *list = search->branches.len ? &search->branches : &search->after_calls;
    if (list->len) {
        *frame = list->items[--list->len];
        return true;
    }
    if (!search->after_jumps.len || !search->at_dispatch.addr)
        return false;
    *frame = search->at_dispatch;
    frame->addr = search->after_jumps.items[--search->after_jumps.len].addr;
    return true;
}

static bool find_frame(struct search *search, uint64_t wanted, struct frame *frame)
{
    *frame = frame_at_entry(search->arch, search->start);
    do {
        struct insn insn;
        uint64_t offset = frame->addr - search->start;
        if (offset >= search->code.size || search->visited[offset])
            continue;
        search->visited[offset] = true;
        struct precip_bytes code = {search->code.data + offset, search->code.size - offset};
        if (!search->arch->decode(code, frame->addr, &insn))
            continue;
        if (wanted - frame->addr < insn.length)
            return true;
        queue_successors(search, &insn, frame_after(search->arch, frame, &insn));
    } while (next_path(search, frame));
    return false;
}

struct rule rule_from_prologue(const struct arch *arch, struct precip_arena *arena, struct code code)
{
    const struct symbol *function = binary_symbol_at(code.binary, code.addr);
    if (!function || function->size > MAX_FUNCTION_BYTES ||
        strstr(binary_symbol_raw_name(code.binary, function), ".cold"))
        return (struct rule){.kind = RULE_NONE};
    precip_autofree bool *visited = precip_alloc(function->size + 1, sizeof(bool));
    struct search search = {arch, binary_bytes(code.binary, function->start), function->start, .visited = visited};
    search.code.size = MIN(search.code.size, function->size);
    struct frame frame;
    bool found = find_frame(&search, code.addr, &frame);
    precip_vec_fini(&search.branches);
    precip_vec_fini(&search.after_calls);
    precip_vec_fini(&search.after_jumps);
    return found ? rule_of_frame(arch, arena, &frame) : (struct rule){.kind = RULE_NONE};
}

struct rule rule_from_go_tables(const struct arch *arch, struct precip_arena *arena, struct code code)
{
    int32_t size = binary_go_frame_size(code.binary, code.addr);
    if (size < 0 || size > MAX_FRAME_BYTES)
        return (struct rule){.kind = RULE_NONE};
    struct frame frame = frame_at_entry(arch, code.addr);
    frame.sp += size;
    if (size && arch->link_register != REG_NONE)
        frame.return_address = size; /* Go keeps it at the bottom of the frame */
    return rule_of_frame(arch, arena, &frame);
}

static bool leaves_through_table(const struct arch *arch, const struct insn *jump)
{
    if (arch->link_register == REG_NONE)
        return jump->memory.reads && jump->memory.base == REG_PC;
    return is_register(&jump->src[0], ARM64_X16) || is_register(&jump->src[0], ARM64_X17);
}

/*
 * Looks for a way out that passes no call, which might never return. `frame->sp` counts from where the stack pointer
 * was at the start, and ends as it is at the way out.
 */
static bool find_exit(const struct arch *arch, struct binary *binary, struct frame *frame, int *budget)
{
    struct insn insn;
    while ((*budget)-- > 0 && frame->sp != NOT_KNOWN &&
           arch->decode(binary_bytes(binary, frame->addr), frame->addr, &insn)) {
        if (insn.flow == FLOW_RETURN)
            return frame->sp <= 0;
        if (insn.flow == FLOW_JUMP && insn.indirect)
            return !frame->sp && leaves_through_table(arch, &insn);
        if (insn.flow == FLOW_CALL || insn.flow == FLOW_STOP || writes(&insn, arch->frame_pointer) ||
            writes(&insn, arch->link_register))
            return false;
        struct frame next = frame_after(arch, frame, &insn), taken = next;
        taken.addr = insn.target;
        *frame = insn.flow == FLOW_JUMP ? taken : next;
        if (insn.flow == FLOW_BRANCH && find_exit(arch, binary, frame, budget))
            return true;
        if (insn.flow == FLOW_BRANCH)
            *frame = taken;
    }
    return false;
}

struct rule rule_from_exit(const struct arch *arch, struct precip_arena *arena, struct code code)
{
    struct frame now = frame_at_entry(arch, code.addr), at_exit = now;
    int budget = MAX_INSNS_TO_EXIT;
    at_exit.sp = 0;
    if (!find_exit(arch, code.binary, &at_exit, &budget))
        return (struct rule){.kind = RULE_NONE};
    now.sp -= at_exit.sp;
    return rule_of_frame(arch, arena, &now);
}

/* The start-up code ends where padding follows a call, or where the function that it calls begins. */
struct rule rule_from_entry_point(const struct arch *arch, struct code code)
{
    GElf_Ehdr header;
    struct insn insn;
    uint64_t addr = gelf_getehdr(binary_elf(code.binary), &header) ? header.e_entry : 0, called = 0;
    if (!addr || code.addr - addr > MAX_START_BYTES)
        return (struct rule){.kind = RULE_NONE};
    precip_autofree Dwarf_Frame *described = binary_cfi_at(code.binary, addr);
    while (!described && addr != called && arch->decode(binary_bytes(code.binary, addr), addr, &insn)) {
        if (code.addr - addr < insn.length)
            return (struct rule){.kind = RULE_ROOT};
        if ((insn.flow != FLOW_NEXT && insn.flow != FLOW_CALL) || (called && insn.op == OP_NOP))
            break;
        called = insn.flow == FLOW_CALL ? insn.target : called;
        addr += insn.length;
    }
    return (struct rule){.kind = RULE_NONE};
}
