#include "skid/rewind.h"

enum { WORD = sizeof(uint64_t), NULL_PAGE = 4096 };

/** The machine at an earlier moment, in terms of the sample. */
struct past {
    struct rewinder *rewinder;
    bool flags_remain;      /* the flags have not changed since */
    uint64_t flags_allowed; /* the combinations that lead along this path; none if the path is impossible */
    uint64_t clues;
    struct term regs[REG_GENERAL];
};

static const struct term unknown = {.reg = REG_NONE};

static struct term constant(int64_t value)
{
    return (struct term){value, REG_NONE, WORD};
}

static struct term code_address(const struct past *past, uint64_t addr)
{
    return (struct term){(int64_t)(addr - step_addr(past->rewinder->sampled)), REG_PC, WORD};
}

static struct term term_plus(struct term term, uint64_t amount, unsigned size)
{
    return (struct term){(int64_t)(term.offset + amount), term.reg, MIN(term.size, size)};
}

static struct term reg_term(const struct past *past, unsigned reg)
{
    return reg < REG_GENERAL ? past->regs[reg] : unknown;
}

static bool is_plain_reg(const struct operand *operand)
{
    return operand->kind == OPERAND_REG && operand->reg < REG_GENERAL && !operand->shift;
}

static struct term operand_term(const struct past *past, const struct operand *operand)
{
    if (operand->kind == OPERAND_IMMEDIATE)
        return constant(operand->immediate);
    return is_plain_reg(operand) ? term_plus(past->regs[operand->reg], 0, operand->size) : unknown;
}

static uint64_t size_mask(unsigned size)
{
    return size ? value_extend(UINT64_MAX, size, false) : 0;
}

static void add_clue(struct past *past, const struct clue *clue)
{
    struct rewinder *rewinder = past->rewinder;
    size_t i = 0;
    while (i < rewinder->count &&
           (rewinder->clues[i].mask != clue->mask || memcmp(&rewinder->clues[i], clue, sizeof(*clue)) != 0))
        i++;
    if (i == MAX_CLUES)
        return;
    if (i == rewinder->count)
        rewinder->clues[rewinder->count++] = *clue;
    past->clues |= UINT64_C(1) << i;
}

static void expect_result(struct past *past, enum insn_op op, struct term a, struct term b, struct term result)
{
    uint64_t mask = size_mask(MIN(MIN(a.size, b.size), result.size));
    if (mask)
        add_clue(past, &(struct clue){a, b, result, mask, CLUE_EQUAL, op, WORD});
}

static void expect_bits(struct past *past, enum clue_kind kind, struct term term, uint64_t mask, uint64_t bits)
{
    if (kind == CLUE_UNEQUAL && (mask & ~size_mask(term.size)))
        return;
    mask &= size_mask(term.size);
    if (mask)
        add_clue(past, &(struct clue){term, constant(0), constant((int64_t)bits), mask, kind, OP_MOVE, WORD});
}

/** Learns that a register held `value`: a clue if that was known in part, and knowledge if it was not. */
static void equate(struct past *past, unsigned reg, struct term value)
{
    if (reg >= REG_GENERAL)
        return;
    if (past->regs[reg].reg != value.reg || past->regs[reg].offset != value.offset)
        expect_result(past, OP_MOVE, past->regs[reg], constant(0), value);
    if (value.size > past->regs[reg].size)
        past->regs[reg] = value;
}

static void allow_flags(struct past *past, uint64_t combinations)
{
    past->flags_allowed &= combinations;
    if (past->flags_remain)
        add_clue(past, &(struct clue){.mask = combinations, .kind = CLUE_FLAGS_REMAIN});
}

static uint64_t taken_set(struct rewinder *rewinder, const struct insn *branch)
{
    const struct arch *arch = step_arch(rewinder->sampled);
    uint64_t *set = &rewinder->taken_sets[branch->condition];
    if (*set)
        return *set;
    struct regs regs = {.known = reg_bit(REG_FLAGS)};
    for (unsigned packed = 0; packed < FLAG_COMBINATIONS; packed++) {
        regs.value[REG_FLAGS] = flags_unpack(arch, packed);
        *set |= (uint64_t)(arch->branch_taken(branch, &regs) == TRUTH_YES) << packed;
    }
    return *set;
}

