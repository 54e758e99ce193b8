#include "skid/weights.h"

#include "skid/arrival.h"
#include "skid/observe.h"

/** Of the sites from `first` on, so that each stage finds neighbours in the cache. */
static void sort_by_district(struct skid *skid, size_t first)
{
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

/** False if nothing that is sorted waits. */
static bool examine_next(struct skid *skid)
{
    if (skid->sites_done == skid->sites_sorted)
        return observe_next_chained(skid);
    arrival_examine(skid, site_in_turn(skid, &skid->sites.items[skid->sites_done++]));
    return true;
}

/* There is time to spare only while few sites are new. */
void skid_work_ahead(struct skid *skid)
{
    enum { SPARE_SITES = 144, WORTH_SORTING = 512 };
    size_t work = skid->sites.len - skid->sites_seen;
    skid->sites_seen = skid->sites.len;
    while (work < SPARE_SITES && examine_next(skid))
        work++;
    if (work < SPARE_SITES && skid->sites.len - skid->sites_sorted >= WORTH_SORTING)
        sort_new_sites(skid);
}

static void examine_all(struct skid *skid)
{
    sort_new_sites(skid);
    arrival_read_sampled_code(skid, skid->sites_done);
    while (examine_next(skid))
        continue;
}

/** Leaves the weight of each site's usual samples in the site, and that of the others in their observations. */
static void pass_weights_on(struct skid *skid)
{
    precip_vec_each (observed, &skid->observed) {
        struct skid_site *site = observed->site;
        observation_id id = observed - skid->observed.items;
        /* A site's usual id is the first of those that count. */
        if (id == site->usual)
            site->weight = 0;
        if (observed->observation)
            observed->observation->weight += observed->weight;
        else if (id != site->unmoved && site->step)
            site->weight += observed->weight;
        observed->weight = 0;
    }
}

/** The weight of all the junction's arrivals. */
static float enter_junction(struct skid *skid, struct junction *junction, float usual_weight)
{
    float total = 0;
    junction->foreseen = junction->main_weight = 0;
    junction->inflows = NULL;
    junction->main_from = NULL;
    junction->usual.weight = usual_weight;
    for (struct arrival *arrival = &junction->arrival; arrival; arrival = arrival->next_of_site) {
        arrival->weight = 0;
        for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
            arrival->weight += seen->weight;
            seen->how = HOW_RAW;
            seen->prev = NULL;
            seen->shares.count = 0;
        }
        total += arrival->weight;
        precip_vec_push(&skid->arrivals, arrival);
    }
    return total;
}

struct junction *weights_junction(struct skid *skid, struct skid_site *site)
{
    if (!site->junction)
        enter_junction(skid, arrival_junction(skid, site), site->weight);
    return site->junction;
}

void weights_total(struct skid *skid)
{
    skid->weight = 0;
    skid->arrivals.len = 0;
    examine_all(skid);
    pass_weights_on(skid);
    sort_by_district(skid, 0);
    precip_vec_each (listed, &skid->sites) {
        struct skid_site *site = site_in_turn(skid, listed);
        if (site->junction)
            site->weight = enter_junction(skid, site->junction, site->weight);
        skid->weight += site->weight;
    }
    precip_vec_each (flow, &skid->flows)
        if (*flow)
            (*flow)->first_stamp += skid->recording->events.len;
}
