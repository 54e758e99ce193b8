#include "skid/examine.h"

#include "skid/arrival.h"
#include "skid/observe.h"

bool examine_later(struct skid *skid, struct skid_site *site)
{
    enum { DISTRICT_BYTES = 1024 };
    struct flow *flow = arrival_flow_of(skid, site->raw.binary);
    site->routine = flow ? flow_find_routine(flow, site->raw.addr) : FLOW_NO_ROUTINE;
    if (site->routine == FLOW_NO_ROUTINE)
        return false;
    const struct flow_routine *routine = &flow->routines.items[site->routine];
    site->is_entry = routine->name && routine->key == site->raw.addr;
    uint64_t district = site->raw.addr / DISTRICT_BYTES + precip_hash_mix(0, binary_index(site->raw.binary));
    precip_vec_push(&skid->sites, (struct listed_site){site, district % DISTRICTS, site->event});
    return true;
}

/** Of the sites from `first` on, so that each stage finds neighbours in the cache. */
static void sort_by_district(struct skid *skid, size_t first)
{
    enum { WORTH_SORTING = 256 };
    if (skid->sites.len - first < WORTH_SORTING)
        return;
    precip_autofree uint32_t *starts = precip_alloc(DISTRICTS + 1, sizeof(*starts));
    precip_autovec(struct listed_site) unsorted = {0};
    precip_vec_append(&unsorted, skid->sites.items + first, skid->sites.len - first);
    precip_vec_each (listed, &unsorted)
        starts[listed->district + 1]++;
    for (size_t i = 1; i < DISTRICTS; i++)
        starts[i] += starts[i - 1];
    precip_vec_each (listed, &unsorted)
        skid->sites.items[first + starts[listed->district]++] = *listed;
}

static void sort_new_sites(struct skid *skid)
{
    sort_by_district(skid, skid->sites_sorted);
    skid->sites_sorted = skid->sites.len;
}

struct orders {
    struct skid *skid;
    PRECIP_VEC(struct order {
        struct flow *flow;
        uint32_t routine;
    }) list;
};

static void read_ordered(void *context, size_t worker, size_t first, size_t end)
{
    const struct orders *orders = context;
    for (const struct order *order = orders->list.items + first; order < orders->list.items + end; order++)
        flow_read_routine(order->flow, order->routine, &orders->skid->workers[worker].sweeper);
}

/** What is not in a file is left to the main thread. */
static void order_routine(struct orders *orders, struct flow *flow, uint32_t routine)
{
    struct flow_routine *wanted = &flow->routines.items[routine];
    if (!wanted->is_ordered && !wanted->routine && binary_kind(flow->binary) == BINARY_FILE)
        precip_vec_push(&orders->list, (struct order){flow, routine});
    wanted->is_ordered = true;
}

static void read_together(struct orders *orders)
{
    enum { GRAIN = 2 };
    precip_team_run(orders->skid->team, (struct precip_job){read_ordered, orders, orders->list.len, GRAIN});
}

/** The routines of the sites, and then their cold parts. */
static void read_code(struct skid *skid, size_t end)
{
    struct orders sampled = {.skid = skid}, parts = {.skid = skid};
    for (size_t i = skid->sites_done; i < end; i++) {
        const struct skid_site *site = listed_in_turn(skid, &skid->sites.items[i]);
        order_routine(&sampled, arrival_flow_of(skid, site->raw.binary), site->routine);
    }
    read_together(&sampled);
    precip_vec_each (read, &sampled.list) {
        struct steps exits = read->flow->routines.items[read->routine].routine->exits;
        for (size_t i = 0; i < exits.len; i++) {
            uint32_t part = flow_other_part(exits.items[i]);
            if (part != FLOW_NO_ROUTINE)
                order_routine(&parts, read->flow, part);
        }
    }
    read_together(&parts);
    precip_vec_fini(&sampled.list);
    precip_vec_fini(&parts.list);
}

/** Finds the site's step, but does not touch it. */
static void locate(struct skid *skid, struct skid_site *site)
{
    struct flow *flow = arrival_flow_of(skid, site->raw.binary);
    struct routine *routine = flow_read_routine(flow, site->routine, flow->sweeper);
    site->step = routine_step_around(routine, site->raw.addr);
    __builtin_prefetch(site->step);
    flow_open(routine);
}

static void examine(struct skid *skid, struct skid_site *site, arrival_list *unsifted)
{
    struct step *step = site->step;
    site->examined = true;
    if (!step || step_addr(step) != site->raw.addr || (!step->mark && skid->last_mark + 1 >= 1U << STEP_MARK_BITS)) {
        site->step = NULL;
        site->is_entry = false;
        return;
    }
    site->mark = step->mark = step->mark ?: ++skid->last_mark;
    if (!skid->events.len || precip_vec_last(&skid->events)->key != site->event)
        precip_map_put(&skid->events, site->event, NULL);
    site->is_entry = step_is_entry(step);
    site->is_return = step->flow == FLOW_RETURN;
    site->next_reg = step_target_register(step);
    if (!arrival_is_straight(skid, site))
        arrival_start_junction(skid, site, unsifted);
}

static void examine_up_to(struct skid *skid, size_t end)
{
    enum { AHEAD = 8 };
    precip_scoped(precip_vec_fini) arrival_list unsifted = {0};
    read_code(skid, end);
    for (size_t i = skid->sites_done; i < end + AHEAD; i++) {
        if (i < end)
            locate(skid, listed_in_turn(skid, &skid->sites.items[i]));
        if (i >= skid->sites_done + AHEAD)
            examine(skid, skid->sites.items[i - AHEAD].site, &unsifted);
    }
    skid->sites_done = end;
    arrival_sift(skid, &unsifted);
}

void examine_listed(struct skid *skid)
{
    sort_new_sites(skid);
    examine_up_to(skid, skid->sites.len);
}

void examine_all(struct skid *skid)
{
    examine_listed(skid);
    while (observe_next_chained(skid))
        continue;
    sort_by_district(skid, 0);
}

/* There is time to spare only while few sites are new. */
void skid_work_ahead(struct skid *skid)
{
    enum { SPARE_SITES = 144, BATCH = 512 };
    size_t spare = SPARE_SITES - MIN(SPARE_SITES, skid->sites.len - skid->sites_seen);
    size_t work = MIN(spare, skid->sites_sorted - skid->sites_done);
    skid->sites_seen = skid->sites.len;
    examine_up_to(skid, skid->sites_done + work);
    while (work < spare && observe_next_chained(skid))
        work++;
    if (work < spare && skid->sites.len - skid->sites_sorted >= BATCH)
        sort_new_sites(skid);
}