/** A branch on a register asks whether some of its bits are all zero; probing shows which. */
static void undo_register_branch(struct past *past, const struct insn *branch, bool taken)
{
    const struct arch *arch = step_arch(past->rewinder->sampled);
    unsigned reg = branch->regs_read ? __builtin_ctzll(branch->regs_read) : REG_NONE;
    struct regs regs = {.known = reg_bit(reg)};
    enum truth on_zero = arch->branch_taken(branch, &regs);
    if (reg >= REG_GENERAL || on_zero == TRUTH_UNKNOWN)
        return;
    uint64_t tested = 0;
    for (regs.value[reg] = 1; regs.value[reg]; regs.value[reg] <<= 1)
        if (arch->branch_taken(branch, &regs) != on_zero)
            tested |= regs.value[reg];
    expect_bits(past, taken == (on_zero == TRUTH_YES) ? CLUE_EQUAL : CLUE_UNEQUAL, past->regs[reg], tested, 0);
}

static void undo_branch(struct past *past, const struct insn *branch, bool taken)
{
    if (branch->target == branch->addr + branch->length)
        return;
    if (!(branch->regs_read & reg_bit(REG_FLAGS))) {
        undo_register_branch(past, branch, taken);
        return;
    }
    uint64_t set = taken_set(past->rewinder, branch);
    if (set)
        allow_flags(past, taken ? set : ~set);
}

static void forget(struct past *past, uint64_t regs)
{
    for (uint64_t left = regs & (reg_bit(REG_GENERAL) - 1); left; left &= left - 1)
        past->regs[__builtin_ctzll(left)] = unknown;
    if (regs & reg_bit(REG_FLAGS)) {
        past->flags_remain = false;
        past->flags_allowed = past->flags_allowed ? UINT64_MAX : 0;
    }
}

static bool has_same_sources(const struct insn *insn)
{
    return is_plain_reg(&insn->src[0]) && is_plain_reg(&insn->src[1]) && insn->src[0].reg == insn->src[1].reg &&
           insn->src[0].size == insn->src[1].size;
}

/** The bits of its destination that an instruction clears, whatever its inputs. */
static uint64_t cleared_bits(const struct insn *insn)
{
    uint64_t all = size_mask(insn->dst.size), cleared = 0, amount = insn->src[1].immediate;
    bool by_constant = insn->src[1].kind == OPERAND_IMMEDIATE, shifts = by_constant && amount < 8U * insn->dst.size;
    if (insn->op == OP_MOVE && insn->src[0].kind != OPERAND_IMMEDIATE && !insn->src[0].shift)
        cleared = ~size_mask(insn->src[0].size);
    else if ((insn->op == OP_XOR || insn->op == OP_SUB) && has_same_sources(insn))
        cleared = all;
    else if (insn->op == OP_AND && by_constant)
        cleared = ~amount;
    else if (insn->op == OP_SHIFT_RIGHT && shifts)
        cleared = ~(all >> amount);
    else if (insn->op == OP_SHIFT_LEFT && shifts)
        cleared = ~(all << amount);
    return (cleared & all) | (insn->dst.size == sizeof(uint32_t) ? ~all : 0);
}

static void undo_address(struct past *past, const struct memory_ref *memory, struct term result)
{
    if (memory->base == REG_PC)
        expect_result(past, OP_MOVE, code_address(past, memory->displacement), constant(0), result);
    else if (memory->index == REG_NONE)
        equate(past, memory->base, term_plus(result, -(uint64_t)memory->displacement, WORD));
    else if (memory->scale == 1)
        expect_result(past, OP_ADD, term_plus(reg_term(past, memory->base), memory->displacement, WORD),
                      term_plus(reg_term(past, memory->index), 0, memory->index_size), result);
}

/** Relates what an instruction wrote to what it read. `past` is already the moment before it. */
static void undo_result(struct past *past, const struct insn *insn, struct term written)
{
    const struct operand *first = &insn->src[0], *second = &insn->src[1];
    struct term result = term_plus(written, 0, insn->dst.size);
    expect_bits(past, CLUE_EQUAL, written, cleared_bits(insn), 0);
    switch (insn->op) {
    case OP_MOVE_SIGNED:
        expect_result(past, OP_MOVE_SIGNED, result, constant(first->size), result);
        /* fall through */
    case OP_MOVE:
        if (first->kind == OPERAND_IMMEDIATE)
            expect_bits(past, CLUE_EQUAL, result, UINT64_MAX, first->immediate);
        else if (is_plain_reg(first))
            equate(past, first->reg, term_plus(result, 0, first->size));
        break;
    case OP_ADDRESS:
        undo_address(past, &insn->memory, result);
        break;
    case OP_ADD:
    case OP_SUB:
        if (is_plain_reg(first) && second->kind == OPERAND_IMMEDIATE) {
            uint64_t amount = second->immediate;
            equate(past, first->reg, term_plus(result, insn->op == OP_ADD ? -amount : amount, first->size));
            break;
        }
        /* fall through */
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        expect_result(past, insn->op, operand_term(past, first), operand_term(past, second), result);
        break;
    default:
        break;
    }
}

