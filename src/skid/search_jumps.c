#include "skid/frequency.h"
#include "skid/search.h"
#include "skid/stall.h"

/** Whether the stack pointer changes just before a jump, which makes it a tail call. */
static bool leaves_frame(struct step *jump)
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
    const struct steps jumps = step_routine(arrival->key.site->step)->indirect_jumps;
    bool found = false;
    for (size_t i = 0; i < jumps.len; i++) {
        if (jumps.items[i]->has_table || step_stall(jumps.items[i]) != STALL_MEMORY || leaves_frame(jumps.items[i]))
            continue;
        if (!found)
            search->census->edges.len = search->first_edge;
        found = true;
        search_add(search, jumps.items[i], false);
    }
}
