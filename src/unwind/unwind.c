#include "unwind/unwind.h"

#include "unwind/site.h"

enum { WORD = sizeof(uint64_t) };

struct unwinder {
    struct sites sites;
    uint64_t kept_by_calls; /* the registers that a caller can rely on */
    uint64_t addrs[UNWIND_MAX_DEPTH];
    uint64_t stack_pointers[UNWIND_MAX_DEPTH]; /* of the last stack's frames */
    size_t last_depth;
};

/* One sample on its way to the root. */
struct walk {
    struct unwinder *unwinder;
    const struct arch *arch;
    struct space *space;
    struct window { /* the mapping of the last frame, which is mostly the next one's too */
        uint64_t start, size;
        struct binary *binary;
        uint64_t bias;
    } window;
    struct machine machine;
    bool interrupted; /* the frame's pc is not a return address */
    bool may_hurry;
    bool has_hurried; /* and so has lost track of most registers */
    bool must_restart;
};

struct unwinder *unwinder_new(const struct arch *arch)
{
    struct unwinder *unwinder = precip_new(struct unwinder);
    unwinder->sites.arch = arch;
    unwinder->kept_by_calls =
        (arch->callee_saved & ~reg_bit(arch->link_register)) | reg_bit(arch->stack_pointer) | reg_bit(REG_PC);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (unwinder)
        sites_fini(&unwinder->sites);
    free(unwinder);
}

static void set_register(struct regs *regs, unsigned reg, uint64_t value)
{
    regs->value[reg] = value;
    regs->known |= reg_bit(reg);
}

/* Generated arm64 code does not tell its frame's size, but its caller's frame pointer marks a slot of known offset. */
static bool cfa_from_frame_record(const struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
    const struct regs *regs = &walk->machine.regs;
    for (const struct recovery *saved = rule->recoveries; saved < rule->recoveries + rule->recovery_count; saved++) {
        if (saved->reg == walk->arch->frame_pointer && !saved->expression && regs_has(regs, saved->reg)) {
            *cfa = regs->value[saved->reg] - saved->offset;
            return true;
        }
    }
    return false;
}

static bool find_cfa(struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
    const struct regs *regs = &walk->machine.regs;
    if (rule->cfa_expression)
        return expression_evaluate(rule->cfa_expression, &walk->machine, 0, cfa);
    *cfa = regs->value[rule->cfa_reg] + rule->cfa_offset;
    return regs_has(regs, rule->cfa_reg) ||
           (rule->cfa_reg == walk->arch->stack_pointer && cfa_from_frame_record(walk, rule, cfa));
}

/* Expressions read the callee's registers, which must therefore stay as they are until all have been evaluated. */
static void recover(struct machine *callee, const struct recovery *recovery, uint64_t cfa, struct regs *caller)
{
    uint64_t value = cfa + recovery->offset;
    bool found = !recovery->expression || expression_evaluate(recovery->expression, callee, cfa, &value);
    if (found && !(recovery->expression && expression_is_value(recovery->expression))) {
        /* Rules still name a slot after an epilogue has popped it, when the register has its value back. */
        if (value < callee->stack_start && recovery->reg != REG_PC)
            return;
        found = machine_load(callee, value, &value);
    }
    if (found)
        set_register(caller, recovery->reg, value);
    else
        caller->known &= ~reg_bit(recovery->reg);
}

static enum stack_end step_by_rule(struct walk *walk, const struct rule *rule)
{
    struct machine *machine = &walk->machine;
    struct regs *regs = &machine->regs, copy;
    unsigned sp = walk->arch->stack_pointer, link = walk->arch->link_register;
    uint64_t cfa, callee_sp = regs->value[sp];
    if (!find_cfa(walk, rule, &cfa))
        return machine->ran_out ? STACK_CUT_OUT_OF_BYTES : STACK_CUT_BAD_FRAME;

    struct regs *caller = rule->has_expressions ? memcpy(&copy, regs, sizeof(copy)) : regs;
    set_register(caller, sp, cfa);
    caller->known &= ~reg_bit(REG_PC);
    if (regs_has(caller, link))
        set_register(caller, REG_PC, caller->value[link]);
    for (size_t i = 0; i < rule->recovery_count; i++)
        recover(machine, &rule->recoveries[i], cfa, caller);
    if (caller != regs)
        *regs = copy;

    if (!regs_has(regs, REG_PC))
        return machine->ran_out ? STACK_CUT_OUT_OF_BYTES : STACK_CUT_BAD_FRAME;
    if (rule->kind == RULE_FRAME && regs->value[sp] < callee_sp + !walk->interrupted)
        return STACK_CUT_BAD_FRAME;
    return STACK_WHOLE;
}

/* Generated code is left unresolved: only its names would come of it, and those cost the reading of a JIT map. */
static bool enter_mapping(struct walk *walk, uint64_t addr)
{
    const struct mapping *mapping = space_mapping_at(walk->space, addr);
    if (!mapping || !mapping->executable)
        return false;
    bool generated = binary_is_jit(mapping->binary);
    walk->window = (struct window){mapping->start, mapping->end - mapping->start, mapping->binary,
                                   generated ? 0 : space_resolve(walk->space, addr, 0).addr - addr};
    return true;
}

