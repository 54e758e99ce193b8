#include "skid/routine.h"

/* A chunk is longer than any instruction, so one starts in each. */
enum { CHUNK_BYTES = 16, MAX_STUB_BYTES = 32 };

static bool is_return(const struct step *step)
{
    return step->flow == FLOW_RETURN;
}

static bool is_exit(const struct step *step)
{
    return step_is_direct_jump(step) && !routine_holds(step_routine(step), step_target(step));
}

static bool is_indirect_jump(const struct step *step)
{
    return step->flow == FLOW_JUMP && step->indirect;
}

static bool is_indirect_call(const struct step *step)
{
    return step->flow == FLOW_CALL && step->indirect;
}

static struct steps select_transfers(struct flow *flow, bool (*wanted)(const struct step *))
{
    struct steps chosen = {0};
    precip_vec_each (step, &flow->transfers)
        chosen.len += wanted(*step);
    if (chosen.len)
        chosen.items = precip_arena_alloc(flow->arena, chosen.len * sizeof(*chosen.items));
    for (size_t i = 0, found = 0; found < chosen.len; i++)
        if (wanted(flow->transfers.items[i]))
            chosen.items[found++] = flow->transfers.items[i];
    return chosen;
}

static void list_transfers(struct routine *routine)
{
    struct flow *flow = routine->flow;
    flow->transfers.len = 0;
    for (struct step *step = routine->steps; step < routine->steps + routine->count; step++)
        if (step->indirect | is_return(step) |
            (step_is_direct_jump(step) &
             ((uint32_t)step->offset + step->target_offset >= routine->end - routine->start)))
            precip_vec_push(&flow->transfers, step);
    routine->returns = select_transfers(flow, is_return);
    routine->exits = select_transfers(flow, is_exit);
    routine->indirect_jumps = select_transfers(flow, is_indirect_jump);
    routine->indirect_calls = select_transfers(flow, is_indirect_call);
}

static struct step scan_step(const struct arch *arch, struct precip_bytes bytes, size_t index, size_t offset)
{
    struct insn insn;
    if (!arch->scan((struct precip_bytes){bytes.data + offset, bytes.size - offset}, 0, &insn))
        return (struct step){index, offset, .length = arch->insn_alignment, .flow = FLOW_STOP};
    return (struct step){index,
                         offset,
                         insn.length,
                         insn.flow,
                         insn.indirect,
                         .padding = insn.op == OP_NOP,
                         .slow = insn.cost == COST_SLOW,
                         .repeats = insn.interruptible,
                         .target_offset = (int32_t)insn.target};
}

struct routine *routine_read(struct flow *flow, const struct symbol *symbol, uint64_t start, uint64_t end)
{
    struct precip_bytes bytes = binary_bytes(flow->binary, start);
    size_t size = MIN(MIN(bytes.size, end - start), 1U << ROUTINE_OFFSET_BITS), count = 0;
    uint32_t *chunks = precip_arena_alloc(flow->arena, (size / CHUNK_BYTES + 2) * sizeof(*chunks));
    precip_vec_reserve(&flow->swept, size);
    for (size_t offset = 0; offset < size; count++) {
        struct step step = scan_step(flow->arch, bytes, count, offset);
        flow->swept.items[count] = step;
        chunks[howmany(offset, CHUNK_BYTES)] = count;
        offset += step.length;
    }
    struct routine *routine = precip_arena_alloc(flow->arena, sizeof(*routine) + count * sizeof(struct step));
    *routine = (struct routine){
        .symbol = symbol, .count = count, .step_at_chunk = chunks, .flow = flow, .start = start, .end = start + size};
    memcpy(routine->steps, flow->swept.items, count * sizeof(struct step));
    list_transfers(routine);
    return routine;
}

struct step *routine_step_around(struct routine *routine, uint64_t addr)
{
    if (!routine || !routine_holds(routine, addr))
        return NULL;
    int offset = (int)(addr - routine->start);
    struct step *step = &routine->steps[routine->step_at_chunk[offset / CHUNK_BYTES]];
    while (step->offset + step->length <= offset)
        step++;
    return step;
}

struct step *routine_step_at(struct routine *routine, uint64_t addr)
{
    struct step *step = routine_step_around(routine, addr);
    return step && routine->start + step->offset == addr ? step : NULL;
}

const char *routine_name(struct routine *routine)
{
    if (!routine->name)
        routine->name = routine->symbol ? binary_symbol_raw_name(routine->flow->binary, routine->symbol) : "";
    return routine->name;
}

bool routine_is_stub(const struct routine *routine)
{
    return routine->indirect_jumps.len == 1 && !routine->returns.len && routine->end - routine->start <= MAX_STUB_BYTES;
}

struct step_notes *step_notes(struct step *step)
{
    struct flow *flow = step_routine(step)->flow;
    if (!step->notes) {
        precip_vec_push(&flow->notes, (struct step_notes){0});
        step->notes = flow->notes.len;
    }
    return &flow->notes.items[step->notes - 1];
}

const struct insn *step_insn(struct step *step)
{
    struct step_notes *notes = step_notes(step);
    if (notes->insn)
        return notes->insn;
    struct flow *flow = step_routine(step)->flow;
    struct insn *insn = precip_arena_alloc(flow->arena, sizeof(*insn));
    uint64_t addr = step_addr(step);
    if (!flow->arch->decode(binary_bytes(flow->binary, addr), addr, insn))
        *insn = (struct insn){.addr = addr, .length = step->length, .flow = FLOW_STOP};
    return notes->insn = insn;
}

struct step *step_fallen_from(struct step *step)
{
    enum { MAX_PADDING = 64 };
    if (step_is_first(step))
        return NULL;
    struct step *live = step - 1;
    while (live->padding && !live->is_target && !step_is_first(live) && step - live < MAX_PADDING)
        live--;
    return step_falls_through(live) ? step - 1 : NULL;
}

void link_push(struct link **list, struct step *from)
{
    if (*list && (*list)->from == from)
        return;
    struct link *link = precip_arena_alloc(step_routine(from)->flow->arena, sizeof(*link));
    *link = (struct link){from, *list};
    *list = link;
}

void step_link(struct step *from, struct step *to)
{
    link_push(&step_notes(to)->inbound, from);
    to->is_target = true;
}
