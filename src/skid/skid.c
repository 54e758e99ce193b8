/* Runs a solve, and turns its blame into lots. */
#include "skid/arrival.h"
#include "skid/blame.h"
#include "skid/edges.h"
#include "skid/paths.h"

/** A pattern in the samples is never proof. */
static const float PATTERN_CONFIDENCE = 0.8F;

struct skid *skid_new(const struct recording *recording)
{
    struct skid *skid = precip_new(struct skid);
    skid->recording = recording;
    return skid;
}

void skid_free(struct skid *skid)
{
    if (!skid)
        return;
    precip_vec_each (flow, &skid->flows)
        flow_free(*flow);
    precip_vec_fini(&skid->flows);
    precip_map_fini(&skid->events);
    precip_vec_fini(&skid->arrivals);
    precip_map_fini(&skid->keyed_arrivals);
    precip_map_fini(&skid->late_observations);
    precip_vec_fini(&skid->candidates);
    precip_vec_fini(&skid->observations);
    precip_vec_fini(&skid->edges);
    precip_vec_fini(&skid->odds);
    precip_vec_fini(&skid->shares);
    precip_arena_fini(&skid->arena);
    free(skid);
}

void skid_add_weight(struct skid *skid, observation_id observation, uint64_t samples)
{
    skid->observations.items[observation]->weight += (float)samples;
}

/** So that each stage finds neighbours in the cache. A site's own arrival stays before its others. */
static void sort_by_district(struct skid *skid)
{
    precip_autofree uint32_t *starts = precip_alloc(DISTRICTS + 1, sizeof(*starts));
    precip_autovec(struct listed_arrival) unsorted = {0};
    precip_vec_append(&unsorted, skid->arrivals.items, skid->arrivals.len);
    precip_vec_each (listed, &unsorted)
        starts[listed->district + 1]++;
    for (size_t i = 1; i < DISTRICTS; i++)
        starts[i] += starts[i - 1];
    precip_vec_each (listed, &unsorted)
        skid->arrivals.items[starts[listed->district]++] = *listed;
}

static void total_weights(struct skid *skid)
{
    precip_vec_each (listed, &skid->arrivals) {
        struct arrival *arrival = arrival_in_turn(skid, listed);
        struct skid_site *site = arrival->key.site;
        if (!site->examined)
            arrival_examine(skid, site);
        if (arrival == &site->arrival) {
            site->weight = site->foreseen = site->main_weight = 0;
            site->has_frequency = false;
            site->inflows = NULL;
            site->main_from = NULL;
        }
        arrival->weight = 0;
        for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
            arrival->weight += seen->weight;
            seen->how = HOW_RAW;
            seen->prev = NULL;
            seen->shares.count = 0;
        }
        site->weight += arrival->weight;
        skid->weight += arrival->weight;
    }
}

static void add_share(struct skid *skid, size_t first, struct share share, float odds)
{
    share.part *= odds;
    for (struct share *kept = skid->shares.items + first; kept < skid->shares.items + skid->shares.len; kept++) {
        if (kept->blamed == share.blamed && kept->dropped_call == share.dropped_call &&
            kept->gained_call == share.gained_call) {
            kept->by_pattern = share.part > kept->part ? share.by_pattern : kept->by_pattern;
            kept->part += share.part;
            return;
        }
    }
    precip_vec_push(&skid->shares, share);
}

