#include "skid/routine.h"

enum { MAX_STUB_BYTES = 32 };

enum transfer_kind { RETURN, EXIT, INDIRECT_JUMP, INDIRECT_CALL, DIRECT_CALL, INNER };

static enum transfer_kind kind_of(const struct step *step, size_t routine_size)
{
    if (step->indirect | (step->flow == FLOW_RETURN))
        return step->flow == FLOW_RETURN ? RETURN : step->flow == FLOW_CALL ? INDIRECT_CALL : INDIRECT_JUMP;
    bool leaves = (uint32_t)step->offset + step->target_offset >= routine_size;
    return step->flow == FLOW_CALL ? DIRECT_CALL : leaves ? EXIT : INNER;
}

static void note_inner_jump(struct routine *routine, const struct step *jump, struct chunk *chunks)
{
    struct flow *flow = routine->flow;
    uint32_t offset = (uint32_t)jump->offset + jump->target_offset;
    struct step *target = routine_step_at(routine, routine->start + offset);
    if (!target)
        return;
    target->is_target = true;
    struct chunk *chunk = &chunks[offset / CHUNK_BYTES];
    precip_vec_push(&flow->swept_jumps, (struct inner_jump){jump->index, chunk->last_jump});
    chunk->last_jump = flow->swept_jumps.len - 1;
}

static void sort_transfers(struct routine *routine, struct chunk *chunks)
{
    struct steps *lists[] = {&routine->returns, &routine->exits, &routine->indirect_jumps, &routine->indirect_calls,
                             &routine->direct_calls};
    struct flow *flow = routine->flow;
    size_t size = routine->end - routine->start, counts[INNER] = {0}, listed = 0;
    flow->swept_jumps.len = 0;
    precip_vec_extend(&flow->swept_jumps, 1);
    precip_vec_each (index, &flow->swept_transfers) {
        enum transfer_kind kind = kind_of(&routine->steps[*index], size);
        if (kind == INNER) {
            note_inner_jump(routine, &routine->steps[*index], chunks);
        } else {
            counts[kind]++;
            flow->swept_transfers.items[listed++] = *index;
        }
    }
    routine->jumps =
        precip_arena_copy(flow->arena, flow->swept_jumps.items, flow->swept_jumps.len * sizeof(*routine->jumps));
    struct step **room = precip_arena_alloc(flow->arena, listed * sizeof(*room));
    for (size_t kind = 0; kind < INNER; room += counts[kind++])
        lists[kind]->items = room;
    for (size_t i = 0; i < listed; i++) {
        struct step *step = &routine->steps[flow->swept_transfers.items[i]];
        struct steps *list = lists[kind_of(step, size)];
        list->items[list->len++] = step;
    }
}

/** Fills the flow's `swept` and `swept_transfers`, and the chunks. */
static void sweep(struct flow *flow, struct precip_bytes bytes, size_t size, struct chunk *chunks)
{
    const unsigned transferring = 1 << FLOW_BRANCH | 1 << FLOW_JUMP | 1 << FLOW_CALL | 1 << FLOW_RETURN;
    flow->swept.len = flow->swept_transfers.len = 0;
    precip_vec_reserve(&flow->swept, size);
    precip_vec_reserve(&flow->swept_transfers, size);
    struct step *steps = flow->swept.items;
    __auto_type outline_of = flow->arch->outline;
    uint32_t *transfer = flow->swept_transfers.items, count = 0;
    for (size_t offset = 0; offset < size; count++) {
        struct insn_outline step = outline_of((struct precip_bytes){bytes.data + offset, bytes.size - offset});
        steps[count] = (struct step){.traits = step.traits,
                                     .length = step.length,
                                     .index = count,
                                     .offset = offset,
                                     .target_offset = step.target_offset};
        *transfer = count;
        transfer += transferring >> step.flow & 1;
        chunks[offset / CHUNK_BYTES].starts |= 1U << offset % CHUNK_BYTES;
        chunks[offset / CHUNK_BYTES + 1].steps_before = count + 1;
        offset += step.length;
    }
    flow->swept.len = count;
    flow->swept_transfers.len = transfer - flow->swept_transfers.items;
}

struct routine *routine_read(struct flow *flow, const struct symbol *symbol, uint64_t start, uint64_t end)
{
    struct precip_bytes bytes = binary_bytes(flow->binary, start);
    size_t size = MIN(MIN(bytes.size, end - start), 1U << ROUTINE_OFFSET_BITS);
    struct chunk *chunks = precip_arena_alloc(flow->arena, (size / CHUNK_BYTES + 2) * sizeof(*chunks));
    sweep(flow, bytes, size, chunks);
    size_t steps_size = flow->swept.len * sizeof(struct step);
    struct routine *routine = precip_arena_alloc(flow->arena, sizeof(*routine) + steps_size);
    *routine = (struct routine){
        .symbol = symbol,
        .count = flow->swept.len,
        .chunks = chunks,
        .flow = flow,
        .start = start,
        .end = start + size,
    };
    if (steps_size)
        memcpy(routine->steps, flow->swept.items, steps_size);
    sort_transfers(routine, chunks);
    return routine;
}

struct step *routine_step_around(struct routine *routine, uint64_t addr)
{
    if (!routine || !routine_holds(routine, addr))
        return NULL;
    size_t offset = addr - routine->start;
    const struct chunk *chunk = &routine->chunks[offset / CHUNK_BYTES];
    uint32_t started = chunk->starts << (CHUNK_BYTES - 1 - offset % CHUNK_BYTES);
    return &routine->steps[chunk->steps_before + __builtin_popcount(started) - 1];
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
        step->notes = ++flow->note_count;
        if (step->notes / NOTES_A_PAGE == flow->note_pages.len)
            precip_vec_push(&flow->note_pages,
                            precip_arena_alloc(flow->arena, NOTES_A_PAGE * sizeof(struct step_notes)));
    }
    return step_known_notes(step);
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

static void link_inner_jumps(struct step *to)
{
    struct routine *routine = step_routine(to);
    struct link **end = &step_notes(to)->inbound;
    for (uint32_t at = routine->chunks[to->offset / CHUNK_BYTES].last_jump; at; at = routine->jumps[at].earlier) {
        struct step *jump = &routine->steps[routine->jumps[at].step];
        if (step_target(jump) == step_addr(to)) {
            link_push(end, jump);
            end = &(*end)->next;
        }
    }
    to->has_links = true;
}

struct link *step_inbound(struct step *step)
{
    if (step->is_target && !step->has_links)
        link_inner_jumps(step);
    return step->is_target ? step_known_notes(step)->inbound : NULL;
}

void step_link(struct step *from, struct step *to)
{
    if (!to->has_links)
        link_inner_jumps(to);
    link_push(&step_known_notes(to)->inbound, from);
    to->is_target = true;
    to->from_afar |= step_routine(from) != step_routine(to);
}
