#include "skid/routine.h"

#include "skid/sweep.h"

enum { MAX_STUB_BYTES = 32 };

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
                            precip_arena_alloc(&flow->sweeper->arena, NOTES_A_PAGE * sizeof(struct step_notes)));
    }
    return step_known_notes(step);
}

const struct insn *step_insn(struct step *step)
{
    struct step_notes *notes = step_notes(step);
    if (notes->insn)
        return notes->insn;
    struct flow *flow = step_routine(step)->flow;
    struct insn *insn = precip_arena_alloc(&flow->sweeper->arena, sizeof(*insn));
    uint64_t addr = step_addr(step);
    struct precip_bytes bytes = step_routine(step)->bytes;
    if (!flow->arch->decode((struct precip_bytes){bytes.data + step->offset, bytes.size - step->offset}, addr, insn))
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
    struct link *link = precip_arena_alloc(&step_routine(from)->flow->sweeper->arena, sizeof(*link));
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