/** The combinations that agree with one of `set` in the flags of `cared`. */
static uint64_t widen(uint64_t set, unsigned cared)
{
    static const uint64_t without_flag[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                            0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};
    for (unsigned i = 0, flag = 1; flag < FLAG_COMBINATIONS; i++, flag <<= 1)
        if (!(cared & flag))
            set |= (set & without_flag[i]) << flag | (set & ~without_flag[i]) >> flag;
    return set;
}

/** `past` holds the registers before the instruction, and the flags after it. */
static void undo_flags(struct past *past, const struct insn *insn, struct term written)
{
    enum insn_op op = insn->op == OP_COMPARE ? OP_SUB : insn->op == OP_TEST ? OP_AND : insn->op;
    bool is_logic = op == OP_AND || op == OP_OR || op == OP_XOR;
    unsigned size = insn->dst.size ? insn->dst.size : insn->src[0].size;
    if ((!is_logic && op != OP_ADD && op != OP_SUB) || !size || size > WORD)
        return;
    if (is_logic)
        allow_flags(past, widen(1, FLAG_CARRY | FLAG_OVERFLOW));
    unsigned cared = (FLAG_COMBINATIONS - 1) & ~(is_logic ? FLAG_ADJUST : 0) & ~(insn->keeps_carry ? FLAG_CARRY : 0);
    struct clue clue = {operand_term(past, &insn->src[0]), operand_term(past, &insn->src[1]), .op = op, .size = size};
    if (MIN(clue.a.size, clue.b.size) < size) {
        if (written.size < size)
            return;
        clue = (struct clue){written, constant(0), .op = OP_MOVE, .size = size};
        cared = FLAG_NEGATIVE | FLAG_ZERO | FLAG_PARITY;
    }
    clue.kind = past->flags_remain ? CLUE_FLAGS_EQUAL : CLUE_FLAGS_WERE;
    clue.mask = past->flags_remain ? cared : widen(past->flags_allowed, cared);
    if (clue.mask != UINT64_MAX)
        add_clue(past, &clue);
}

/** An access that completed did not go through a null pointer. */
static void undo_access(struct past *past, const struct insn *insn)
{
    const struct memory_ref *memory = &insn->memory;
    if (insn->op == OP_OTHER || !(memory->reads || memory->writes) || memory->index != REG_NONE ||
        memory->thread_local || memory->base == step_arch(past->rewinder->sampled)->stack_pointer ||
        memory->displacement >= NULL_PAGE || memory->displacement <= -NULL_PAGE)
        return;
    expect_bits(past, CLUE_UNEQUAL, reg_term(past, memory->base), -(uint64_t)NULL_PAGE, 0);
}

static void undo_effects(struct past *past, const struct insn *insn)
{
    bool writes_reg = is_plain_reg(&insn->dst) && insn->op != OP_OTHER;
    struct term written = writes_reg ? past->regs[insn->dst.reg] : unknown;
    unsigned base = insn->memory.base;
    struct term stepped = reg_term(past, base);
    forget(past, insn->regs_written & ~reg_bit(REG_FLAGS));
    if (insn->memory.base_step && !(writes_reg && insn->dst.reg == base))
        equate(past, base, term_plus(stepped, -(uint64_t)insn->memory.base_step, WORD));
    if (writes_reg)
        undo_result(past, insn, written);
    undo_access(past, insn);
    if (insn->regs_written & reg_bit(REG_FLAGS)) {
        undo_flags(past, insn, written);
        forget(past, reg_bit(REG_FLAGS));
    }
}