static struct code resolve(struct walk *walk, uint64_t addr)
{
    addr &= walk->arch->code_address_mask;
    if (addr - walk->window.start >= walk->window.size && !enter_mapping(walk, addr))
        return (struct code){NULL, addr};
    return (struct code){walk->window.binary, addr + walk->window.bias};
}

/* Generated code that has no frame, or not yet, still has the address that a call through a pointer left it. */
static bool step_from_frameless(struct walk *walk)
{
    struct regs *regs = &walk->machine.regs;
    const struct arch *arch = walk->arch;
    uint64_t top, framed;
    if (regs_has(regs, arch->link_register)) {
        top = regs->value[arch->link_register];
        if (machine_load(&walk->machine, regs->value[arch->frame_pointer] + WORD, &framed) && framed == top)
            return false;
    } else if (!machine_load(&walk->machine, regs->value[arch->stack_pointer], &top)) {
        return false;
    }
    if (sites_get(&walk->unwinder->sites, resolve(walk, top), false)->arrival != ARRIVED_BY_INDIRECT_CALL)
        return false;
    regs->value[arch->stack_pointer] += arch->link_register == REG_NONE ? WORD : 0;
    set_register(regs, REG_PC, top);
    return true;
}

static enum stack_end step_by_frame_pointer(struct walk *walk)
{
    struct machine *machine = &walk->machine;
    struct regs *regs = &machine->regs;
    unsigned sp = walk->arch->stack_pointer, fp = walk->arch->frame_pointer;
    uint64_t record = regs->value[fp], callers_fp, return_address;
    if (!regs_has(regs, fp))
        return STACK_CUT_NO_RULE;
    if (walk->interrupted && step_from_frameless(walk))
        return STACK_WHOLE;
    if (walk->interrupted && machine_load(machine, regs->value[sp], &callers_fp) && callers_fp == record)
        record = regs->value[sp]; /* pushed, but not yet set */
    if (record < regs->value[sp] || record % WORD)
        return STACK_CUT_NO_RULE;
    if (!machine_load(machine, record, &callers_fp) || !machine_load(machine, record + WORD, &return_address))
        return record - regs->value[sp] <= UINT16_MAX ? STACK_CUT_OUT_OF_BYTES : STACK_CUT_NO_RULE;
    if (!sites_may_call_generated(&walk->unwinder->sites, resolve(walk, return_address)))
        return STACK_CUT_NO_RULE;
    regs->value[sp] = record + 2 * WORD;
    regs->known = walk->arch->link_register == REG_NONE ? reg_bit(sp) : 0;
    set_register(regs, fp, callers_fp);
    set_register(regs, REG_PC, return_address);
    return STACK_WHOLE;
}

/* Moves the machine on to the caller. STACK_WHOLE means that it got there. */
static enum stack_end step(struct walk *walk, const struct rule *rule)
{
    switch (rule->kind) {
    case RULE_FRAME:
    case RULE_SIGNAL:
        return step_by_rule(walk, rule);
    case RULE_GENERATED:
        return step_by_frame_pointer(walk);
    case RULE_NO_BINARY:
        return STACK_CUT_NO_BINARY;
    default:
        return STACK_CUT_NO_RULE;
    }
}

/**
 * Passes over plain frames, from the one at `site` on, and follows only the pc, the stack pointer and the frame
 * pointer. It stops before any step that might fail, and yields the site of the frame that it has come to.
 */
static const struct site *hurry(struct walk *walk, const struct site *site, size_t max_depth, size_t *depth)
{
    struct unwinder *unwinder = walk->unwinder;
    struct regs *regs = &walk->machine.regs;
    const struct arch *arch = walk->arch;
    const struct precip_bytes stack = walk->machine.stack;
    const uint64_t start = walk->machine.stack_start;
    uint64_t pc = regs->value[REG_PC], sp = regs->value[arch->stack_pointer], fp = regs->value[arch->frame_pointer];
    size_t at = *depth;
    if (!regs_has(regs, arch->frame_pointer) || !regs_has(regs, arch->stack_pointer))
        return site;
    while (site->gait.is_plain && at < max_depth) {
        const struct gait gait = site->gait;
        uint64_t cfa = (gait.from_fp ? fp : sp) + gait.cfa_offset, offset = cfa - start, callers_pc;
        if (cfa <= sp || offset > stack.size || offset < (uint64_t)-MIN(gait.pc_offset, gait.fp_offset))
            break;
        memcpy(&callers_pc, stack.data + offset + gait.pc_offset, WORD);
        if (!(callers_pc &= arch->code_address_mask))
            break;
        if (gait.fp_offset)
            memcpy(&fp, stack.data + offset + gait.fp_offset, WORD);
        unwinder->stack_pointers[at] = sp;
        unwinder->addrs[at++] = pc;
        pc = callers_pc;
        sp = cfa;
        site = sites_get_caller(&unwinder->sites, site, resolve(walk, pc));
    }
    if (at == *depth)
        return site;
    *depth = at;
    walk->has_hurried = true;
    regs->known = 0;
    set_register(regs, REG_PC, pc);
    set_register(regs, arch->stack_pointer, sp);
    set_register(regs, arch->frame_pointer, fp);
    return site;
}

