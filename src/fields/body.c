#include "fields/body.h"

#include "fields/state.h"

typedef PRECIP_VEC(struct routine *) routine_list;
typedef PRECIP_MAP(struct { uint64_t key; }) address_set;

static int by_start(const void *left, const void *right)
{
    return PRECIP_COMPARE((*(struct routine *const *)left)->start, (*(struct routine *const *)right)->start);
}

static void find_parts(struct body *body, Dwarf_Die *function, routine_list *parts)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        struct step *step = flow_step_at(body->program->flow, start);
        if (!parts->len)
            body->entry = start;
        if (step && step_is_first(step))
            precip_vec_push(parts, step_routine(step));
    }
    precip_vec_sort(parts, by_start);
    precip_vec_each (part, parts)
        flow_open(*part);
}

struct callee *body_callee(struct body *body, const struct step *call)
{
    struct callee *callee = precip_map_find(&body->callees, step_end(call));
    if (!callee && !call->indirect) {
        callee = precip_map_put(&body->callees, step_end(call), NULL);
        catalog_function(&body->program->catalog, step_target(call), &callee->die);
    }
    return callee && callee->die.addr ? callee : NULL;
}

static bool goes_on(struct body *body, const struct step *step)
{
    struct callee *callee = step->flow == FLOW_CALL ? body_callee(body, step) : NULL;
    return step_falls_through(step) && !(callee && dwarf_hasattr_integrate(&callee->die, DW_AT_noreturn));
}

static void split(struct body *body, struct routine *part, const address_set *entries)
{
    for (struct step *step = part->steps; step < part->steps + part->count; step++) {
        if (step_is_first(step) || step->is_target || step[-1].flow == FLOW_BRANCH || !goes_on(body, step - 1) ||
            precip_map_find(entries, step_addr(step)))
            precip_vec_push(&body->blocks, (struct block){.start = step_addr(step), .first = step});
        precip_vec_last(&body->blocks)->count++;
    }
}

struct block *body_block_at(const struct body *body, uint64_t addr)
{
    size_t after = precip_upper_bound(body->blocks.items, body->code_blocks, start, addr);
    struct block *block = after ? &body->blocks.items[after - 1] : NULL;
    return block && addr < step_end(&block->first[block->count - 1]) ? block : NULL;
}

static void connect_blocks(struct body *body, struct block *from, struct block *to)
{
    if (!from || !to)
        return;
    precip_vec_push(&from->successors, to - body->blocks.items);
    to->predecessor_count++;
}

static void connect_directly(struct body *body, struct block *block)
{
    struct step *last = &block->first[block->count - 1];
    if (step_after(last) && goes_on(body, last))
        connect_blocks(body, block, block + 1);
    if ((last->flow == FLOW_BRANCH || last->flow == FLOW_JUMP) && !last->indirect)
        connect_blocks(body, block, body_block_at(body, step_target(last)));
}

static uint32_t add_hub(struct body *body)
{
    precip_vec_extend(&body->blocks, 1);
    return body->blocks.len - 1;
}

/* Jumps with the same set of targets share a hub. The set is known by the sum of its members' hashes. */
static void connect_tables(struct body *body)
{
    precip_automap(struct {
        const struct step *key;
        uint64_t targets;
        uint32_t hub;
        bool is_first;
    }) jumps = {0};
    precip_automap(struct {
        uint64_t key;
        uint32_t hub;
    }) hubs = {0};
    for (size_t i = 0; i < body->code_blocks; i++)
        step_each_inbound (from, body->blocks.items[i].first)
            if (from->indirect)
                precip_map_put(&jumps, from, NULL)->targets += precip_hash_mix(0, i);
    precip_vec_each (jump, &jumps) {
        __auto_type hub = precip_map_put(&hubs, jump->targets, &jump->is_first);
        jump->hub = hub->hub = jump->is_first ? add_hub(body) : hub->hub;
        connect_blocks(body, body_block_at(body, step_addr(jump->key)), &body->blocks.items[jump->hub]);
    }
    for (size_t i = 0; i < body->code_blocks; i++) {
        step_each_inbound (from, body->blocks.items[i].first) {
            __auto_type jump = from->indirect ? precip_map_find(&jumps, from) : NULL;
            if (jump && jump->is_first)
                connect_blocks(body, &body->blocks.items[jump->hub], &body->blocks.items[i]);
        }
    }
}

/* A jump whose table was not found may lead to any code that nothing else reaches. */
static void connect_strays(struct body *body)
{
    uint32_t id = add_hub(body);
    struct block *hub = &body->blocks.items[id], *end = body->blocks.items + body->code_blocks;
    for (struct block *block = body->blocks.items; block < end; block++) {
        const struct step *last = &block->first[block->count - 1];
        if (last->flow == FLOW_JUMP && last->indirect && !last->has_table)
            connect_blocks(body, block, hub);
    }
    for (struct block *block = body->blocks.items; block < end && hub->predecessor_count; block++)
        if (!block->predecessor_count && block->start != body->entry && !block->first[block->count - 1].padding)
            connect_blocks(body, hub, block);
}

static void hand_out_bindings(struct body *body)
{
    precip_vec_each (binding, &body->bindings) {
        size_t i = precip_upper_bound(body->blocks.items, body->code_blocks, start, binding->start);
        for (i -= i > 0; i < body->code_blocks && body->blocks.items[i].start < binding->end; i++)
            precip_vec_push(&body->blocks.items[i].bindings, binding);
    }
}

static void find_blocks(struct body *body, const routine_list *parts)
{
    precip_scoped(precip_map_fini) address_set entries = {0};
    precip_vec_each (part, parts)
        for (size_t i = 0; parts->len > 1 && i < (*part)->exits.len; i++)
            precip_map_put(&entries, step_target((*part)->exits.items[i]), NULL);
    precip_vec_each (part, parts)
        if (part == parts->items || *part != part[-1])
            split(body, *part, &entries);
    body->code_blocks = body->blocks.len;
    precip_vec_each (block, &body->blocks)
        connect_directly(body, block);
    connect_tables(body);
    connect_strays(body);
}

struct body *body_new(struct program *program, Dwarf_Die *function)
{
    precip_scoped(precip_vec_fini) routine_list parts = {0};
    struct body body = {.program = program};
    find_parts(&body, function, &parts);
    if (!parts.len)
        return NULL;
    body_read_variables(&body, function);
    find_blocks(&body, &parts);
    hand_out_bindings(&body);
    return memcpy(precip_new(struct body), &body, sizeof(body));
}

void body_free(struct body *body)
{
    if (!body)
        return;
    precip_vec_each (block, &body->blocks) {
        precip_vec_fini(&block->successors);
        precip_vec_fini(&block->bindings);
        state_free(block->state);
    }
    precip_vec_fini(&body->blocks);
    precip_vec_fini(&body->bindings);
    precip_vec_fini(&body->casts);
    precip_map_fini(&body->callees);
    free(body);
}
