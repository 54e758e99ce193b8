/* Turns tallies into hits, once correction has seen them all. */
#include "profile/source.h"

/* The part of a hit before its weight. */
static const size_t HIT_IDENTITY = offsetof(struct hit, confidence) + sizeof(float);

static void count_exact(struct profile *profile, const struct hit *hit, const struct tally_key *key)
{
    profile->events.items[hit->event].exact_samples += key->exact ? hit->samples : 0;
}

static void add_tally(struct profile_source *source, const struct tally *tally)
{
    struct skid_verdict verdict;
    for (unsigned lot = 0; tally->samples && lot < SKID_LOTS; lot = verdict.next_lot) {
        struct hit hit = source_correct(source, &(struct portion_key){tally->key, STACK_EMPTY, -1, lot}, &verdict);
        struct weight weight = tally_weight_of_lots(tally, lot, verdict.next_lot);
        hit.samples = weight.samples;
        hit.period = weight.period;
        count_exact(source->profile, &hit, &tally->key);
        if (hit.samples)
            precip_vec_push(&source->profile->hits, hit);
    }
}

static void add_tallies(struct profile_source *source)
{
    enum { AHEAD = 8 };
    const struct tally *tallies = source->tallies.list.items;
    size_t count = source->tallies.list.len;
    precip_vec_reserve(&source->profile->hits, count + count / 4);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && tallies[i + AHEAD].key.observation != UNOBSERVED)
            names_prefetch_place(source->profile->names,
                                 skid_guess_blamed(source->skid, tallies[i + AHEAD].key.observation));
        add_tally(source, &tallies[i]);
    }
}

/* Most of a stack's lots get the same verdict, and become one hit. */
static void add_portion(struct profile_source *source, const struct portion *portion, struct precip_index *index)
{
    struct profile *profile = source->profile;
    struct skid_verdict verdict;
    struct hit hit = source_correct(source, &portion->key, &verdict);
    hit.samples = portion->weight.samples;
    hit.period = portion->weight.period;
    count_exact(profile, &hit, &portion->key.tally);
    uint32_t hash = precip_hash(&hit, HIT_IDENTITY);
    precip_index_each (id, index, hash) {
        struct hit *same = &profile->hits.items[id];
        if (!memcmp(same, &hit, HIT_IDENTITY)) {
            same->samples += hit.samples;
            same->period += hit.period;
            return;
        }
    }
    precip_index_add(index, hash, profile->hits.len);
    precip_vec_push(&profile->hits, hit);
}

static void add_portions(struct profile_source *source)
{
    precip_scoped(precip_index_fini) struct precip_index index = {0};
    precip_vec_each (portion, &source->tallies.portions)
        if (portion->weight.samples)
            add_portion(source, portion, &index);
    if (source->reader)
        precip_map_fini(&source->tallies.portions);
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

/* Stacks show inlined functions, which differ from instruction to instruction. */
static enum skid_detail detail_wanted(const struct profile *profile)
{
    bool by_function = profile->options.by_function;
    precip_vec_each (event, &profile->events)
        by_function &= !(profile->options.stacks && event->has_stacks);
    return by_function ? SKID_FUNCTIONS : SKID_INSTRUCTIONS;
}

static void settle_source(struct profile_source *source)
{
    precip_vec_each (tally, &source->tallies.list)
        if (tally->samples && tally->key.observation != UNOBSERVED)
            skid_add_weight(source->skid, tally->key.observation, tally->samples);
    skid_solve(source->skid, detail_wanted(source->profile));
    add_losses(source);
    if (source->in_portions)
        add_portions(source);
    else
        add_tallies(source);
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
    profile->hits.len = 0;
    precip_vec_each (event, &profile->events) {
        event->samples = event->period = event->exact_samples = event->lost = 0;
        memset(event->samples_by_how, 0, sizeof(event->samples_by_how));
        memset(event->samples_by_stack_end, 0, sizeof(event->samples_by_stack_end));
    }
    precip_vec_each (source, &profile->sources)
        settle_source(*source);
    add_up_events(profile);
}
