#include "unwind/site.h"

enum {
    MAX_SITES = 1 << 18, /* then they are forgotten, so that memory stays flat */
    MAX_CALL_BYTES = 8,
    USUAL_CALL_BYTES = 5,
    MAX_FORWARDER_INSNS = 64,
    MAX_FORWARDER_BRANCHES = 3,
};

static const struct site GARBAGE = {.arrival = ARRIVED_BY_MISTAKE};

void sites_fini(struct sites *sites)
{
    precip_map_fini(&sites->known);
    precip_arena_fini(&sites->arena);
    sites->arena = (struct precip_arena){0};
}

static bool decode_at(const struct arch *arch, struct binary *binary, uint64_t addr, struct insn *insn)
{
    return arch->decode(binary_bytes(binary, addr), addr, insn);
}

static bool call_of_length(const struct arch *arch, struct code after, unsigned length, struct insn *call)
{
    return length % arch->insn_alignment == 0 && decode_at(arch, after.binary, after.addr - length, call) &&
           call->length == length && call->flow == FLOW_CALL;
}

static bool call_before(const struct arch *arch, struct code after, struct insn *call)
{
    if (call_of_length(arch, after, USUAL_CALL_BYTES, call) &&
        (call->indirect || binary_bytes(after.binary, call->target).size))
        return true;
    for (unsigned length = 2; length <= MAX_CALL_BYTES; length++) {
        if (call_of_length(arch, after, length, call))
            return true;
    }
    return false;
}

static struct rule rule_at(struct sites *sites, struct code code, bool interrupted)
{
    struct rule rule = rule_from_cfi(sites->arch, &sites->arena, code);
    if (rule.kind == RULE_NONE && interrupted)
        rule = rule_from_sigreturn(sites->arch, &sites->arena, code);
    if (rule.kind == RULE_NONE)
        rule = rule_from_go_tables(sites->arch, &sites->arena, code);
    if (rule.kind == RULE_NONE)
        rule = rule_from_entry_point(sites->arch, code);
    if (rule.kind == RULE_NONE && interrupted)
        rule = rule_from_exit(sites->arch, &sites->arena, code);
    if (rule.kind == RULE_NONE)
        rule = rule_from_prologue(sites->arch, &sites->arena, code);
    return rule;
}

/* A return address that follows no call was planted: by the kernel, by makecontext, or by Go's runtime. */
static void describe_planted(struct sites *sites, struct code code, struct site *site)
{
    site->rule = rule_from_sigreturn(sites->arch, &sites->arena, code);
    if (site->rule.kind == RULE_NONE)
        site->rule = rule_from_cfi(sites->arch, &sites->arena, (struct code){code.binary, code.addr - 1});
    if (site->rule.kind == RULE_SIGNAL) {
        site->arrival = ARRIVED_BY_SIGNAL;
        return;
    }
    const struct symbol *function = binary_symbol_at(code.binary, code.addr);
    struct insn first;
    site->rule = (struct rule){.kind = RULE_ROOT};
    site->arrival = ARRIVED_BY_MISTAKE;
    if (function && function->start == code.addr)
        site->arrival = ARRIVED_AT_ENTRY;
    else if (function && decode_at(sites->arch, code.binary, function->start, &first) &&
             function->start + first.length == code.addr &&
             strstr(binary_symbol_raw_name(code.binary, function), "runtime.goexit"))
        site->arrival = ARRIVED_UNCHECKED;
}

/* These call from the bottom of Go's system stack. What lies above their return address was left there long ago. */
static bool begins_go_system_stack(struct code code)
{
    static const char *const SWITCHES[] = {"runtime.systemstack", "runtime.mcall", "runtime.morestack",
                                           "runtime.rt0_go"};
    const struct symbol *function =
        binary_go_frame_size(code.binary, code.addr) < 0 ? NULL : binary_symbol_at(code.binary, code.addr);
    const char *name = function ? binary_symbol_raw_name(code.binary, function) : "";
    for (size_t i = 0; i < PRECIP_COUNT(SWITCHES); i++) {
        size_t length = strlen(SWITCHES[i]);
        if (!strncmp(name, SWITCHES[i], length) && (!name[length] || !strcmp(name + length, ".abi0")))
            return true;
    }
    return false;
}

static void describe(struct sites *sites, struct code code, bool interrupted, struct site *site)
{
    struct insn call;
    site->callee_forwards = TRUTH_UNKNOWN;
    site->arrival = interrupted ? ARRIVED_BY_INTERRUPT : ARRIVED_UNCHECKED;
    if (!binary_elf(code.binary)) {
        site->rule.kind = RULE_NO_BINARY;
    } else if (binary_arch(code.binary) != sites->arch) {
        site->rule.kind = RULE_NONE;
    } else if (interrupted) {
        site->rule = rule_at(sites, code, true);
    } else if (call_before(sites->arch, code, &call)) {
        site->arrival = call.indirect ? ARRIVED_BY_INDIRECT_CALL : ARRIVED_BY_DIRECT_CALL;
        code.addr--;
        site->rule = begins_go_system_stack(code) ? (struct rule){.kind = RULE_ROOT} : rule_at(sites, code, false);
    } else {
        describe_planted(sites, code, site);
    }
}

