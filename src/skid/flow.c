#include "skid/flow.h"

#include "skid/tables.h"

enum {
    MAX_ROUTINE_BYTES = 16 << 20,
    MAX_GAP_BYTES = 1 << 20,
    MAX_STUB_BYTES = 32,
    CHUNK_BYTES = 16,
    RECENT_BYTES = 128,
};

struct flow *flow_new(struct binary *binary)
{
    const struct arch *arch = binary_arch(binary);
    if (!arch)
        return NULL;
    struct flow *flow = precip_new(struct flow);
    flow->binary = binary;
    flow->arch = arch;
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    precip_vec_fini(&flow->swept);
    precip_vec_fini(&flow->transfers);
    precip_map_fini(&flow->routines);
    precip_map_fini(&flow->entries);
    precip_arena_fini(&flow->arena);
    free(flow);
}

static void push_link(struct link **list, struct step *from)
{
    if (*list && (*list)->from == from)
        return;
    struct link *link = precip_arena_alloc(&from->routine->flow->arena, sizeof(*link));
    *link = (struct link){from, *list};
    *list = link;
}

void step_link(struct step *from, struct step *to)
{
    push_link(&to->inbound, from);
}

static bool holds(const struct routine *routine, uint64_t addr)
{
    return addr >= routine->start && addr < routine->end;
}

static bool is_return(const struct step *step)
{
    return step->flow == FLOW_RETURN;
}

static bool is_direct_jump(const struct step *step)
{
    return (step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH) && !step->indirect;
}

static bool is_exit(const struct step *step)
{
    return is_direct_jump(step) && !holds(step->routine, step_target(step));
}

static bool is_indirect_jump(const struct step *step)
{
    return step->flow == FLOW_JUMP && step->indirect;
}

static bool is_indirect_call(const struct step *step)
{
    return step->flow == FLOW_CALL && step->indirect;
}

static struct steps select_steps(struct flow *flow, struct steps among, bool (*wanted)(const struct step *))
{
    struct steps chosen = {0};
    for (size_t i = 0; i < among.len; i++)
        chosen.len += wanted(among.items[i]);
    if (chosen.len)
        chosen.items = precip_arena_alloc(&flow->arena, chosen.len * sizeof(*chosen.items));
    for (size_t i = 0, found = 0; found < chosen.len; i++)
        if (wanted(among.items[i]))
            chosen.items[found++] = among.items[i];
    return chosen;
}

static void list_transfers(struct routine *routine)
{
    struct flow *flow = routine->flow;
    flow->transfers.len = 0;
    for (struct step *step = routine->steps; step < routine->steps + routine->count; step++)
        if (step->flow != FLOW_NEXT && (step->indirect || is_return(step) || is_exit(step)))
            precip_vec_push(&flow->transfers, step);
    struct steps transfers = {flow->transfers.items, flow->transfers.len};
    routine->returns = select_steps(flow, transfers, is_return);
    routine->exits = select_steps(flow, transfers, is_exit);
    routine->indirect_jumps = select_steps(flow, transfers, is_indirect_jump);
    routine->indirect_calls = select_steps(flow, transfers, is_indirect_call);
}

static void scan_step(const struct arch *arch, struct precip_bytes bytes, struct step *step)
{
    struct insn insn;
    if (!arch->scan(bytes, step->addr, &insn)) {
        step->length = MIN(arch->insn_alignment, bytes.size);
        step->flow = FLOW_STOP;
        return;
    }
    step->target_offset = (int32_t)(insn.target - step->addr);
    step->length = insn.length;
    step->flow = insn.flow;
    step->indirect = insn.indirect;
    step->padding = insn.op == OP_NOP;
    step->slow = insn.cost == COST_SLOW;
    step->repeats = insn.interruptible;
}

