#include "skid/flow.h"

#include "skid/tables.h"

enum {
    MAX_GAP_BYTES = 1 << 20,
    SMALL_BINARY_BYTES = 256 << 10,
    RECENT_BYTES = 128,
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
    flow->first_stamp = 1;
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    precip_map_fini(&flow->routines);
    precip_map_fini(&flow->entries);
    precip_vec_fini(&flow->note_pages);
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

static bool find_code(struct flow *flow, uint64_t addr, struct routine_code *code)
{
    if (!binary_bytes(flow->binary, addr).size)
        return false;
    const struct symbol *symbol = binary_symbol_at(flow->binary, addr);
    uint64_t start, end;
    if (symbol) {
        start = symbol->start;
        end = start + symbol->size;
    } else if (!find_gap(flow, addr, &start, &end)) {
        return false;
    }
    struct precip_bytes bytes = binary_bytes(flow->binary, start);
    *code =
        (struct routine_code){flow, symbol, start, bytes, MIN(MIN(bytes.size, end - start), 1U << ROUTINE_OFFSET_BITS)};
    return true;
}

static struct routine *look_up_routine(struct flow *flow, uint64_t addr, bool may_read)
{
    struct routine_code code;
    if (!find_code(flow, addr, &code))
        return NULL;
    struct flow_routine *entry =
        may_read ? precip_map_put(&flow->routines, code.start, NULL) : precip_map_find(&flow->routines, code.start);
    if (entry && !entry->routine)
        entry->routine = sweep_routine(flow->sweeper, &code);
    return entry ? entry->routine : NULL;
}

void flow_order(struct flow *flow, uint64_t addr, struct flow_orders *orders)
{
    struct routine_code code;
    bool is_new;
    if (!find_code(flow, addr, &code))
        return;
    uint32_t entry = precip_map_intern(&flow->routines, code.start, &is_new);
    if (is_new) {
        precip_vec_push(&orders->list, (struct flow_order){code, entry});
        orders->bytes += code.size;
    }
}

/* Each thread writes an entry of its own, and none changes the map. */
static void fill_order(void *context, size_t worker, size_t item)
{
    const struct flow_orders *orders = context;
    const struct flow_order *order = &orders->list.items[item];
    order->code.flow->routines.items[order->entry].routine = sweep_routine(&orders->sweepers[worker], &order->code);
}

void flow_fill_orders(struct flow_orders *orders)
{
    enum { WORTH_THREADS = 256 << 10 };
    if (orders->bytes >= WORTH_THREADS)
        precip_parallel_for(orders->list.len, fill_order, orders);
    else
        for (size_t i = 0; i < orders->list.len; i++)
            fill_order(orders, 0, i);
    precip_vec_fini(&orders->list);
}

static struct routine *find_routine(struct flow *flow, uint64_t addr, bool may_read)
{
    struct routine **recent = &flow->recent[addr / RECENT_BYTES % PRECIP_COUNT(flow->recent)];
    if (!*recent || !routine_holds(*recent, addr))
        *recent = look_up_routine(flow, addr, may_read);
    return *recent;
}

static struct routine *routine_at(struct flow *flow, uint64_t addr)
{
    return find_routine(flow, addr, true);
}

/** An unconditional jump to the start of a function is taken for a tail call, so that function is left unread. */
static struct routine *other_part(const struct step *exit)
{
    struct flow *flow = step_routine(exit)->flow;
    uint64_t addr = step_target(exit);
    struct routine *part = find_routine(flow, addr, exit->flow != FLOW_JUMP);
    if (exit->flow != FLOW_JUMP)
        return part;
    const struct symbol *symbol = part ? part->symbol : binary_symbol_at(flow->binary, addr);
    return symbol && symbol->start == addr ? NULL : routine_at(flow, addr);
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
    for (size_t i = 0; i < routine->direct_calls.len; i++)
        link_entry(routine->direct_calls.items[i]);
    for (size_t i = 0; i < routine->exits.len; i++) {
        struct step *exit = routine->exits.items[i], *target = routine_step_at(other_part(exit), step_target(exit));
        if (target)
            step_link(exit, target);
        else
            link_entry(exit);
    }
    tables_link(routine);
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
    return routine_step_at(find_routine(flow, addr, false), addr);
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

struct step *flow_label_at(struct routine *routine, uint64_t addr)
{
    if (routine_holds(routine, addr))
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
