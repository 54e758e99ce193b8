/*
 * Compilers reach a case in one of two ways: they load its address from a table, or they load an offset and add it to
 * an anchor. Both are found by following the jump's register back through the instructions before it in memory.
 */
#include "skid/tables.h"

enum {
    NEAR = 24,  /* instructions between the parts of one dispatch */
    FAR = 4096, /* to a table's address, which is often set up before a loop */
    MAX_GUESSES = 4,
    MAX_ENTRIES = 4096,
};

struct table {
    uint64_t addr, anchor;
    size_t limit;
    uint8_t entry_size, shift;
    bool is_signed, relative, anchored_to_self;
};

static struct step *writer_of(struct step *user, unsigned reg, ptrdiff_t reach)
{
    for (struct step *step = user; !step_is_first(step) && user - step < reach;)
        if (step_insn(--step)->regs_written & reg_bit(reg))
            return step;
    return NULL;
}

/** The address that an instruction puts in its register, if that is a constant. */
static bool sets_address(struct step *step, uint64_t *addr)
{
    const struct insn *insn = step_insn(step);
    if (insn->op == OP_ADDRESS && insn->memory.base == REG_PC) {
        *addr = insn->memory.displacement;
        return true;
    }
    if (insn->op != OP_ADD || insn->src[0].kind != OPERAND_REG || insn->src[1].kind != OPERAND_IMMEDIATE)
        return false;
    struct step *page = writer_of(step, insn->src[0].reg, NEAR);
    if (!page || step_insn(page)->op != OP_ADDRESS || step_insn(page)->memory.base != REG_PC)
        return false;
    *addr = step_insn(page)->memory.displacement + insn->src[1].immediate;
    return true;
}

static bool loads_entry(const struct insn *insn)
{
    const struct memory_ref *memory = &insn->memory;
    return memory->reads && !memory->implicit && memory->size <= sizeof(uint64_t) && memory->index < REG_GENERAL;
}

/** The load whose value `reg` holds at `user`, through copies and extensions. */
static struct step *load_behind(struct step *user, unsigned reg)
{
    for (struct step *step = user; user - step < NEAR && (step = writer_of(step, reg, NEAR));) {
        const struct insn *insn = step_insn(step);
        if (insn->op != OP_MOVE && insn->op != OP_MOVE_SIGNED)
            break;
        if (insn->src[0].kind != OPERAND_REG)
            return insn->memory.reads ? step : NULL;
        reg = insn->src[0].reg;
    }
    return NULL;
}

/** Finds `anchor + (entry << shift)` and returns the load of the entry. */
static struct step *find_relative(struct step *jump, struct table *table)
{
    struct step *sum = writer_of(jump, step_insn(jump)->src[0].reg, NEAR);
    if (!sum)
        return NULL;
    struct operand parts[2] = {step_insn(sum)->src[0], step_insn(sum)->src[1]};
    if (step_insn(sum)->op == OP_ADDRESS) {
        parts[0] = (struct operand){OPERAND_REG, .reg = step_insn(sum)->memory.base};
        parts[1] = (struct operand){OPERAND_REG, .reg = step_insn(sum)->memory.index};
    } else if (step_insn(sum)->op != OP_ADD) {
        return NULL;
    }
    for (int i = 0; i < 2 && parts[0].kind == OPERAND_REG && parts[1].kind == OPERAND_REG; i++) {
        struct step *load = load_behind(sum, parts[i].reg);
        if (!load || !loads_entry(step_insn(load)) || step_insn(load)->memory.size == sizeof(uint64_t))
            continue;
        struct step *anchor = writer_of(sum, parts[!i].reg, NEAR);
        table->relative = true;
        table->shift = parts[i].shift;
        table->is_signed = parts[i].is_signed || step_insn(load)->op == OP_MOVE_SIGNED || !table->shift;
        table->anchored_to_self = !table->shift || !anchor || !sets_address(anchor, &table->anchor);
        return load;
    }
    return NULL;
}

static struct step *find_load(struct step *jump, struct table *table)
{
    const struct insn *insn = step_insn(jump);
    struct step *load = jump;
    if (insn->src[0].kind != OPERAND_MEMORY) {
        load = load_behind(jump, insn->src[0].reg);
        if (!load)
            return find_relative(jump, table);
    }
    return loads_entry(step_insn(load)) && step_insn(load)->memory.size == sizeof(uint64_t) ? load : NULL;
}

