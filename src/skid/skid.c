/* Runs a solve, and turns its blame into lots. */
#include "skid/blame.h"
#include "skid/edges.h"
#include "skid/paths.h"
#include "skid/weights.h"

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
    precip_vec_fini(&skid->sites);
    precip_vec_fini(&skid->arrivals);
    precip_map_fini(&skid->keyed_arrivals);
    precip_map_fini(&skid->late_observations);
    precip_vec_fini(&skid->candidates);
    precip_vec_fini(&skid->observed);
    precip_map_fini(&skid->chained);
    precip_vec_fini(&skid->edges);
    precip_vec_fini(&skid->odds);
    precip_vec_fini(&skid->shares);
    precip_arena_fini(&skid->arena);
    for (size_t i = 0; i < PRECIP_MAX_WORKERS; i++)
        sweeper_fini(&skid->sweepers[i]);
    free(skid);
}

void skid_add_weight(struct skid *skid, observation_id observation, uint64_t samples)
{
    skid->observed.items[observation].weight += (float)samples;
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

/** Deals the lots among the last shares, from `first` on, and yields how many of them remain. */
static size_t deal_new_shares(struct skid *skid, size_t first)
{
    skid->shares.len = first + deal_lots(skid->shares.items + first, skid->shares.len - first);
    return skid->shares.len - first;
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
    seen->shares = (struct span){first, deal_new_shares(skid, first)};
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

static void blame_site(struct skid *skid, struct skid_site *site, enum skid_detail detail)
{
    site->back = site->step[-1].length;
    site->first_share = skid->shares.len;
    site->share_count = 0;
    struct blame blame;
    site->stays = !blame_straight(skid, site, detail, &blame);
    if (site->stays || blame.count == 1)
        return;
    for (size_t i = 0; i < blame.count; i++)
        add_share(skid, site->first_share, blame.shares[i], 1);
    site->share_count = deal_new_shares(skid, site->first_share);
}

void skid_solve(struct skid *skid, enum skid_detail detail)
{
    skid->processor = processor_of(skid->recording);
    skid->odds.len = skid->shares.len = 0;
    weights_total(skid);
    edges_list(skid);
    precip_vec_each (arrival, &skid->arrivals)
        paths_weigh(skid, *arrival);
    precip_vec_each (listed, &skid->sites)
        blame_note_stall(skid, site_in_turn(skid, listed));
    precip_scoped(precip_vec_fini) blame_list blames = {0};
    precip_vec_each (listed, &skid->sites) {
        struct skid_site *site = site_in_turn(skid, listed);
        if (site->step && !site->junction)
            blame_site(skid, site, detail);
        for (const struct arrival *arrival = site->junction ? &site->junction->arrival : NULL; arrival;
             arrival = arrival->next_of_site)
            blame_arrival(skid, arrival, &blames);
    }
}

static struct code return_address(const struct step *call)
{
    return call ? (struct code){step_routine(call)->flow->binary, step_end(call)} : (struct code){0};
}

/** Where there are shares, the one that holds the lot has the blame. */
static void pick_share(const struct skid *skid, struct span shares, unsigned lot, struct skid_verdict *verdict)
{
    if (!shares.count)
        return;
    const struct share *share = skid->shares.items + shares.first;
    for (verdict->next_lot = share->lots; verdict->next_lot <= lot % SKID_LOTS;)
        verdict->next_lot += (++share)->lots;
    verdict->blamed = step_code(share->blamed);
    verdict->confidence = MIN(share->part, share->by_pattern ? PATTERN_CONFIDENCE : 1);
    verdict->dropped_caller = return_address(share->dropped_call);
    verdict->gained_caller = return_address(share->gained_call);
}

struct skid_verdict skid_verdict(const struct skid *skid, observation_id observation, unsigned lot)
{
    struct observed observed = skid->observed.items[observation];
    const struct skid_site *site = observed.site;
    struct skid_verdict verdict = {site->raw, .how = HOW_EXACT, .confidence = 1, .next_lot = SKID_LOTS};
    if (observation == site->unmoved || site->treatment == TREAT_EXACT)
        return verdict;
    if (site->junction) {
        const struct observation *seen = observed.observation ?: &site->junction->usual;
        verdict.prev = step_code(seen->prev);
        verdict.how = seen->how;
        verdict.confidence = seen->how != HOW_RAW;
        pick_share(skid, seen->shares, lot, &verdict);
    } else if (site->back) {
        verdict.prev = (struct code){site->raw.binary, site->raw.addr - site->back};
        verdict.blamed = site->stays ? site->raw : verdict.prev;
        verdict.how = HOW_TRACED;
        pick_share(skid, (struct span){site->first_share, site->share_count}, lot, &verdict);
    } else {
        verdict.how = HOW_RAW;
        verdict.confidence = 0;
    }
    return verdict;
}

struct code skid_guess_blamed(const struct skid *skid, observation_id observation)
{
    const struct skid_site *site = skid->observed.items[observation].site;
    return (struct code){site->raw.binary, site->raw.addr - (site->stays ? 0 : site->back)};
}
