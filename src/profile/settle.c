/* Turns tallies into hits, once correction has seen them all. */
#include "profile/source.h"

/* The part of a hit before its weight. */
static const size_t HIT_IDENTITY = offsetof(struct hit, confidence) + sizeof(float);

struct settling {
    struct profile *profile;
    struct precip_index index;
};

static void add_hit(struct settling *settling, const struct hit *hit, bool exact)
{
    struct profile *profile = settling->profile;
    uint32_t hash = precip_hash(hit, HIT_IDENTITY);
    profile->events.items[hit->event].exact_samples += exact ? hit->samples : 0;
    precip_index_each (id, &settling->index, hash) {
        struct hit *same = &profile->hits.items[id];
        if (!memcmp(same, hit, HIT_IDENTITY)) {
            same->samples += hit->samples;
            same->period += hit->period;
            return;
        }
    }
    precip_index_add(&settling->index, hash, profile->hits.len);
    precip_vec_push(&profile->hits, *hit);
}

static void add_tally(struct settling *settling, struct profile_source *source, const struct tally *tally)
{
    struct skid_verdict verdict;
    struct hit hit = {0};
    for (unsigned lot = 0; lot < SKID_LOTS; lot++) {
        struct weight weight = tally_weight_of_lot(tally, lot);
        if (!weight.samples)
            continue;
        if (hit.samples && lot >= verdict.next_lot) {
            add_hit(settling, &hit, tally->key.exact);
            hit.samples = 0;
        }
        if (!hit.samples)
            hit = source_correct(source, &(struct portion_key){tally->key, STACK_EMPTY, -1, lot}, &verdict);
        hit.samples += weight.samples;
        hit.period += weight.period;
    }
    if (hit.samples)
        add_hit(settling, &hit, tally->key.exact);
}

static void add_portion(struct settling *settling, struct profile_source *source, const struct portion *portion)
{
    struct skid_verdict verdict;
    struct hit hit = source_correct(source, &portion->key, &verdict);
    hit.samples = portion->weight.samples;
    hit.period = portion->weight.period;
    add_hit(settling, &hit, portion->key.tally.exact);
}

/* Recorders restate the rings' losses as a final count for each event, which is better where it is complete. */
static void add_losses(const struct profile_source *source)
{
    uint64_t from_rings = 0, by_count = 0;
    precip_vec_each (event, &source->events) {
        from_rings += event->lost_from_ring;
        by_count += event->lost_by_count;
    }
    precip_vec_each (event, &source->events)
        source->profile->events.items[event->merged].lost +=
            by_count >= from_rings ? event->lost_by_count : event->lost_from_ring;
}

static void settle_source(struct settling *settling, struct profile_source *source)
{
    precip_vec_each (tally, &source->tallies.map)
        if (tally->samples && tally->key.observation != UNOBSERVED)
            skid_add_weight(source->skid, tally->key.observation, tally->samples);
    skid_solve(source->skid);
    add_losses(source);

    precip_vec_each (portion, &source->tallies.portions)
        if (portion->weight.samples)
            add_portion(settling, source, portion);
    for (size_t i = 0; !source->in_portions && i < source->tallies.map.len; i++)
        add_tally(settling, source, &source->tallies.map.items[i]);
    if (source->reader)
        precip_map_fini(&source->tallies.portions);
}

static void add_up_events(struct profile *profile)
{
    precip_autofree uint8_t *ends = precip_alloc(names_stack_count(profile->names), sizeof(*ends));
    for (stack_id stack = STACK_EMPTY + 1; stack < names_stack_count(profile->names); stack++) {
        struct stack_node node = names_stack(profile->names, stack);
        ends[stack] = node.caller == STACK_EMPTY ? names_cut_reason(profile->names, node.place) : ends[node.caller];
    }
    precip_vec_each (hit, &profile->hits) {
        struct profile_event *event = &profile->events.items[hit->event];
        event->samples += hit->samples;
        event->period += hit->period;
        event->samples_by_how[hit->how] += hit->samples;
        event->samples_by_stack_end[ends[hit->callers]] += hit->samples;
    }
}

void profile_settle(struct profile *profile)
{
    struct settling settling = {.profile = profile};
    profile->hits.len = 0;
    precip_vec_each (event, &profile->events) {
        event->samples = event->period = event->exact_samples = event->lost = 0;
        memset(event->samples_by_how, 0, sizeof(event->samples_by_how));
        memset(event->samples_by_stack_end, 0, sizeof(event->samples_by_stack_end));
    }
    precip_vec_each (source, &profile->sources)
        settle_source(&settling, *source);
    precip_index_fini(&settling.index);
    add_up_events(profile);
}