/** The number of entries that a bounds check just before the load allows. */
static size_t entry_limit(struct step *load)
{
    struct step *step = load;
    while (!step_is_first(step) && load - step < NEAR && step[-1].flow == FLOW_NEXT)
        step--;
    if (step_is_first(step) || step[-1].flow != FLOW_BRANCH)
        return MAX_ENTRIES;
    struct step *compare = writer_of(step - 1, REG_FLAGS, NEAR);
    if (!compare || step_insn(compare)->op != OP_COMPARE || step_insn(compare)->src[1].kind != OPERAND_IMMEDIATE)
        return MAX_ENTRIES;
    /* An index that is out of bounds must leave; other tests, such as for equality, say nothing of the table. */
    const struct arch *arch = step_arch(load);
    struct regs above = {.known = reg_bit(REG_FLAGS)}, below = above;
    (arch->flags.carry_is_borrow ? &below : &above)->value[REG_FLAGS] = arch->flags.carry;
    const struct insn *branch = step_insn(step - 1);
    if (arch->branch_taken(branch, &above) != TRUTH_YES || arch->branch_taken(branch, &below) != TRUTH_NO)
        return MAX_ENTRIES;
    return MIN(value_extend(step_insn(compare)->src[1].immediate, step_insn(compare)->src[0].size, false),
               MAX_ENTRIES) +
           1;
}

/** The table that was read last. An interpreter's jumps all share one. */
struct cases {
    struct table table;
    PRECIP_MAP(struct { struct step *key; }) targets;
};

static void cases_fini(struct cases *cases)
{
    precip_map_fini(&cases->targets);
}

/** Reads entries until one names no instruction of the function. */
static void read_cases(struct routine *routine, const struct table *table, struct cases *cases)
{
    cases_fini(cases);
    cases->table = *table;
    struct precip_bytes bytes = binary_bytes(routine->flow->binary, table->addr);
    uint64_t anchor = !table->relative ? 0 : table->anchored_to_self ? table->addr : table->anchor;
    for (size_t i = 0; i < MIN(table->limit, bytes.size / table->entry_size); i++) {
        uint64_t entry = 0;
        memcpy(&entry, bytes.data + i * table->entry_size, table->entry_size);
        uint64_t addr = anchor + (value_extend(entry, table->entry_size, table->is_signed) << table->shift);
        struct step *target = flow_label_at(routine, addr);
        /* A case that cannot happen may point past the end, or to a cold part that nothing else names. */
        if (!target && table->limit == MAX_ENTRIES)
            break;
        if (target)
            precip_map_put(&cases->targets, target, NULL);
    }
}

static void link_entries(struct step *jump, const struct table *table, struct cases *cases)
{
    if (table->addr != cases->table.addr || table->limit != cases->table.limit || table->relative)
        read_cases(step_routine(jump), table, cases);
    precip_vec_each (target, &cases->targets) {
        step_link(jump, target->key);
        target->key->labelled = jump->has_table = true;
    }
}

/** The last address that was put in `reg` may belong to another path, so a few are tried. */
static void link_by_base(struct step *jump, struct step *load, unsigned reg, struct table table, struct cases *cases)
{
    struct step *writer = load;
    for (int guess = 0; guess < MAX_GUESSES && !jump->has_table && (writer = writer_of(writer, reg, FAR)); guess++) {
        if (!sets_address(writer, &table.addr))
            continue;
        table.addr += step_insn(load)->memory.displacement;
        link_entries(jump, &table, cases);
    }
}

static void link_jump(struct step *jump, struct cases *cases)
{
    struct table table = {0};
    struct step *load = find_load(jump, &table);
    if (!load || !step_insn(load)->memory.size)
        return;
    const struct memory_ref *memory = &step_insn(load)->memory;
    table.entry_size = memory->size;
    table.limit = entry_limit(load);
    if (memory->base == REG_NONE) {
        table.addr = memory->displacement;
        link_entries(jump, &table, cases);
        return;
    }
    link_by_base(jump, load, memory->base, table, cases);
    /* Unoptimised code scales the index first, and then the two registers can come in either order. */
    if (memory->scale == 1)
        link_by_base(jump, load, memory->index, table, cases);
}

void tables_link(struct routine *routine)
{
    precip_scoped(cases_fini) struct cases cases = {0};
    for (size_t i = 0; i < routine->indirect_jumps.len; i++)
        link_jump(routine->indirect_jumps.items[i], &cases);
}