static void sweep(struct routine *routine)
{
    struct flow *flow = routine->flow;
    struct precip_bytes bytes = binary_bytes(flow->binary, routine->start);
    size_t size = MIN(bytes.size, routine->end - routine->start), at = 0;
    uint32_t *chunks = precip_arena_alloc(&flow->arena, (size / CHUNK_BYTES + 2) * sizeof(*chunks));
    for (flow->swept.len = 0; at < size;) {
        struct step *step = precip_vec_extend(&flow->swept, 1);
        step->routine = routine;
        step->addr = routine->start + at;
        scan_step(flow->arch, (struct precip_bytes){bytes.data + at, bytes.size - at}, step);
        chunks[(at + CHUNK_BYTES - 1) / CHUNK_BYTES] = flow->swept.len - 1;
        at += step->length;
    }
    routine->end = routine->start + size;
    routine->step_at_chunk = chunks;
    routine->count = flow->swept.len;
    routine->steps = precip_arena_copy(&flow->arena, flow->swept.items, flow->swept.len * sizeof(struct step));
    list_transfers(routine);
}

/** Code without a symbol, such as the head of a PLT, is read from the end of the function before it. */
static bool find_gap(struct flow *flow, uint64_t addr, uint64_t *start, uint64_t *end)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(flow->binary, &count);
    size_t next = precip_upper_bound(symbols, count, start, addr);
    if (!next)
        return false;
    *start = symbols[next - 1].start + symbols[next - 1].size;
    *end = MIN(next < count ? symbols[next].start : UINT64_MAX, *start + MAX_GAP_BYTES);
    return addr < *end;
}

static struct routine *look_up_routine(struct flow *flow, uint64_t addr, bool may_read)
{
    if (!binary_bytes(flow->binary, addr).size)
        return NULL;
    const struct symbol *symbol = binary_symbol_at(flow->binary, addr);
    uint64_t start, end;
    if (symbol) {
        start = symbol->start;
        end = start + MIN(symbol->size, MAX_ROUTINE_BYTES);
    } else if (!find_gap(flow, addr, &start, &end)) {
        return NULL;
    }
    struct flow_routine *entry =
        may_read ? precip_map_put(&flow->routines, start, NULL) : precip_map_find(&flow->routines, start);
    if (entry && !entry->routine) {
        entry->routine = precip_arena_alloc(&flow->arena, sizeof(struct routine));
        *entry->routine = (struct routine){flow, symbol, .start = start, .end = end};
        sweep(entry->routine);
    }
    return entry ? entry->routine : NULL;
}

static struct routine *find_routine(struct flow *flow, uint64_t addr, bool may_read)
{
    struct routine **recent = &flow->recent[addr / RECENT_BYTES % PRECIP_COUNT(flow->recent)];
    if (!*recent || !holds(*recent, addr))
        *recent = look_up_routine(flow, addr, may_read);
    return *recent;
}

static struct routine *routine_at(struct flow *flow, uint64_t addr)
{
    return find_routine(flow, addr, true);
}

/** The instruction that holds `addr`. */
static struct step *step_around(const struct routine *routine, uint64_t addr)
{
    if (!routine || !holds(routine, addr))
        return NULL;
    struct step *step = &routine->steps[routine->step_at_chunk[(addr - routine->start) / CHUNK_BYTES]];
    while (step_end(step) <= addr)
        step++;
    return step;
}

struct step *routine_step_at(const struct routine *routine, uint64_t addr)
{
    struct step *step = step_around(routine, addr);
    return step && step->addr == addr ? step : NULL;
}

/** An unconditional jump to the start of a function is taken for a tail call, so that function is left unread. */
static struct routine *other_part(const struct step *exit)
{
    struct flow *flow = exit->routine->flow;
    uint64_t addr = step_target(exit);
    struct routine *part = find_routine(flow, addr, exit->flow != FLOW_JUMP);
    if (exit->flow != FLOW_JUMP)
        return part;
    const struct symbol *symbol = part ? part->symbol : binary_symbol_at(flow->binary, addr);
    return symbol && symbol->start == addr ? NULL : routine_at(flow, addr);
}

