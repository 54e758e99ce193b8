#include "skid/sweep.h"

#include "skid/naming.h"
#include "skid/tables.h"

enum transfer_kind { RETURN, EXIT, INDIRECT_JUMP, INDIRECT_CALL, DIRECT_CALL, INNER };

static enum transfer_kind kind_of(const struct step *step, size_t routine_size)
{
    if (step->indirect | (step->flow == FLOW_RETURN))
        return step->flow == FLOW_RETURN ? RETURN : step->flow == FLOW_CALL ? INDIRECT_CALL : INDIRECT_JUMP;
    bool leaves = (uint32_t)step->offset + step->target_offset >= routine_size;
    return step->flow == FLOW_CALL ? DIRECT_CALL : leaves ? EXIT : INNER;
}

static void sort_transfers(struct sweeper *sweeper, struct routine *routine)
{
    struct steps *lists[] = {&routine->returns, &routine->exits, &routine->indirect_jumps, &routine->indirect_calls};
    size_t size = routine->end - routine->start, counts[INNER] = {0}, listed = 0;
    sweeper->jumps.len = 0;
    precip_vec_extend(&sweeper->jumps, 1);
    precip_vec_each (index, &sweeper->transfers) {
        const struct step *step = &routine->steps[*index];
        enum transfer_kind kind = kind_of(step, size);
        struct step *target = kind == INNER ? routine_step_at(routine, step_target(step)) : NULL;
        if (target) {
            sweeper_note_jump(sweeper, step, target);
        } else if (kind != INNER) {
            counts[kind]++;
            sweeper->transfers.items[listed++] = *index;
        }
    }
    routine->direct_calls = precip_arena_alloc(&sweeper->arena, counts[DIRECT_CALL] * sizeof(struct direct_call));
    struct step **room = precip_arena_alloc(&sweeper->arena, (listed - counts[DIRECT_CALL]) * sizeof(*room));
    for (size_t kind = 0; kind < DIRECT_CALL; room += counts[kind++])
        lists[kind]->items = room;
    for (size_t i = 0; i < listed; i++) {
        struct step *step = &routine->steps[sweeper->transfers.items[i]];
        enum transfer_kind kind = kind_of(step, size);
        if (kind == DIRECT_CALL)
            routine->direct_calls[routine->direct_call_count++] =
                (struct direct_call){{.from = step}, step_target(step)};
        else
            lists[kind]->items[lists[kind]->len++] = step;
    }
}

/** Fills the sweeper's steps and transfers, and the chunks. Yields the bytes that were read. */
static size_t read_steps(struct sweeper *sweeper, const struct arch *arch, struct precip_bytes bytes, size_t size,
                         struct chunk *chunks)
{
    const unsigned transferring = 1 << FLOW_BRANCH | 1 << FLOW_JUMP | 1 << FLOW_CALL | 1 << FLOW_RETURN;
    sweeper->steps.len = sweeper->transfers.len = 0;
    precip_vec_reserve(&sweeper->steps, size);
    precip_vec_reserve(&sweeper->transfers, size);
    struct step *steps = sweeper->steps.items;
    __auto_type outline_of = arch->outline;
    uint32_t *transfer = sweeper->transfers.items, count = 0;
    size_t offset = 0;
    for (; offset < size && count < 1U << ROUTINE_INDEX_BITS; count++) {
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
    return MIN(offset, size);
}

struct routine *sweep_routine(struct sweeper *sweeper, struct flow *flow, const struct flow_routine *wanted)
{
    struct precip_arena *arena = &sweeper->arena;
    struct precip_bytes bytes = binary_bytes(flow->binary, wanted->key);
    struct chunk *chunks = precip_arena_alloc(arena, (wanted->size / CHUNK_BYTES + 2) * sizeof(*chunks));
    size_t size = read_steps(sweeper, flow->arch, bytes, MIN(wanted->size, bytes.size), chunks);
    size_t steps_size = sweeper->steps.len * sizeof(struct step);
    struct routine *routine = precip_arena_alloc(arena, sizeof(*routine) + steps_size);
    *routine = (struct routine){
        .name = wanted->name ?: "",
        .is_function = wanted->name,
        .count = sweeper->steps.len,
        .chunks = chunks,
        .flow = flow,
        .start = wanted->key,
        .bytes = bytes,
        .end = wanted->key + size,
    };
    if (steps_size)
        memcpy(routine->steps, sweeper->steps.items, steps_size);
    sort_transfers(sweeper, routine);
    sweeper->far_cases.len = 0;
    tables_read(sweeper, routine);
    routine->jumps = precip_arena_copy(arena, sweeper->jumps.items, sweeper->jumps.len * sizeof(*routine->jumps));
    routine->far_case_count = sweeper->far_cases.len;
    routine->far_cases =
        precip_arena_copy(arena, sweeper->far_cases.items, sweeper->far_cases.len * sizeof(*routine->far_cases));
    naming_judge(routine);
    return routine;
}

void sweeper_fini(struct sweeper *sweeper)
{
    precip_vec_fini(&sweeper->steps);
    precip_vec_fini(&sweeper->transfers);
    precip_vec_fini(&sweeper->jumps);
    precip_vec_fini(&sweeper->far_cases);
    precip_arena_fini(&sweeper->arena);
}