/** Each lot goes to the share that is furthest below its part. Shares that get none are dropped. */
static size_t deal_lots(struct share *shares, size_t count)
{
    if (count == 1) {
        shares->lots = SKID_LOTS;
        return 1;
    }
    for (int lot = 0; lot < SKID_LOTS; lot++) {
        struct share *neediest = shares;
        for (struct share *share = shares; share < shares + count; share++)
            if (share->part * SKID_LOTS - (float)share->lots > neediest->part * SKID_LOTS - (float)neediest->lots)
                neediest = share;
        neediest->lots++;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (shares[i].lots)
            shares[kept++] = shares[i];
    return kept;
}

typedef PRECIP_VEC(struct blame) blame_list;

static void blame_observation(struct skid *skid, struct observation *seen, blame_list *blames)
{
    const float negligible = 0.004F;
    const struct arrival *arrival = seen->key.arrival;
    size_t first = skid->shares.len;
    precip_vec_reserve(&skid->shares, 1);
    for (size_t i = 0; i < seen->odds.count; i++) {
        float odds = skid->odds.items[seen->odds.first + i];
        struct blame *blame = &blames->items[i];
        if (odds < negligible && arrival->edges.count > 1 &&
            skid->edges.items[arrival->edges.first + i].from != seen->prev)
            continue;
        if (!blame->count)
            blame_edge(skid, arrival, &skid->edges.items[arrival->edges.first + i], blame);
        for (size_t k = 0; k < blame->count; k++)
            add_share(skid, first, blame->shares[k], odds);
    }
    seen->shares = (struct span){first, deal_lots(skid->shares.items + first, skid->shares.len - first)};
    skid->shares.len = first + seen->shares.count;
}

static void blame_arrival(struct skid *skid, const struct arrival *arrival, blame_list *blames)
{
    precip_vec_reserve(blames, arrival->edges.count);
    for (size_t i = 0; i < arrival->edges.count; i++)
        blames->items[i].count = 0;
    bool interrupted = arrival->key.site->treatment == TREAT_INTERRUPT;
    /* An instruction that faulted and is being restarted has caused the wait itself. */
    for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
        if (seen->how != HOW_RAW && !(seen->key.restarted && interrupted))
            blame_observation(skid, seen, blames);
        seen->weight = 0;
    }
}

void skid_solve(struct skid *skid)
{
    skid->processor = processor_of(skid->recording);
    skid->odds.len = skid->shares.len = 0;
    skid->weight = 0;
    precip_vec_reserve(&skid->shares, 2 * skid->observations.len);
    sort_by_district(skid);
    total_weights(skid);
    edges_list(skid);
    precip_vec_each (listed, &skid->arrivals) {
        struct arrival *arrival = arrival_in_turn(skid, listed);
        paths_weigh(skid, arrival);
        blame_note_stall(skid, arrival->key.site);
    }
    precip_scoped(precip_vec_fini) blame_list blames = {0};
    precip_vec_each (listed, &skid->arrivals)
        blame_arrival(skid, arrival_in_turn(skid, listed), &blames);
}

static struct code return_address(const struct step *call)
{
    return call ? (struct code){step_routine(call)->flow->binary, step_end(call)} : (struct code){0};
}

/** Verdicts are mostly asked for in the order of their ids, and would each wait for three cache misses in a row. */
static void prefetch_verdicts(const struct skid *skid, observation_id observation)
{
    enum { NEAR = 4, FAR = 8 };
    if (observation + FAR >= skid->observations.len)
        return;
    const struct observation *near = skid->observations.items[observation + NEAR],
                             *far = skid->observations.items[observation + FAR];
    __builtin_prefetch(&far->site);
    __builtin_prefetch(&far->shares);
    __builtin_prefetch(&near->site->raw);
    __builtin_prefetch(near->prev);
    __builtin_prefetch(skid->shares.items + near->shares.first);
}

struct skid_verdict skid_verdict(const struct skid *skid, observation_id observation, unsigned lot)
{
    prefetch_verdicts(skid, observation);
    const struct observation *seen = skid->observations.items[observation];
    struct skid_verdict verdict = {seen->site->raw, step_code(seen->prev), seen->how,
                                   .confidence = seen->how != HOW_RAW, .next_lot = SKID_LOTS};
    if (!seen->shares.count)
        return verdict;
    const struct share *share = skid->shares.items + seen->shares.first;
    for (verdict.next_lot = share->lots; verdict.next_lot <= lot % SKID_LOTS;)
        verdict.next_lot += (++share)->lots;
    verdict.blamed = step_code(share->blamed);
    verdict.confidence = MIN(share->part, share->by_pattern ? PATTERN_CONFIDENCE : 1);
    verdict.dropped_caller = return_address(share->dropped_call);
    verdict.gained_caller = return_address(share->gained_call);
    return verdict;
}
