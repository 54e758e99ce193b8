/* Runs a solve, and turns its blame into lots. */
#include "skid/blame.h"
#include "skid/census.h"
#include "skid/edge_flows.h"
#include "skid/edges.h"
#include "skid/examine.h"
#include "skid/paths.h"

/** The solve of one event. */
struct solve {
    struct skid *skid;
    const struct survey *survey;
    const struct census *census;
    enum skid_detail detail;
};

typedef PRECIP_VEC(struct share) share_list;

/** What a thread needs to blame sites. */
struct dealer {
    const struct census *census;
    enum skid_detail detail;
    struct precip_arena *results;
    PRECIP_VEC(struct blame) blames; /* of the arrival's edges; empty until needed */
    share_list shares;               /* of one observation */
};

static void add_share(share_list *shares, struct share share, float odds)
{
    share.part *= odds;
    precip_vec_each (kept, shares) {
        if (kept->blamed == share.blamed && kept->dropped_call == share.dropped_call &&
            kept->gained_call == share.gained_call) {
            kept->by_pattern = share.part > kept->part ? share.by_pattern : kept->by_pattern;
            kept->part += share.part;
            return;
        }
    }
    precip_vec_push(shares, share);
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

/** Deals the lots among the shares that have been added, and starts a new list. */
static const struct share *deal(struct dealer *dealer)
{
    if (!dealer->shares.len)
        return NULL;
    size_t kept = deal_lots(dealer->shares.items, dealer->shares.len);
    dealer->shares.len = 0;
    return precip_arena_copy(dealer->results, dealer->shares.items, kept * sizeof(struct share));
}

static bool counts(const struct observation *seen, const struct edge *edges, size_t i)
{
    const float negligible = 0.004F;
    return seen->odds[i] >= negligible || edges[i].from == seen->prev;
}

static bool may_leave_function(const struct census *census, const struct observation *seen)
{
    const struct arrival *arrival = seen->key.arrival;
    const struct edge *edges = census->edges.items + arrival->edges.first;
    for (size_t i = 0; i < arrival->edges.count; i++)
        if (counts(seen, edges, i) && blame_may_leave_function(census, arrival, &edges[i]))
            return true;
    return false;
}

static void blame_observation(struct dealer *dealer, struct observation *seen)
{
    const struct arrival *arrival = seen->key.arrival;
    const struct edge *edges = dealer->census->edges.items + arrival->edges.first;
    for (size_t i = 0; i < arrival->edges.count; i++) {
        struct blame *blame = &dealer->blames.items[i];
        if (!counts(seen, edges, i))
            continue;
        if (!blame->count)
            blame_edge(dealer->census, arrival, &edges[i], blame);
        for (size_t k = 0; k < blame->count; k++)
            add_share(&dealer->shares, blame->shares[k], seen->odds[i]);
    }
    seen->shares = deal(dealer);
}

static void blame_arrival(struct dealer *dealer, const struct arrival *arrival)
{
    precip_vec_reserve(&dealer->blames, arrival->edges.count);
    for (size_t i = 0; i < arrival->edges.count; i++)
        dealer->blames.items[i].count = 0;
    bool interrupted = arrival->key.site->treatment == TREAT_INTERRUPT;
    /* An instruction that faulted and is being restarted has caused the wait itself. */
    for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
        if (seen->how != HOW_RAW && !(seen->key.restarted && interrupted) &&
            (dealer->detail == SKID_INSTRUCTIONS || may_leave_function(dealer->census, seen)))
            blame_observation(dealer, seen);
        seen->weight = 0;
    }
}

static void blame_site(struct dealer *dealer, struct skid_site *site)
{
    struct blame blame;
    site->back = site->step[-1].length;
    site->shares = NULL;
    site->stays = !blame_straight(dealer->census, site, dealer->detail, &blame);
    if (site->stays || blame.count == 1)
        return;
    for (size_t i = 0; i < blame.count; i++)
        add_share(&dealer->shares, blame.shares[i], 1);
    site->shares = deal(dealer);
}

/** The items are the sites with a junction, and then the others. */
static void blame_sites(void *context, size_t worker, size_t first, size_t end)
{
    const struct solve *solve = context;
    const struct census *census = solve->census;
    struct skid_site *const *joined = census->joined.items, *const *straight = census->straight.items;
    struct dealer dealer = {census, solve->detail, .results = &solve->skid->workers[worker].results};
    for (; first < MIN(end, census->joined.len); first++)
        for (const struct arrival *arrival =
                 &site_in_turn(joined + first, joined + census->joined.len)->junction->arrival;
             arrival; arrival = arrival->next_of_site)
            blame_arrival(&dealer, arrival);
    for (; first < end; first++) {
        struct skid_site *site =
            site_in_turn(straight + first - census->joined.len, straight + end - census->joined.len);
        if (!site->junction)
            blame_site(&dealer, site);
    }
    precip_vec_fini(&dealer.blames);
    precip_vec_fini(&dealer.shares);
}

static void weigh_junctions(void *context, size_t worker, size_t first, size_t end)
{
    const struct solve *solve = context;
    struct skid_site *const *joined = solve->census->joined.items;
    for (size_t i = first; i < end; i++) {
        struct junction *junction = site_in_turn(joined + i, joined + end)->junction;
        for (struct arrival *arrival = &junction->arrival; arrival; arrival = arrival->next_of_site) {
            if (arrival->edges.count > 1)
                edge_flows_estimate(solve->survey, arrival);
            paths_weigh(solve->census, arrival, &solve->skid->workers[worker].results);
        }
    }
}

static void note_stalls(const struct census *census)
{
    precip_vec_each (site, &census->straight)
        blame_note_stall(census, site_in_turn(site, census->straight.items + census->straight.len));
    precip_vec_each (site, &census->joined)
        blame_note_stall(census, site_in_turn(site, census->joined.items + census->joined.len));
}

static void solve_event(struct skid *skid, uint32_t event, enum skid_detail detail)
{
    enum { JUNCTION_GRAIN = 64, SITE_GRAIN = 256 };
    precip_scoped(census_fini) struct census census = census_take(skid, event);
    precip_scoped(survey_fini) struct survey survey = survey_take(skid, &census);
    struct solve solve = {skid, &survey, &census, detail};
    edges_list(&survey);
    precip_team_run(skid->team, (struct precip_job){weigh_junctions, &solve, census.joined.len, JUNCTION_GRAIN});
    note_stalls(&census);
    precip_team_run(skid->team,
                    (struct precip_job){blame_sites, &solve, census.joined.len + census.straight.len, SITE_GRAIN});
}

void skid_solve(struct skid *skid, enum skid_detail detail)
{
    for (size_t i = 0; i < PRECIP_MAX_WORKERS; i++)
        precip_arena_fini(&skid->workers[i].results);
    examine_all(skid);
    precip_vec_each (event, &skid->events)
        solve_event(skid, event->key, detail);
}
