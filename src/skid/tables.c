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

/** One routine's tables while they are being read. */
struct reading {
    struct sweeper *sweeper;
    struct routine *routine;
    struct insn_cache insns; /* each jump of an interpreter looks back over the same code */
    struct precip_arena arena;
    /* The table that was read last. An interpreter's jumps all share one. */
    struct table table;
    PRECIP_VEC(struct step *) cases;
    PRECIP_MAP(struct { uint64_t key; }) far_cases;
};

static const struct insn *insn_of(struct reading *reading, const struct step *step)
{
    return insn_cache_get(&reading->insns, step, &reading->arena);
}

static struct step *writer_of(struct reading *reading, struct step *user, unsigned reg, ptrdiff_t reach)
{
    for (struct step *step = user; !step_is_first(step) && user - step < reach;)
        if (insn_of(reading, --step)->regs_written & reg_bit(reg))
            return step;
    return NULL;
}

/** The address that an instruction puts in its register, if that is a constant. */
static bool sets_address(struct reading *reading, struct step *step, uint64_t *addr)
{
    const struct insn *insn = insn_of(reading, step);
    if (insn->op == OP_ADDRESS && insn->memory.base == REG_PC) {
        *addr = insn->memory.displacement;
        return true;
    }
    if (insn->op != OP_ADD || insn->src[0].kind != OPERAND_REG || insn->src[1].kind != OPERAND_IMMEDIATE)
        return false;
    struct step *page = writer_of(reading, step, insn->src[0].reg, NEAR);
    if (!page || insn_of(reading, page)->op != OP_ADDRESS || insn_of(reading, page)->memory.base != REG_PC)
        return false;
    *addr = insn_of(reading, page)->memory.displacement + insn->src[1].immediate;
    return true;
}

static bool loads_entry(const struct insn *insn)
{
    const struct memory_ref *memory = &insn->memory;
    return memory->reads && !memory->implicit && memory->size <= sizeof(uint64_t) && memory->index < REG_GENERAL;
}

/** The load whose value `reg` holds at `user`, through copies and extensions. */
static struct step *load_behind(struct reading *reading, struct step *user, unsigned reg)
{
    for (struct step *step = user; user - step < NEAR && (step = writer_of(reading, step, reg, NEAR));) {
        const struct insn *insn = insn_of(reading, step);
        if (insn->op != OP_MOVE && insn->op != OP_MOVE_SIGNED)
            break;
        if (insn->src[0].kind != OPERAND_REG)
            return insn->memory.reads ? step : NULL;
        reg = insn->src[0].reg;
    }
    return NULL;
}

/** Finds `anchor + (entry << shift)` and returns the load of the entry. */
static struct step *find_relative(struct reading *reading, struct step *jump, struct table *table)
{
    struct step *sum = writer_of(reading, jump, insn_of(reading, jump)->src[0].reg, NEAR);
    if (!sum)
        return NULL;
    struct operand parts[2] = {insn_of(reading, sum)->src[0], insn_of(reading, sum)->src[1]};
    if (insn_of(reading, sum)->op == OP_ADDRESS) {
        parts[0] = (struct operand){OPERAND_REG, .reg = insn_of(reading, sum)->memory.base};
        parts[1] = (struct operand){OPERAND_REG, .reg = insn_of(reading, sum)->memory.index};
    } else if (insn_of(reading, sum)->op != OP_ADD) {
        return NULL;
    }
    for (int i = 0; i < 2 && parts[0].kind == OPERAND_REG && parts[1].kind == OPERAND_REG; i++) {
        struct step *load = load_behind(reading, sum, parts[i].reg);
        if (!load || !loads_entry(insn_of(reading, load)) || insn_of(reading, load)->memory.size == sizeof(uint64_t))
            continue;
        struct step *anchor = writer_of(reading, sum, parts[!i].reg, NEAR);
        table->relative = true;
        table->shift = parts[i].shift;
        table->is_signed = parts[i].is_signed || insn_of(reading, load)->op == OP_MOVE_SIGNED || !table->shift;
        table->anchored_to_self = !table->shift || !anchor || !sets_address(reading, anchor, &table->anchor);
        return load;
    }
    return NULL;
}

static struct step *find_load(struct reading *reading, struct step *jump, struct table *table)
{
    const struct insn *insn = insn_of(reading, jump);
    struct step *load = jump;
    if (insn->src[0].kind != OPERAND_MEMORY) {
        load = load_behind(reading, jump, insn->src[0].reg);
        if (!load)
            return find_relative(reading, jump, table);
    }
    return loads_entry(insn_of(reading, load)) && insn_of(reading, load)->memory.size == sizeof(uint64_t) ? load : NULL;
}

