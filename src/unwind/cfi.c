/* Turns libdw's rules for one address into the unwinder's compact form. */
#include <dwarf.h>

#include "unwind/rule.h"

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number == (int32_t)number;
}

static const struct expression *copy_expression(struct precip_arena *arena, const Dwarf_Op *ops, size_t length)
{
    struct expression *expression = precip_arena_alloc(arena, sizeof(*expression) + length * sizeof(*ops));
    expression->length = length;
    memcpy(expression->ops, ops, length * sizeof(*ops));
    return expression;
}

static bool read_cfa(Dwarf_Frame *frame, struct precip_arena *arena, struct rule *rule)
{
    Dwarf_Op *ops;
    size_t length;
    if (dwarf_frame_cfa(frame, &ops, &length) || !length)
        return false;
    if (length == 1 && ops->atom == DW_OP_bregx && ops->number < REG_GENERAL && fits_offset(ops->number2)) {
        rule->cfa_reg = ops->number;
        rule->cfa_offset = ops->number2;
    } else {
        rule->cfa_expression = copy_expression(arena, ops, length);
    }
    return true;
}

enum saving { SAVED, UNCHANGED, UNDEFINED, UNREADABLE };

static enum saving read_register(Dwarf_Frame *frame, struct precip_arena *arena, int column, struct recovery *recovery)
{
    Dwarf_Op room[3], *ops;
    size_t length;
    if (dwarf_frame_register(frame, column, room, &ops, &length))
        return UNREADABLE;
    if (!length)
        return ops ? UNDEFINED : UNCHANGED;
    bool from_cfa = ops[0].atom == DW_OP_call_frame_cfa;
    if (from_cfa && length == 2 && ops[1].atom == DW_OP_stack_value)
        return UNCHANGED; /* the stack pointer, which becomes the CFA anyway */
    if (from_cfa && length == 2 && ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number))
        recovery->offset = ops[1].number;
    else if (!from_cfa || length > 1)
        recovery->expression = copy_expression(arena, ops, length);
    return SAVED;
}

void rule_set_recoveries(struct rule *rule, struct precip_arena *arena, const struct recovery *recoveries, size_t count)
{
    rule->recoveries = precip_arena_copy(arena, recoveries, count * sizeof(*recoveries));
    rule->recovery_count = count;
    for (size_t i = 0; i < count; i++)
        rule->has_expressions |= recoveries[i].expression != NULL;
}

struct rule rule_from_cfi(const struct arch *arch, struct precip_arena *arena, struct code code)
{
    precip_autofree Dwarf_Frame *frame = binary_cfi_at(code.binary, code.addr);
    bool is_signal = false;
    int return_column = frame ? dwarf_frame_info(frame, NULL, NULL, &is_signal) : -1;
    struct rule rule = {.kind = is_signal ? RULE_SIGNAL : RULE_FRAME};
    if (return_column < 0 || !read_cfa(frame, arena, &rule))
        return (struct rule){.kind = RULE_NONE};

    struct recovery recoveries[REG_GENERAL + 1] = {{.reg = REG_PC}};
    enum saving return_address = read_register(frame, arena, return_column, recoveries);
    if (return_address == UNDEFINED)
        return (struct rule){.kind = RULE_ROOT};
    if (return_address != SAVED && (return_address == UNREADABLE || return_column != arch->link_register))
        return (struct rule){.kind = RULE_NONE};

    /* libdw calls some callee-saved registers undefined merely because no rule mentions them; they are unchanged. */
    size_t count = return_address == SAVED;
    uint64_t wanted = is_signal ? UINT32_MAX : arch->callee_saved | UINT64_C(1) << arch->stack_pointer;
    for (int reg = 0; reg < REG_GENERAL; reg++) {
        recoveries[count] = (struct recovery){.reg = reg};
        if (wanted >> reg & 1 && reg != return_column)
            count += read_register(frame, arena, reg, &recoveries[count]) == SAVED;
    }
    rule_set_recoveries(&rule, arena, recoveries, count);
    return rule;
}
