/* Turns tallies into hits, once correction has seen them all. */
#include "profile/source.h"

/* The part of a hit before its weight. */
static const size_t HIT_IDENTITY = offsetof(struct hit, confidence) + sizeof(float);

static void add_hit(struct profile *profile, struct precip_index *index, const struct hit *hit)
{
    uint32_t hash = precip_hash(hit, HIT_IDENTITY);
    precip_index_each (id, index, hash) {
        struct hit *same = &profile->hits.items[id];
        if (!memcmp(same, hit, HIT_IDENTITY)) {
            same->samples += hit->samples;
            same->period += hit->period;
            return;
        }
    }
    precip_index_add(index, hash, profile->hits.len);
    precip_vec_push(&profile->hits, *hit);
}

static void settle_source(struct profile_source *source, struct precip_index *index)
{
    struct profile *profile = source->profile;
    for (observation_id id = 0; id < source->observed.len; id++)
        if (source->observed.items[id])
            skid_add_weight(source->skid, id, source->observed.items[id]);
    skid_solve(source->skid);

    precip_vec_each (tally, &source->tallies) {
        struct skid_verdict verdict;
        struct hit hit = source_correct(source, &tally->key, &verdict);
        hit.samples = tally->samples;
        hit.period = tally->period;
        add_hit(profile, index, &hit);
        profile->events.items[hit.event].exact_samples += tally->key.exact ? hit.samples : 0;
    }
    /* Recorders restate the ring's losses in a final count, so the two overlap. */
    precip_vec_each (event, &source->events)
        profile->events.items[event->merged].lost += MAX(event->lost_from_ring, event->lost_by_count);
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
    precip_scoped(precip_index_fini) struct precip_index index = {0};
    profile->hits.len = 0;
    precip_vec_each (event, &profile->events) {
        event->samples = event->period = event->exact_samples = event->lost = 0;
        memset(event->samples_by_how, 0, sizeof(event->samples_by_how));
        memset(event->samples_by_stack_end, 0, sizeof(event->samples_by_stack_end));
    }
    precip_vec_each (source, &profile->sources)
        settle_source(*source, &index);
    add_up_events(profile);
}