static struct gait gait_of(const struct arch *arch, const struct rule *rule)
{
    struct gait gait = {rule->cfa_offset, .from_fp = rule->cfa_reg == arch->frame_pointer};
    if (rule->kind != RULE_FRAME || rule->has_expressions || rule->cfa_expression ||
        (!gait.from_fp && rule->cfa_reg != arch->stack_pointer))
        return (struct gait){0};
    for (const struct recovery *saved = rule->recoveries; saved < rule->recoveries + rule->recovery_count; saved++) {
        if (saved->reg == arch->stack_pointer || saved->offset > -(int)sizeof(uint64_t) || saved->offset < INT16_MIN)
            return (struct gait){0};
        if (saved->reg == REG_PC)
            gait.pc_offset = (int16_t)saved->offset;
        else if (saved->reg == arch->frame_pointer)
            gait.fp_offset = (int16_t)saved->offset;
    }
    gait.is_plain = gait.pc_offset;
    return gait;
}

static const struct site *site_outside_files(struct code code, bool interrupted)
{
    static const struct site GENERATED = {.rule.kind = RULE_GENERATED, .arrival = ARRIVED_UNCHECKED};
    static const struct site UNMAPPED = {.rule.kind = RULE_NO_BINARY, .arrival = ARRIVED_BY_INTERRUPT};
    if (binary_is_jit(code.binary))
        return &GENERATED;
    return interrupted ? &UNMAPPED : &GARBAGE;
}

static struct site_key key_of(struct code code, bool interrupted)
{
    return (struct site_key){code.binary, code.addr << 1 | interrupted};
}

const struct site *sites_get(struct sites *sites, struct code code, bool interrupted)
{
    struct site_key key = key_of(code, interrupted);
    struct site *site = precip_map_find(&sites->known, key);
    if (site)
        return site;
    if (!code.binary || (binary_kind(code.binary) != BINARY_FILE && binary_kind(code.binary) != BINARY_VDSO))
        return site_outside_files(code, interrupted);
    if (sites->frozen) {
        sites->missed = true;
        return &GARBAGE;
    }
    if (sites->known.len == MAX_SITES)
        sites_fini(sites);
    site = precip_map_put(&sites->known, key, NULL);
    describe(sites, code, interrupted, site);
    if (site->arrival != ARRIVED_BY_SIGNAL)
        site->gait = gait_of(sites->arch, &site->rule);
    return site;
}

const struct site *sites_find_caller(struct sites *sites, const struct site *callee, struct code code)
{
    size_t position = callee - sites->known.items;
    const struct site *site = sites_get(sites, code, false);
    if (site->gait.is_plain && position < sites->known.len)
        sites->known.items[position].likely_caller = site - sites->known.items;
    return site;
}

/* Whether some short path leaves through a pointer. Only a few branches are taken, and none after a call. */
static bool forwards(const struct arch *arch, struct binary *binary, uint64_t addr, int branches_left)
{
    struct insn insn;
    for (int i = 0; i < MAX_FORWARDER_INSNS && decode_at(arch, binary, addr, &insn); i++) {
        if (insn.flow == FLOW_RETURN || (insn.flow == FLOW_JUMP && insn.indirect))
            return insn.flow == FLOW_JUMP;
        if (insn.flow == FLOW_CALL)
            branches_left = 0;
        if (insn.flow == FLOW_BRANCH && branches_left && forwards(arch, binary, insn.target, branches_left - 1))
            return true;
        addr = insn.flow == FLOW_JUMP ? insn.target : addr + insn.length;
    }
    return false;
}

bool sites_may_call_generated(struct sites *sites, struct code return_address)
{
    enum arrival arrival = sites_get(sites, return_address, false)->arrival;
    if (arrival != ARRIVED_BY_DIRECT_CALL)
        return arrival < ARRIVED_AT_ENTRY;
    struct site *site = precip_map_find(&sites->known, key_of(return_address, false));
    struct insn call;
    if (site->callee_forwards == TRUTH_UNKNOWN && call_before(sites->arch, return_address, &call))
        site->callee_forwards =
            forwards(sites->arch, return_address.binary, call.target, MAX_FORWARDER_BRANCHES) ? TRUTH_YES : TRUTH_NO;
    return site->callee_forwards == TRUTH_YES;
}
