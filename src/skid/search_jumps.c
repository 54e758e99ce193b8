#include "skid/calls.h"
#include "skid/frequency.h"
#include "skid/search.h"
#include "skid/stall.h"

bool search_leaves_frame(struct step *jump)
{
    uint64_t written = 0;
    for (struct step *step = frequency_block_start(jump); step < jump; step++)
        written |= step_insn(step)->regs_written;
    return written & reg_bit(step_arch(jump)->stack_pointer);
}

/** Whether the code before a peak has no samples, and is cheap or else reached by nothing that is known. */
static bool seems_idle(struct step *before, const struct census *census)
{
    struct step *first = frequency_block_start(before);
    for (const struct step *step = first; step <= before; step++)
        if (step_weight(step, census))
            return false;
    bool is_orphan = !step_is_first(first) && !first->is_target && !step_fallen_from(first);
    return is_orphan ? step_stall(before) != STALL_MEMORY : before != first && step_stall(before) == STALL_NONE;
}

/** Whether none of the known ways in can have caused a peak. */
static bool has_only_idle_edges(const struct search *search)
{
    struct step *sampled = search->arrival->key.site->step;
    if (step_continues_block(sampled))
        return seems_idle(sampled - 1, search->census);
    for (size_t i = 0; i < search_count(search); i++) {
        struct step *from = search_edge(search, i)->from;
        if (!from || from->flow == FLOW_RETURN)
            from = sampled - 1;
        if (frequency_of(from, search->census) || (from->flow != FLOW_CALL && step_stall(from) != STALL_NONE))
            return false;
    }
    return true;
}

static void replace_by_stalling_jumps(struct search *search, const struct routine *routine, bool may_leave)
{
    bool found = false;
    for (size_t i = 0; i < routine->indirect_jumps.len; i++) {
        struct step *jump = routine->indirect_jumps.items[i];
        if (jump->has_table || step_stall(jump) != STALL_MEMORY || (!may_leave && search_leaves_frame(jump)))
            continue;
        if (!found)
            search->census->edges.len = search->first_edge;
        found = true;
        search_add(search, jump, false);
    }
}

bool search_may_hide_jump(const struct skid_site *site, float weight)
{
    const struct step *sampled = site->step;
    return weight > STALL_PEAK && step_routine(sampled)->indirect_jumps.len && !step_is_first(sampled);
}

void search_hidden_jumps(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    if (!search_may_hide_jump(arrival->key.site, arrival->weight) || !frequency_shows_stall(search->census, arrival) ||
        !has_only_idle_edges(search))
        return;
    replace_by_stalling_jumps(search, step_routine(arrival->key.site->step), false);
}

/** In the binaries whose code has been read. It takes a look at every name, which only a great stall is worth. */
static struct step *destination_of(const struct search *search, const struct routine *stub)
{
    precip_vec_each (flow, &search->survey->skid->flows) {
        size_t count = 0;
        const struct symbol *symbols = *flow ? binary_symbols((*flow)->binary, &count) : NULL;
        for (size_t i = 0; i < count; i++)
            if (binary_symbol_is_named(&symbols[i]) &&
                stub_is_for(stub, binary_symbol_raw_name((*flow)->binary, &symbols[i])))
                return flow_step_at(*flow, symbols[i].start);
    }
    return NULL;
}

void search_behind_stub(struct search *search)
{
    const struct arrival *arrival = search->arrival;
    const struct step *call = arrival->key.call;
    if (!call || call->indirect || !(arrival->openings & OPEN_TAIL) ||
        !frequency_shows_great_stall(search->census, arrival))
        return;
    const struct step *called = flow_known_target(call);
    if (!called || !step_routine(called)->is_plt || call_leads_to(call, step_routine(arrival->key.site->step)))
        return;
    const struct step *destination = destination_of(search, step_routine(called));
    if (destination)
        replace_by_stalling_jumps(search, step_routine(destination), true);
}
