/* The state of a correction, and the verdicts that its last solve left there. */
#include "skid/model.h"

/** A pattern in the samples is never proof. */
static const float PATTERN_CONFIDENCE = 0.8F;

struct skid *skid_new(const struct recording *recording, struct precip_team *team)
{
    struct skid *skid = precip_new(struct skid);
    skid->recording = recording;
    skid->team = team;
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
    precip_map_fini(&skid->keyed_arrivals);
    precip_map_fini(&skid->late_observations);
    precip_vec_fini(&skid->candidates);
    precip_vec_fini(&skid->observed);
    precip_map_fini(&skid->chained);
    precip_map_fini(&skid->questions);
    precip_arena_fini(&skid->arena);
    for (struct worker *worker = skid->workers; worker < skid->workers + PRECIP_MAX_WORKERS; worker++) {
        sweeper_fini(&worker->sweeper);
        precip_arena_fini(&worker->sieves);
        precip_arena_fini(&worker->results);
    }
    free(skid);
}

void skid_add_weight(struct skid *skid, observation_id observation, uint64_t samples)
{
    skid->observed.items[observation].weight += (float)samples;
}

static struct code return_address(const struct step *call)
{
    return call ? (struct code){step_routine(call)->flow->binary, step_end(call)} : (struct code){0};
}

/** Where there are shares, the one that holds the lot has the blame. */
static void pick_share(const struct share *share, unsigned lot, struct skid_verdict *verdict)
{
    if (!share)
        return;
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
        pick_share(seen->shares, lot, &verdict);
    } else if (site->back) {
        verdict.prev = (struct code){site->raw.binary, site->raw.addr - site->back};
        verdict.blamed = site->stays ? site->raw : verdict.prev;
        verdict.how = HOW_TRACED;
        pick_share(site->shares, lot, &verdict);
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
