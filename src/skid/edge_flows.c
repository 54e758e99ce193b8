#include "skid/edge_flows.h"

#include "skid/arrival.h"
#include "skid/frequency.h"

/** The weight of what is assumed, beside samples that show the truth. */
static const float PRIOR = 0.25F;
/** The part of its runs that an unrelated jump is assumed to spend on this path. */
static const float UNRELATED = 0.02F;

/** The part of a jump's runs that belongs to the arrival's call. */
static float part_in_context(const struct survey *survey, const struct arrival *arrival, const struct edge *edge)
{
    if (arrival->key.outer_call)
        return step_routine(edge->from) == arrival_calling_routine(arrival) ? 1 : UNRELATED;
    if (!arrival->key.call || edge->from == arrival->key.call)
        return 1;
    float entered = 0, assumed = edge->trail == ANY_TRAIL ? UNRELATED : 1;
    for (const struct callee *callee = survey_callees(survey, arrival->key.call); callee; callee = callee->next)
        entered += callee->routine == step_routine(edge->from) ? callee->weight : 0;
    return (entered + PRIOR * assumed) / (step_weight(step_routine(edge->from)->steps, survey->census) + PRIOR);
}

/** A stub has one destination, which its name may tell. */
static void follow_stub(const struct survey *survey, struct routine *entered, struct edge *edge)
{
    struct namesakes destinations = survey_namesakes(survey, step_routine(edge->from));
    for (size_t i = 0; i < destinations.count; i++)
        edge->soft &= destinations.items[i] != entered;
    if (destinations.count && edge->soft)
        edge->flow *= UNRELATED;
}

static void estimate_flow(const struct survey *survey, const struct arrival *arrival, struct edge *edge)
{
    const struct skid_site *site = arrival->key.site, *source = step_site(edge->from, survey->census);
    struct step *from = edge->from;
    if (from == site->step && from->repeats) {
        edge->soft = true;
        edge->flow = site_weight(site, survey->census);
        return;
    }
    float total = frequency_of(from ? from : site->step - 1, survey->census);
    edge->flow = total;
    if (!from)
        return;
    if (from->flow == FLOW_BRANCH)
        edge->flow = frequency_of_branch(from, site->step, survey->census);
    edge->soft = from->indirect || from->flow == FLOW_RETURN;
    if (site_foreseen(source)) {
        const struct inflow *inflow = site->junction->inflows;
        while (inflow && inflow->from != from)
            inflow = inflow->next;
        float assumed = edge->soft ? UNRELATED * total : edge->flow;
        edge->flow = (total * (inflow ? inflow->weight : 0) + PRIOR * assumed) / (site_foreseen(source) + PRIOR);
        edge->soft = false;
    } else if (edge->soft && step_routine(from)->is_plt) {
        follow_stub(survey, step_routine(site->step), edge);
    }
    edge->flow *= part_in_context(survey, arrival, edge);
}

/** Edges that may also lead elsewhere get what the others leave. */
static void settle_soft_flows(const struct arrival *arrival, struct edge *edges, size_t count)
{
    const float least_part = 0.02F;
    float firm = 0, soft = 0, weight = arrival->weight;
    for (size_t i = 0; i < count; i++)
        *(edges[i].soft ? &soft : &firm) += edges[i].flow;
    float left = MAX(weight - firm, least_part * weight);
    for (size_t i = 0; soft > left && i < count; i++)
        if (edges[i].soft)
            edges[i].flow *= left / soft;
}

void edge_flows_estimate(const struct survey *survey, const struct arrival *arrival)
{
    struct edge *edges = survey->census->edges.items + arrival->edges.first;
    for (size_t i = 0; i < arrival->edges.count; i++)
        estimate_flow(survey, arrival, &edges[i]);
    settle_soft_flows(arrival, edges, arrival->edges.count);
}