static bool needs_other_registers(const struct site *site)
{
    return !site->gait.is_plain && (site->rule.kind == RULE_FRAME || site->rule.kind == RULE_SIGNAL);
}

static enum stack_end walk_to_root(struct walk *walk, size_t max_depth, size_t *depth)
{
    struct regs *regs = &walk->machine.regs;
    for (;;) {
        uint64_t pc = regs->value[REG_PC] &= walk->arch->code_address_mask;
        /* Some runtimes put a null return address under their stacks, and a program starts with one on arm64. */
        if (!pc && *depth > (walk->arch->link_register == REG_NONE))
            return STACK_WHOLE;
        const struct site *site = sites_get(&walk->unwinder->sites, resolve(walk, pc), walk->interrupted);
        if (walk->may_hurry && !walk->interrupted)
            site = hurry(walk, site, max_depth, depth);
        if (site->arrival >= ARRIVED_AT_ENTRY)
            return site->arrival == ARRIVED_AT_ENTRY ? STACK_WHOLE : STACK_CUT_BAD_FRAME;
        if (*depth == max_depth)
            return STACK_CUT_TOO_DEEP;
        walk->must_restart = walk->has_hurried && needs_other_registers(site);
        if (walk->must_restart)
            return STACK_CUT_NO_RULE;
        bool made_no_call = *depth && (walk->interrupted || site->arrival == ARRIVED_BY_SIGNAL);
        walk->unwinder->stack_pointers[*depth] = regs->value[walk->arch->stack_pointer];
        walk->unwinder->addrs[(*depth)++] = regs->value[REG_PC] + made_no_call;

        enum rule_kind kind = site->rule.kind;
        enum stack_end end = kind == RULE_ROOT ? STACK_WHOLE : step(walk, &site->rule);
        if (end != STACK_WHOLE || kind == RULE_ROOT)
            return end;
        walk->interrupted = kind == RULE_SIGNAL;
        if (!walk->interrupted)
            regs->known &= walk->unwinder->kept_by_calls;
    }
}

/* Each frame's place follows from the one before, so cache misses come in turn. But stacks change little. */
__attribute__((always_inline)) /* or gcc drops the call as useless */
static inline void
prefetch_frames(const struct unwinder *unwinder, const struct machine *machine)
{
    for (size_t i = 0; i < unwinder->last_depth; i++) {
        uint64_t offset = unwinder->stack_pointers[i] - WORD - machine->stack_start;
        if (offset < machine->stack.size)
            __builtin_prefetch(machine->stack.data + offset);
    }
}

/** False if it must be done again, without hurry. */
static bool try_walk(struct walk *walk, const struct record *record, size_t max_depth, struct unwound *unwound)
{
    struct unwinder *unwinder = walk->unwinder;
    struct regs *regs = &walk->machine.regs;
    *unwound = (struct unwound){.addrs = unwinder->addrs, .end = STACK_CUT_BAD_FRAME};
    walk->arch->load_regs(&record->sample.user_regs, regs);
    walk->machine.stack_start = regs->value[walk->arch->stack_pointer];
    if (!regs_has(regs, REG_PC) || !regs_has(regs, walk->arch->stack_pointer))
        return true;
    prefetch_frames(unwinder, &walk->machine);
    /* Inside execve the registers are still those of a program that is gone, so there is no user stack. */
    if (record_cpumode(record) == PERF_RECORD_MISC_KERNEL && !space_mapping_at(walk->space, regs->value[REG_PC]))
        unwound->end = STACK_WHOLE;
    else
        unwound->end = walk_to_root(walk, MIN(max_depth, UNWIND_MAX_DEPTH), &unwound->depth);
    unwinder->last_depth = unwound->depth;
    return !walk->must_restart;
}

struct unwound unwind_sample(struct unwinder *unwinder, struct space *space, const struct record *record,
                             size_t max_depth)
{
    struct unwound unwound;
    for (bool may_hurry = true;; may_hurry = false) {
        struct walk walk = {unwinder,
                            unwinder->sites.arch,
                            space,
                            .machine.stack = record->sample.stack,
                            .interrupted = true,
                            .may_hurry = may_hurry};
        if (try_walk(&walk, record, max_depth, &unwound))
            return unwound;
    }
}

bool unwind_quickly(struct unwinder *unwinder, struct space *space, const struct record *record,
                    struct unwound *unwound)
{
    unwinder->sites.frozen = true;
    unwinder->sites.missed = false;
    *unwound = unwind_sample(unwinder, space, record, UNWIND_MAX_DEPTH);
    unwinder->sites.frozen = false;
    return !unwinder->sites.missed && unwound->depth > 1 &&
           (unwound->end == STACK_WHOLE || unwound->end == STACK_CUT_OUT_OF_BYTES);
}