/** The number of entries that a bounds check just before the load allows. */
static size_t entry_limit(struct reading *reading, struct step *load)
{
    struct step *step = load;
    while (!step_is_first(step) && load - step < NEAR && step[-1].flow == FLOW_NEXT)
        step--;
    if (step_is_first(step) || step[-1].flow != FLOW_BRANCH)
        return MAX_ENTRIES;
    struct step *compare = writer_of(reading, step - 1, REG_FLAGS, NEAR);
    if (!compare || insn_of(reading, compare)->op != OP_COMPARE ||
        insn_of(reading, compare)->src[1].kind != OPERAND_IMMEDIATE)
        return MAX_ENTRIES;
    /* An index that is out of bounds must leave; other tests, such as for equality, say nothing of the table. */
    const struct arch *arch = step_arch(load);
    struct regs above = {.known = reg_bit(REG_FLAGS)}, below = above;
    (arch->flags.carry_is_borrow ? &below : &above)->value[REG_FLAGS] = arch->flags.carry;
    const struct insn *branch = insn_of(reading, step - 1);
    if (arch->branch_taken(branch, &above) != TRUTH_YES || arch->branch_taken(branch, &below) != TRUTH_NO)
        return MAX_ENTRIES;
    return MIN(value_extend(insn_of(reading, compare)->src[1].immediate, insn_of(reading, compare)->src[0].size, false),
               MAX_ENTRIES) +
           1;
}

/** Whether `addr` lies in a function that the routine jumps to, such as its cold part. */
static bool is_in_other_part(const struct routine *routine, uint64_t addr)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(routine->flow->binary, &count);
    size_t after = routine->exits.len ? precip_upper_bound(symbols, count, start, addr) : 0;
    const struct symbol *symbol = after ? &symbols[after - 1] : NULL;
    for (size_t i = 0; symbol && addr - symbol->start < symbol->size && i < routine->exits.len; i++)
        if (step_target(routine->exits.items[i]) - symbol->start < symbol->size)
            return true;
    return false;
}

/** False if `addr` names no instruction of the function. Marks stand for the cases that are listed already. */
static bool add_case(struct reading *reading, uint64_t addr)
{
    if (!routine_holds(reading->routine, addr))
        return is_in_other_part(reading->routine, addr) && precip_map_put(&reading->far_cases, addr, NULL);
    struct step *target = routine_step_at(reading->routine, addr);
    if (target && !target->mark) {
        target->mark = target->labelled = true;
        precip_vec_push(&reading->cases, target);
    }
    return target;
}

/** Reads entries until one names no instruction of the function. */
static void read_cases(struct reading *reading, const struct table *table)
{
    reading->table = *table;
    reading->cases.len = 0;
    precip_map_fini(&reading->far_cases);
    struct precip_bytes bytes = binary_bytes(reading->routine->flow->binary, table->addr);
    uint64_t anchor = !table->relative ? 0 : table->anchored_to_self ? table->addr : table->anchor;
    for (size_t i = 0; i < MIN(table->limit, bytes.size / table->entry_size); i++) {
        uint64_t entry = 0;
        memcpy(&entry, bytes.data + i * table->entry_size, table->entry_size);
        uint64_t addr = anchor + (value_extend(entry, table->entry_size, table->is_signed) << table->shift);
        /* A case that cannot happen may point past the end, or to a cold part that nothing else names. */
        if (!add_case(reading, addr) && table->limit == MAX_ENTRIES)
            break;
    }
    precip_vec_each (target, &reading->cases)
        (*target)->mark = 0;
}

static void link_entries(struct reading *reading, struct step *jump, const struct table *table)
{
    if (table->addr != reading->table.addr || table->limit != reading->table.limit || table->relative)
        read_cases(reading, table);
    jump->has_table |= reading->cases.len || reading->far_cases.len;
    precip_vec_each (target, &reading->cases)
        sweeper_note_jump(reading->sweeper, jump, *target);
    precip_vec_each (far, &reading->far_cases)
        precip_vec_push(&reading->sweeper->far_cases, (struct far_case){jump, far->key});
}

/** The last address that was put in `reg` may belong to another path, so a few are tried. */
static void link_by_base(struct reading *reading, struct step *jump, struct step *load, unsigned reg,
                         struct table table)
{
    struct step *writer = load;
    for (int guess = 0; guess < MAX_GUESSES && !jump->has_table && (writer = writer_of(reading, writer, reg, FAR));
         guess++) {
        if (!sets_address(reading, writer, &table.addr))
            continue;
        table.addr += insn_of(reading, load)->memory.displacement;
        link_entries(reading, jump, &table);
    }
}

static void link_jump(struct reading *reading, struct step *jump)
{
    struct table table = {0};
    struct step *load = find_load(reading, jump, &table);
    if (!load || !insn_of(reading, load)->memory.size)
        return;
    const struct memory_ref *memory = &insn_of(reading, load)->memory;
    table.entry_size = memory->size;
    table.limit = entry_limit(reading, load);
    if (memory->base == REG_NONE) {
        table.addr = memory->displacement;
        link_entries(reading, jump, &table);
        return;
    }
    link_by_base(reading, jump, load, memory->base, table);
    /* Unoptimised code scales the index first, and then the two registers can come in either order. */
    if (memory->scale == 1)
        link_by_base(reading, jump, load, memory->index, table);
}

void tables_read(struct sweeper *sweeper, struct routine *routine)
{
    if (!routine->indirect_jumps.len)
        return;
    struct reading reading = {.sweeper = sweeper, .routine = routine};
    for (size_t i = 0; i < routine->indirect_jumps.len; i++)
        link_jump(&reading, routine->indirect_jumps.items[i]);
    precip_arena_fini(&reading.arena);
    precip_vec_fini(&reading.cases);
    precip_map_fini(&reading.far_cases);
}
