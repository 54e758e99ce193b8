#include "skid/flow.h"

enum {
    MAX_GAP_BYTES = 1 << 20,
    SMALL_BINARY_BYTES = 256 << 10,
    RECENT_BYTES = 256,
};

struct flow *flow_new(struct binary *binary, struct sweeper *sweeper)
{
    const struct arch *arch = binary_arch(binary);
    if (!arch)
        return NULL;
    struct flow *flow = precip_new(struct flow);
    flow->binary = binary;
    flow->arch = arch;
    flow->sweeper = sweeper;
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    precip_map_fini(&flow->routines);
    precip_map_fini(&flow->entries);
    precip_map_fini(&flow->far_targets);
    free(flow);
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

static uint32_t look_up_routine(struct flow *flow, uint64_t addr)
{
    if (!binary_bytes(flow->binary, addr).size)
        return FLOW_NO_ROUTINE;
    const struct symbol *symbol = binary_symbol_at(flow->binary, addr);
    uint64_t start = symbol ? symbol->start : 0, end = symbol ? start + symbol->size : 0;
    if (!symbol && !find_gap(flow, addr, &start, &end))
        return FLOW_NO_ROUTINE;
    bool is_new;
    struct flow_routine *wanted = precip_map_put(&flow->routines, start, &is_new);
    if (is_new) {
        wanted->size = MIN(end - start, 1U << ROUTINE_OFFSET_BITS);
        if (symbol)
            wanted->name = binary_symbol_is_named(symbol) ? binary_symbol_raw_name(flow->binary, symbol) : "";
    }
    return wanted - flow->routines.items;
}

uint32_t flow_find_routine(struct flow *flow, uint64_t addr)
{
    uint32_t *recent = &flow->recent[addr / RECENT_BYTES % PRECIP_COUNT(flow->recent)];
    const struct flow_routine *guess = *recent < flow->routines.len ? &flow->routines.items[*recent] : NULL;
    if (!guess || addr - guess->key >= guess->size)
        *recent = look_up_routine(flow, addr);
    return *recent;
}

struct routine *flow_read_routine(struct flow *flow, uint32_t id, struct sweeper *sweeper)
{
    struct flow_routine *wanted = &flow->routines.items[id];
    if (!wanted->routine)
        wanted->routine = sweep_routine(sweeper, flow, wanted);
    return wanted->routine;
}

static struct routine *routine_at(struct flow *flow, uint64_t addr)
{
    uint32_t id = flow_find_routine(flow, addr);
    return id == FLOW_NO_ROUTINE ? NULL : flow_read_routine(flow, id, flow->sweeper);
}

uint32_t flow_other_part(const struct step *exit)
{
    struct flow *flow = step_routine(exit)->flow;
    uint32_t id = flow_find_routine(flow, step_target(exit));
    const struct flow_routine *part = id == FLOW_NO_ROUTINE ? NULL : &flow->routines.items[id];
    return part && exit->flow == FLOW_JUMP && part->name && part->key == step_target(exit) ? FLOW_NO_ROUTINE : id;
}

static struct routine *other_part(const struct step *exit)
{
    struct flow *flow = step_routine(exit)->flow;
    uint32_t id = flow_other_part(exit);
    return id == FLOW_NO_ROUTINE ? NULL : flow_read_routine(flow, id, flow->sweeper);
}

static void link_entry(struct step *transfer)
{
    link_push(&precip_map_put(&step_routine(transfer)->flow->entries, step_target(transfer), NULL)->from, transfer);
}

static void link_routine(struct routine *routine)
{
    if (!routine || routine->linked)
        return;
    routine->linked = true;
    for (struct direct_call *call = routine->direct_calls; call < routine->direct_calls + routine->direct_call_count;
         call++) {
        struct flow_entry *entry = precip_map_put(&routine->flow->entries, call->target, NULL);
        call->link.next = entry->from;
        entry->from = &call->link;
    }
    for (size_t i = 0; i < routine->exits.len; i++) {
        struct step *exit = routine->exits.items[i], *target = routine_step_at(other_part(exit), step_target(exit));
        if (target)
            step_link(exit, target);
        else
            link_entry(exit);
    }
    for (const struct far_case *far = routine->far_cases; far < routine->far_cases + routine->far_case_count; far++) {
        struct step *target = flow_step_at(routine->flow, far->addr);
        if (target) {
            step_link(far->jump, target);
            target->labelled = true;
        }
    }
}

void flow_open(struct routine *routine)
{
    if (!routine || routine->opened)
        return;
    routine->opened = true;
    link_routine(routine);
    for (size_t i = 0; i < routine->exits.len; i++)
        link_routine(other_part(routine->exits.items[i]));
}

struct step *flow_step_at(struct flow *flow, uint64_t addr)
{
    return routine_step_at(routine_at(flow, addr), addr);
}

struct step *flow_step_ending_at(struct flow *flow, uint64_t addr)
{
    struct step *step = routine_step_around(routine_at(flow, addr - 1), addr - 1);
    return step && step_end(step) == addr ? step : NULL;
}

struct step *flow_known_step_at(struct flow *flow, uint64_t addr)
{
    uint32_t id = flow_find_routine(flow, addr);
    return id == FLOW_NO_ROUTINE ? NULL : routine_step_at(flow->routines.items[id].routine, addr);
}

struct step *flow_known_target(const struct step *transfer)
{
    struct routine *routine = step_routine(transfer);
    uint64_t addr = step_target(transfer);
    if (routine_holds(routine, addr))
        return routine_step_at(routine, addr);
    const struct flow_routine *other = precip_map_find(&routine->flow->routines, addr);
    return other ? routine_step_at(other->routine, addr) : NULL;
}

bool flow_open_all(struct flow *flow)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(flow->binary, &count);
    if (!count || symbols[count - 1].start + symbols[count - 1].size - symbols[0].start > SMALL_BINARY_BYTES)
        return false;
    for (size_t i = 0; i < count; i++)
        flow_open(routine_at(flow, symbols[i].start));
    return true;
}

const struct link *flow_transfers_to(const struct flow *flow, uint64_t addr)
{
    const struct flow_entry *entry = precip_map_find(&flow->entries, addr);
    return entry ? entry->from : NULL;
}
