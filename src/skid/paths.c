#include "skid/paths.h"

#include "skid/frequency.h"
#include "skid/stall.h"

enum { FITTING_ROUNDS = 8 };

/** How many times its frequency a site can get with no stall, because instructions retire in groups. */
static const float GROUPING = 4;
static const float TINY = 1e-4F;

/** How well an instruction explains a peak after it. */
static float stall_odds(const struct census *census, const struct skid_site *site, struct step *from)
{
    static const float by_stall[] = {[STALL_NONE] = 1, [STALL_SHORT] = 4, [STALL_MEMORY] = 50, [STALL_LONG] = 200};
    const float plain_jump = 0.1F;
    if (!from)
        return 1;
    if (site->treatment == TREAT_ONE_BACK)
        return step_reads_memory(from) || step_writes_memory(from) ? by_stall[STALL_MEMORY] : 1;
    if (from->flow == FLOW_BRANCH && census->processor->retires_fused && step_continues_block(from) &&
        step_is_fusible(from - 1))
        return by_stall[step_stall(from - 1)];
    if ((from->flow == FLOW_BRANCH || from->flow == FLOW_JUMP) && !from->indirect)
        return plain_jump;
    return by_stall[step_stall(from)];
}

/** Beside a long stall, code runs without getting samples. */
static float runs_at_most(const struct edge *edge, const struct census *census)
{
    if (!edge->from)
        return edge->flow;
    if (edge->hunch)
        return edge->hunch;
    return edge->flow + frequency_at_most(edge->from, census) - frequency_of(edge->from, census);
}

/** A block of one or two instructions can run often without getting a sample. */
static float claim_to_block(const struct census *census, const struct arrival *arrival, const struct edge *edge)
{
    bool is_short = edge->from && !edge->soft && edge->from - frequency_block_start(edge->from) < 2;
    return is_short ? runs_at_most(edge, census) * MIN(1, stall_odds(census, arrival->key.site, edge->from))
                    : edge->flow;
}

static float claim_to_stall(const struct census *census, const struct arrival *arrival, const struct edge *edge)
{
    return runs_at_most(edge, census) * stall_odds(census, arrival->key.site, edge->from);
}

static void divide(const struct census *census, const struct arrival *arrival, struct edge *edges, float weight,
                   float (*claim_of)(const struct census *, const struct arrival *, const struct edge *))
{
    float sum = 0;
    for (size_t i = 0; weight > 0 && i < arrival->edges.count; i++)
        sum += edges[i].claim = claim_of(census, arrival, &edges[i]);
    for (size_t i = 0; weight > 0 && i < arrival->edges.count; i++)
        edges[i].weight += weight * edges[i].claim / sum;
}

/**
 * Samples that the flows account for follow the flows. More may be due to the block that starts here, which a way in
 * too short to get samples must have led to. The rest are a stall, and go to what can cause one.
 */
static void expect_weights(const struct census *census, const struct arrival *arrival, struct edge *edges)
{
    const struct skid_site *site = arrival->key.site;
    size_t count = arrival->edges.count;
    float flow = 0;
    for (size_t i = 0; i < count; i++) {
        /* Among code that has no samples, the first candidate is the likeliest. */
        edges[i].flow += TINY / (float)(i + 1);
        flow += edges[i].flow;
    }
    struct step *next = step_after(site->step);
    float own = next && step_continues_block(next) ? frequency_of(site->step, census) : 0;
    float accounted = MIN(arrival->weight, GROUPING * flow);
    float usual = MAX(accounted, MIN(1, GROUPING * own / site_weight(site, census)) * arrival->weight);
    for (size_t i = 0; i < count; i++)
        edges[i].weight = accounted * edges[i].flow / flow;
    divide(census, arrival, edges, usual - accounted, claim_to_block);
    divide(census, arrival, edges, arrival->weight - usual, claim_to_stall);
}

static bool fits(const struct edge *edge, const struct observation *seen, bool closed)
{
    const struct step *sampled = seen->key.arrival->key.site->step;
    if (seen->key.restarted && sampled->repeats)
        return edge->from == sampled;
    return edge->trail == ANY_TRAIL ? !closed : seen->key.fits >> edge->trail & 1;
}

/** Marks the edges that fit with odds of 1, and judges how sure that leaves us. */
static void rule_out(struct observation *seen, const struct edge *edges, size_t count, float *odds)
{
    const struct arrival *arrival = seen->key.arrival;
    bool closed = arrival->call_is_proof && seen->key.has_regs && edges[0].trail != CLUELESS &&
                  (seen->key.fits >> edges[0].trail & 1);
    size_t fitting = 0;
    bool named = true;
    for (size_t i = 0; i < count; i++) {
        odds[i] = fits(&edges[i], seen, closed);
        fitting += odds[i] > 0;
        named &= !odds[i] || edges[i].trail != ANY_TRAIL;
    }
    seen->how = fitting == 1 && named && (closed || !arrival->openings) ? HOW_TRACED : HOW_ESTIMATED;
    /* The registers contradict every candidate, so the true one is not known. */
    for (size_t i = 0; !fitting && i < count; i++)
        odds[i] = 1;
}

static void normalise(float *odds, const float *factors, size_t count)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += odds[i] *= factors[i];
    for (size_t i = 0; i < count; i++)
        odds[i] /= sum;
}

/**
 * Proportional fitting: each observation divides its samples among the edges that fit it, and each edge should end up
 * with its expected weight. So an edge whose samples the registers have already identified claims few of the others.
 */
static void fit_odds(const struct arrival *arrival, struct edge *edges, int rounds, struct precip_arena *arena)
{
    const float max_step = 8;
    size_t count = arrival->edges.count;
    float *factors = precip_arena_alloc(arena, 2 * count * sizeof(float)), *given = factors + count;
    for (size_t i = 0; i < count; i++)
        factors[i] = edges[i].weight / arrival->weight + TINY * TINY;
    while (rounds--) {
        memset(given, 0, count * sizeof(*given));
        for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
            normalise(seen->odds, factors, count);
            for (size_t i = 0; i < count; i++)
                given[i] += seen->weight * seen->odds[i];
        }
        for (size_t i = 0; i < count; i++)
            factors[i] = MAX(1 / max_step, MIN(max_step, (edges[i].weight + TINY) / (given[i] + TINY)));
    }
    for (size_t i = 0; i < count; i++)
        edges[i].weight = given[i];
}

static void choose_previous(struct observation *seen, const struct edge *edges, const float *odds, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = odds[i] > odds[best] ? i : best;
    seen->prev = edges[best].from;
    if (!seen->prev)
        seen->how = HOW_RAW;
}

void paths_weigh(const struct census *census, struct arrival *arrival, struct precip_arena *arena)
{
    size_t count = arrival->edges.count, observations = 0;
    if (!count)
        return;
    struct edge *edges = census->edges.items + arrival->edges.first;
    for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
        seen->odds = precip_arena_alloc(arena, count * sizeof(*seen->odds));
        rule_out(seen, edges, count, seen->odds);
        observations += seen->weight > 0;
    }
    edges[0].weight = arrival->weight;
    if (count > 1) {
        expect_weights(census, arrival, edges);
        fit_odds(arrival, edges, observations > 1 ? FITTING_ROUNDS : 1, arena);
    }
    for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival)
        choose_previous(seen, edges, seen->odds, count);
    struct junction *junction = arrival->key.site->junction;
    for (size_t i = 0; i < count; i++) {
        if (edges[i].weight > junction->main_weight) {
            junction->main_weight = edges[i].weight;
            junction->main_from = edges[i].from;
        }
    }
}