/** Valid until the next call. */
static const struct insn *decode(struct rewinder *rewinder, const struct step *step)
{
    size_t slot = (uintptr_t)step / sizeof(*step) % DECODED_STEPS;
    if (rewinder->decoded[slot] != step)
        step_decode(step, &rewinder->insns[slot]);
    rewinder->decoded[slot] = step;
    return &rewinder->insns[slot];
}

/** Moves `past` from just before `next` to just before `step`. */
static void undo(struct past *past, struct step *step, const struct step *next)
{
    const struct insn *insn = decode(past->rewinder, step);
    if (step->flow == FLOW_BRANCH)
        undo_branch(past, insn, step_addr(next) == insn->target);
    undo_effects(past, insn);
    if (step->indirect && step->flow != FLOW_RETURN && is_plain_reg(&insn->src[0])) {
        uint64_t address_bits = step_arch(step)->code_address_mask;
        struct term target = past->regs[insn->src[0].reg];
        if (target.size == WORD)
            add_clue(past, &(struct clue){target, constant(0), code_address(past, step_addr(next)), address_bits,
                                          CLUE_EQUAL, OP_MOVE, WORD});
    }
}

void rewind_prepare(struct step *last)
{
    enum { STEPS_A_LINE = PRECIP_CACHE_LINE / sizeof(*last), USUAL_BYTES = 40 };
    struct routine *routine = step_routine(last);
    __builtin_prefetch(last - MIN(last->index, STEPS_A_LINE));
    __builtin_prefetch(last - MIN(last->index, 2 * STEPS_A_LINE));
    __builtin_prefetch(routine->bytes.data + last->offset);
    __builtin_prefetch(routine->bytes.data + last->offset - MIN(last->offset, USUAL_BYTES));
    __builtin_prefetch(&routine->chunks[last->offset / CHUNK_BYTES]);
    flow_open(routine);
}

void rewinder_start(struct rewinder *rewinder)
{
    rewinder->count = 0;
    unsigned count = step_arch(rewinder->sampled)->general_count;
    for (unsigned reg = 0; reg < count; reg++)
        rewinder->present[reg] = rewinder->known & reg_bit(reg) ? (struct term){0, reg, WORD} : unknown;
}

static void start_at_present(struct past *past, struct rewinder *rewinder)
{
    past->rewinder = rewinder;
    memcpy(past->regs, rewinder->present, sizeof(past->regs));
    past->flags_remain = rewinder->known & reg_bit(REG_FLAGS);
    past->flags_allowed = UINT64_MAX;
    past->clues = 0;
}

/** Lists all that can run before `step`; 0 if that is not known, or is more than `room`. */
static size_t list_predecessors(struct step *step, struct step **found, size_t room)
{
    if (!step_routine(step)->opened || step_is_first(step) || step->labelled || step->repeats)
        return 0;
    size_t count = 0;
    struct step *fallen = step_fallen_from(step);
    /* Not every language keeps the registers that the C convention saves across a call. */
    if (fallen && fallen->flow == FLOW_CALL)
        return 0;
    if (fallen)
        found[count++] = fallen;
    step_each_inbound (jump, step) {
        if (count == room)
            return 0;
        found[count++] = jump;
    }
    return count;
}

/** Adds at most `room` paths to the trail, and uses `past` up. */
static void follow(struct past *past, struct step *step, struct step *next, unsigned depth, size_t room,
                   struct trail *trail)
{
    struct step *earlier[MAX_PATHS];
    size_t count;
    for (;;) {
        undo(past, step, next);
        if (!past->flags_allowed)
            return;
        count = --depth ? list_predecessors(step, earlier, room) : 0;
        if (count != 1)
            break;
        next = step;
        step = earlier[0];
    }
    if (!count)
        trail->paths[trail->count++] = past->clues;
    size_t limit = trail->count + room;
    for (size_t i = 0; i + 1 < count; i++) {
        struct past branched = *past;
        follow(&branched, earlier[i], step, depth, (limit - trail->count) / (count - i), trail);
    }
    if (count)
        follow(past, earlier[count - 1], step, depth, limit - trail->count, trail);
}

struct trail rewind_trail(struct rewinder *rewinder, struct step *last, unsigned depth, size_t room)
{
    if (last->repeats && last == rewinder->sampled)
        return (struct trail){.count = 1};
    struct trail trail = {0};
    struct past past;
    start_at_present(&past, rewinder);
    follow(&past, last, rewinder->sampled, depth, room, &trail);
    return trail;
}
