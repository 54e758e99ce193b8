#include "skid/sweep.h"

enum transfer_kind { RETURN, EXIT, INDIRECT_JUMP, INDIRECT_CALL, DIRECT_CALL, INNER };

static enum transfer_kind kind_of(const struct step *step, size_t routine_size)
{
    if (step->indirect | (step->flow == FLOW_RETURN))
        return step->flow == FLOW_RETURN ? RETURN : step->flow == FLOW_CALL ? INDIRECT_CALL : INDIRECT_JUMP;
    bool leaves = (uint32_t)step->offset + step->target_offset >= routine_size;
    return step->flow == FLOW_CALL ? DIRECT_CALL : leaves ? EXIT : INNER;
}

static void note_inner_jump(struct sweeper *sweeper, struct routine *routine, const struct step *jump,
                            struct chunk *chunks)
{
    uint32_t offset = (uint32_t)jump->offset + jump->target_offset;
    struct step *target = routine_step_at(routine, routine->start + offset);
    if (!target)
        return;
    target->is_target = true;
    struct chunk *chunk = &chunks[offset / CHUNK_BYTES];
    precip_vec_push(&sweeper->jumps, (struct inner_jump){jump->index, chunk->last_jump});
    chunk->last_jump = sweeper->jumps.len - 1;
}

static void sort_transfers(struct sweeper *sweeper, struct routine *routine, struct chunk *chunks)
{
    struct steps *lists[] = {&routine->returns, &routine->exits, &routine->indirect_jumps, &routine->indirect_calls,
                             &routine->direct_calls};
    size_t size = routine->end - routine->start, counts[INNER] = {0}, listed = 0;
    sweeper->jumps.len = 0;
    precip_vec_extend(&sweeper->jumps, 1);
    precip_vec_each (index, &sweeper->transfers) {
        enum transfer_kind kind = kind_of(&routine->steps[*index], size);
        if (kind == INNER) {
            note_inner_jump(sweeper, routine, &routine->steps[*index], chunks);
        } else {
            counts[kind]++;
            sweeper->transfers.items[listed++] = *index;
        }
    }
    routine->jumps =
        precip_arena_copy(&sweeper->arena, sweeper->jumps.items, sweeper->jumps.len * sizeof(*routine->jumps));
    struct step **room = precip_arena_alloc(&sweeper->arena, listed * sizeof(*room));
    for (size_t kind = 0; kind < INNER; room += counts[kind++])
        lists[kind]->items = room;
    for (size_t i = 0; i < listed; i++) {
        struct step *step = &routine->steps[sweeper->transfers.items[i]];
        struct steps *list = lists[kind_of(step, size)];
        list->items[list->len++] = step;
    }
}

/** Fills the sweeper's steps and transfers, and the chunks. */
static void read_steps(struct sweeper *sweeper, const struct routine_code *code, struct chunk *chunks)
{
    struct precip_bytes bytes = code->bytes;
    size_t size = code->size;
    const unsigned transferring = 1 << FLOW_BRANCH | 1 << FLOW_JUMP | 1 << FLOW_CALL | 1 << FLOW_RETURN;
    sweeper->steps.len = sweeper->transfers.len = 0;
    precip_vec_reserve(&sweeper->steps, size);
    precip_vec_reserve(&sweeper->transfers, size);
    struct step *steps = sweeper->steps.items;
    __auto_type outline_of = code->flow->arch->outline;
    uint32_t *transfer = sweeper->transfers.items, count = 0;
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
    sweeper->steps.len = count;
    sweeper->transfers.len = transfer - sweeper->transfers.items;
}

struct routine *sweep_routine(struct sweeper *sweeper, const struct routine_code *code)
{
    struct chunk *chunks = precip_arena_alloc(&sweeper->arena, (code->size / CHUNK_BYTES + 2) * sizeof(*chunks));
    read_steps(sweeper, code, chunks);
    size_t steps_size = sweeper->steps.len * sizeof(struct step);
    struct routine *routine = precip_arena_alloc(&sweeper->arena, sizeof(*routine) + steps_size);
    *routine = (struct routine){
        .symbol = code->symbol,
        .count = sweeper->steps.len,
        .chunks = chunks,
        .flow = code->flow,
        .start = code->start,
        .bytes = code->bytes,
        .end = code->start + code->size,
    };
    if (steps_size)
        memcpy(routine->steps, sweeper->steps.items, steps_size);
    sort_transfers(sweeper, routine, chunks);
    return routine;
}

void sweeper_fini(struct sweeper *sweeper)
{
    precip_vec_fini(&sweeper->steps);
    precip_vec_fini(&sweeper->transfers);
    precip_vec_fini(&sweeper->jumps);
    precip_arena_fini(&sweeper->arena);
}
