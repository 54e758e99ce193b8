/* The part of DWARF's stack machine that call frame information uses: PLT stubs, signal frames, realigned stacks. */
#include <dwarf.h>

#include "unwind/rule.h"

enum { MAX_OPERANDS = 16, WORD_BITS = 64 };

struct evaluation {
    struct machine *machine;
    uint64_t cfa;
    uint64_t operands[MAX_OPERANDS];
    size_t count;
    bool failed;
};

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == MAX_OPERANDS)
        evaluation->failed = true;
    else
        evaluation->operands[evaluation->count++] = value;
}

static uint64_t peek(struct evaluation *evaluation, uint64_t depth)
{
    evaluation->failed |= depth >= evaluation->count;
    return evaluation->failed ? 0 : evaluation->operands[evaluation->count - 1 - depth];
}

static uint64_t pop(struct evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);
    evaluation->count -= !evaluation->failed;
    return value;
}

static uint64_t register_value(struct evaluation *evaluation, uint64_t number)
{
    enum { X86_64_RIP = 16 }; /* in PLT rules; arm64 has no rule that reads its x16 */
    const struct regs *regs = &evaluation->machine->regs;
    uint64_t reg = number == X86_64_RIP ? REG_PC : number;
    evaluation->failed |= number >= REG_GENERAL || !regs_has(regs, reg);
    return evaluation->failed ? 0 : regs->value[reg];
}

static uint64_t load(struct evaluation *evaluation, uint64_t addr)
{
    uint64_t word = 0;
    evaluation->failed = evaluation->failed || !machine_load(evaluation->machine, addr, &word);
    return word;
}

static uint64_t combine(struct evaluation *evaluation, uint8_t atom)
{
    uint64_t right = pop(evaluation), left = pop(evaluation);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        evaluation->failed = true;
        return 0;
    }
}

/* What the operation leaves on top of the stack. */
static uint64_t compute(struct evaluation *evaluation, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return op->atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return op->number;
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_value(evaluation, op->atom - DW_OP_breg0) + op->number;
    case DW_OP_bregx:
        return register_value(evaluation, op->number) + op->number2;
    case DW_OP_regx:
        return register_value(evaluation, op->number);
    case DW_OP_call_frame_cfa:
        return evaluation->cfa;
    case DW_OP_deref:
        return load(evaluation, pop(evaluation));
    case DW_OP_plus_uconst:
        return pop(evaluation) + op->number;
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_pick:
        return peek(evaluation, op->number);
    default:
        return combine(evaluation, op->atom);
    }
}

bool expression_evaluate(const struct expression *expression, struct machine *machine, uint64_t cfa, uint64_t *result)
{
    struct evaluation evaluation = {.machine = machine, .cfa = cfa};
    for (size_t i = 0; i < expression->length && !evaluation.failed; i++) {
        const Dwarf_Op *op = &expression->ops[i];
        if (op->atom == DW_OP_drop)
            pop(&evaluation);
        else if (op->atom != DW_OP_nop && op->atom != DW_OP_stack_value)
            push(&evaluation, compute(&evaluation, op));
    }
    *result = pop(&evaluation);
    return !evaluation.failed;
}

bool expression_is_value(const struct expression *expression)
{
    uint8_t last = expression->ops[expression->length - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx;
}
