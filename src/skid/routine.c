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

bool routine_is_stub(const struct routine *routine)
{
    return routine->indirect_jumps.len == 1 && !routine->returns.len && routine->end - routine->start <= MAX_STUB_BYTES;
}

void step_decode(const struct step *step, struct insn *insn)
{
    const struct routine *routine = step_routine(step);
    struct precip_bytes bytes = {routine->bytes.data + step->offset, routine->bytes.size - step->offset};
    if (!routine->flow->arch->decode(bytes, step_addr(step), insn))
        *insn = (struct insn){.addr = step_addr(step), .length = step->length, .flow = FLOW_STOP};
}

const struct insn *insn_cache_get(struct insn_cache *cache, const struct step *step, struct precip_arena *arena)
{
    if (!cache->by_index)
        cache->by_index = precip_arena_alloc(arena, step_routine(step)->count * sizeof(const struct insn *));
    if (!cache->by_index[step->index]) {
        struct insn *insn = precip_arena_alloc(arena, sizeof(*insn));
        step_decode(step, insn);
        cache->by_index[step->index] = insn;
    }
    return cache->by_index[step->index];
}

const struct insn *step_insn(struct step *step)
{
    struct routine *routine = step_routine(step);
    return insn_cache_get(&routine->insns, step, &routine->flow->sweeper->arena);
}

uint8_t step_target_register(const struct step *step)
{
    if (!step->indirect || step->flow == FLOW_RETURN)
        return REG_NONE;
    struct insn insn;
    step_decode(step, &insn);
    return insn.src[0].kind == OPERAND_REG ? insn.src[0].reg : REG_NONE;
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

void step_link(struct step *from, struct step *to)
{
    link_push(&precip_map_put(&step_routine(to)->flow->far_targets, to, NULL)->from, from);
    to->is_target = to->from_afar = true;
}

struct inbound step_inbound(struct step *step)
{
    const struct routine *routine = step_routine(step);
    const struct far_target *far = step->from_afar ? precip_map_find(&routine->flow->far_targets, step) : NULL;
    return (struct inbound){far ? far->from : NULL, step,
                            step->is_target ? routine->chunks[step->offset / CHUNK_BYTES].last_jump : 0};
}

struct step *inbound_next(struct inbound *inbound)
{
    const struct link *link = inbound->afar;
    if (link) {
        inbound->afar = link->next;
        return link->from;
    }
    while (inbound->inner) {
        struct routine *routine = step_routine(inbound->to);
        struct inner_jump jump = routine->jumps[inbound->inner];
        inbound->inner = jump.earlier;
        if (jump.byte == inbound->to->offset % CHUNK_BYTES)
            return &routine->steps[jump.step];
    }
    return NULL;
}
