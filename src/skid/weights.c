#include "skid/weights.h"

#include "skid/arrival.h"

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

/* There is time to spare only while few sites are new. */
void skid_work_ahead(struct skid *skid)
{
    enum { SPARE_SITES = 144, WORTH_SORTING = 512 };
    size_t arrived = skid->sites.len - skid->sites_seen;
    skid->sites_seen = skid->sites.len;
    for (size_t work = arrived; work < SPARE_SITES; work++) {
        if (skid->sites_done == skid->sites_sorted) {
            if (skid->sites.len - skid->sites_sorted < WORTH_SORTING)
                return;
            sort_by_district(skid, skid->sites_sorted);
            skid->sites_sorted = skid->sites.len;
        }
        struct skid_site *site = site_in_turn(skid, &skid->sites.items[skid->sites_done++]);
        if (!site->examined)
            arrival_examine(skid, site);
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
    sort_by_district(skid, 0);
    skid->sites_done = skid->sites_sorted = skid->sites.len;
    arrival_read_sampled_code(skid);
    precip_vec_each (listed, &skid->sites) {
        struct skid_site *site = site_in_turn(skid, listed);
        if (!site->examined)
            arrival_examine(skid, site);
        site->weight = !site->step      ? 0
                       : site->junction ? enter_junction(skid, site->junction, site->usual_weight)
                                        : site->usual_weight;
        site->usual_weight = 0;
        skid->weight += site->weight;
    }
    precip_vec_each (flow, &skid->flows)
        if (*flow)
            (*flow)->first_stamp += skid->recording->events.len;
}