static void link_direct(struct step *step)
{
    uint64_t addr = step_target(step);
    struct routine *routine = step->flow == FLOW_CALL ? NULL : is_exit(step) ? other_part(step) : step->routine;
    struct step *target = routine_step_at(routine, addr);
    if (target)
        step_link(step, target);
    else
        push_link(&precip_map_put(&step->routine->flow->entries, addr, NULL)->from, step);
}

static void link_routine(struct routine *routine)
{
    if (!routine || routine->linked)
        return;
    routine->linked = true;
    for (struct step *step = routine->steps; step < routine->steps + routine->count; step++)
        if (is_direct_jump(step) || (step->flow == FLOW_CALL && !step->indirect))
            link_direct(step);
    tables_link(routine);
}

static struct routine *open_routine(struct routine *routine)
{
    if (!routine || routine->opened)
        return routine;
    routine->opened = true;
    link_routine(routine);
    for (size_t i = 0; i < routine->exits.len; i++)
        link_routine(other_part(routine->exits.items[i]));
    return routine;
}

struct step *flow_step_at(struct flow *flow, uint64_t addr)
{
    return routine_step_at(open_routine(routine_at(flow, addr)), addr);
}

struct step *flow_step_ending_at(struct flow *flow, uint64_t addr)
{
    struct step *step = step_around(open_routine(routine_at(flow, addr - 1)), addr - 1);
    return step && step_end(step) == addr ? step : NULL;
}

struct step *flow_known_step_at(struct flow *flow, uint64_t addr)
{
    return routine_step_at(find_routine(flow, addr, false), addr);
}

bool flow_read_all(struct flow *flow, uint64_t max_bytes)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(flow->binary, &count);
    if (!count || symbols[count - 1].start + symbols[count - 1].size - symbols[0].start > max_bytes)
        return false;
    for (size_t i = 0; i < count; i++)
        open_routine(routine_at(flow, symbols[i].start));
    return true;
}

struct step *flow_label_at(struct routine *routine, uint64_t addr)
{
    if (holds(routine, addr))
        return routine_step_at(routine, addr);
    const struct symbol *symbol = binary_symbol_at(routine->flow->binary, addr);
    for (size_t i = 0; symbol && i < routine->exits.len; i++)
        if (step_target(routine->exits.items[i]) - symbol->start < symbol->size)
            return routine_step_at(routine_at(routine->flow, addr), addr);
    return NULL;
}

const struct link *flow_transfers_to(const struct flow *flow, uint64_t addr)
{
    const struct flow_entry *entry = precip_map_find(&flow->entries, addr);
    return entry ? entry->from : NULL;
}

bool routine_is_stub(const struct routine *routine)
{
    return routine->indirect_jumps.len == 1 && !routine->returns.len && routine->end - routine->start <= MAX_STUB_BYTES;
}

const struct insn *step_insn(struct step *step)
{
    if (step->insn)
        return step->insn;
    struct flow *flow = step->routine->flow;
    struct insn *insn = precip_arena_alloc(&flow->arena, sizeof(*insn));
    if (!flow->arch->decode(binary_bytes(flow->binary, step->addr), step->addr, insn))
        *insn = (struct insn){.addr = step->addr, .length = step->length, .flow = FLOW_STOP};
    return step->insn = insn;
}

const char *routine_name(struct routine *routine)
{
    if (!routine->name)
        routine->name = routine->symbol ? binary_symbol_raw_name(routine->flow->binary, routine->symbol) : "";
    return routine->name;
}

struct step *step_fallen_from(struct step *step)
{
    enum { MAX_PADDING = 64 };
    if (step_is_first(step))
        return NULL;
    struct step *live = step - 1;
    while (live->padding && !live->inbound && !step_is_first(live) && step - live < MAX_PADDING)
        live--;
    return step_falls_through(live) ? step - 1 : NULL;
}
