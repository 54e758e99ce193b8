#include "skid/census.h"

#include "skid/arrival.h"

/** Takes the weight that the site's usual samples have in the census, and puts that of all in its place. */
static void enter_junction(struct census *census, struct skid_site *site)
{
    struct junction *junction = site->junction;
    float total = 0;
    junction->foreseen = junction->main_weight = 0;
    junction->inflows = NULL;
    junction->main_from = NULL;
    junction->usual.weight += site_weight(site, census);
    for (struct arrival *arrival = &junction->arrival; arrival; arrival = arrival->next_of_site) {
        arrival->weight = 0;
        for (struct observation *seen = arrival->observations; seen; seen = seen->next_of_arrival) {
            arrival->weight += seen->weight;
            seen->how = HOW_RAW;
            seen->prev = NULL;
            seen->shares = NULL;
        }
        total += arrival->weight;
    }
    census->weights[site->mark] = total;
    precip_vec_push(&census->joined, site);
}

struct junction *census_junction(struct skid *skid, struct census *census, struct skid_site *site)
{
    if (!site->junction) {
        arrival_junction(skid, site);
        enter_junction(census, site);
    }
    return site->junction;
}

static void take_weights(struct skid *skid, struct census *census)
{
    precip_vec_each (observed, &skid->observed) {
        struct skid_site *site = observed->site;
        if (site->event != census->event || !site->step || (size_t)(observed - skid->observed.items) == site->unmoved)
            continue;
        census->by_mark[site->mark] = site;
        *(observed->observation ? &observed->observation->weight : &census->weights[site->mark]) += observed->weight;
        census->weight += observed->weight;
        observed->weight = 0;
    }
}

struct census census_take(struct skid *skid, uint32_t event)
{
    size_t marks = skid->last_mark + 1;
    struct census census = {
        .processor = processor_of(skid->recording),
        .event = event,
        .weights = precip_alloc(marks, sizeof(float)),
        .frequencies = precip_alloc(marks, sizeof(float)),
        .by_mark = precip_alloc(marks, sizeof(struct skid_site *)),
    };
    take_weights(skid, &census);
    precip_vec_reserve(&census.straight, marks);
    precip_vec_each (listed, &skid->sites) {
        struct skid_site *site = listed->event == event ? listed_in_turn(skid, listed) : NULL;
        if (site && site->junction)
            enter_junction(&census, site);
        else if (site && site->step)
            precip_vec_push(&census.straight, site);
    }
    return census;
}

void census_fini(struct census *census)
{
    free(census->weights);
    free(census->frequencies);
    free(census->by_mark);
    precip_vec_fini(&census->straight);
    precip_vec_fini(&census->joined);
    precip_vec_fini(&census->edges);
}
