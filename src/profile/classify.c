#include "profile/classify.h"

/** What an address and an event say. */
static struct skid_evidence evidence_at(struct profile_source *source, place_id raw, uint32_t event)
{
    if (raw >= source->sites.len)
        precip_vec_extend(&source->sites, raw + 1 - source->sites.len);
    return (struct skid_evidence){
        .raw = source->sites.items[raw] ? (struct code){0} : names_code(source->profile->names, raw),
        .event = event,
        .treatment = source->events.items[event].treatment,
        .caller_is_unwound = event_is_unwound(&source->recording->events.items[event]),
    };
}

static struct skid_sighting observe(struct profile_source *source, const struct record *record, const struct task *task,
                                    place_id raw)
{
    if (source->profile->options.keep_skid)
        return (struct skid_sighting){UNOBSERVED, EVIDENCE_UNREAD};
    struct skid_evidence evidence = evidence_at(source, raw, record->event);
    evidence.record = record;
    evidence.space = source_space_of(source, record->misc, task);
    evidence.caller = sample_first_caller(record);
    return skid_observe(source->skid, &source->sites.items[raw], &evidence);
}

place_id classify_expect(struct profile_source *source, const struct gist *gist, struct code code)
{
    place_id raw = names_add_place(source->profile->names, code, false);
    if (!source->profile->options.keep_skid && !(gist->kind & PERF_RECORD_MISC_EXACT_IP)) {
        struct skid_evidence evidence = evidence_at(source, raw, gist_event(gist->kind));
        skid_expect(source->skid, &source->sites.items[raw], &evidence);
    }
    return raw;
}

static uint32_t tally_at(struct profile_source *source, const struct spot *spot, thread_id thread,
                         observation_id observation)
{
    struct tally_key key = {observation, thread, spot->raw, gist_event(spot->key.kind),
                            !!(spot->key.kind & PERF_RECORD_MISC_EXACT_IP)};
    return tallies_intern(&source->tallies, &key, names_code(source->profile->names, spot->raw).addr);
}

struct task *classify_task(struct profile_source *source, int32_t pid, int32_t tid)
{
    struct task *task = tasks_get(source->tasks, pid, tid);
    if (!task->mark)
        task->mark = names_add_thread(source->profile->names, task->pid, task->tid, task->comm) + 1;
    return task;
}

/* The newer spot of a set comes first. */
static __attribute__((noinline)) struct spot *add_spot(struct profile_source *source, struct spot *set,
                                                       struct spot_key key, const struct record *record,
                                                       const struct task *task, place_id raw)
{
    struct code code = {0};
    if (raw == PLACE_UNEXPECTED) {
        code = space_resolve(source_space_of(source, record->misc, task), record->sample.ip, record->time_ns);
        raw = names_add_place(source->profile->names, code, false);
    }
    spot_flush(source, &set[1]);
    set[1] = set[0];
    set[0] = (struct spot){key, .raw = raw};
    struct skid_sighting seen = observe(source, record, task, set->raw);
    spot_attach(source, set, tally_at(source, set, task->mark - 1, seen.observation));
    set->differs_from = seen.differs_from;
    /* What lies at an address of JIT code changes without a new mapping. */
    if (code.binary && binary_kind(code.binary) == BINARY_JIT)
        set[0].key.task = 0;
    return set;
}

static __attribute__((noinline)) void observe_again(struct profile_source *source, struct spot *spot,
                                                    const struct record *record, const struct task *task)
{
    struct skid_sighting seen = observe(source, record, task, spot->raw);
    spot->differs_from = seen.differs_from;
    if (seen.observation == source->tallies.list.items[spot->tally].key.observation)
        return;
    spot_attach(source, spot, tally_at(source, spot, task->mark - 1, seen.observation));
}

static inline __attribute__((always_inline)) struct spot *
spot_of(struct profile_source *source, const struct record *record, const struct task *task, place_id raw)
{
    enum { DISTANCE = 12 };
    struct gist gist = gist_of(record, source->watch);
    struct spot_key key = spot_key_of(&gist, task);
    /* Neighbouring samples are mostly of one thread, so their spots can be fetched before they are asked for. */
    if (source->reader)
        __builtin_prefetch(spot_set_of(source->spots, &key, reader_guess_ip(source->reader, DISTANCE)));
    struct spot *spot = spot_find(source->spots, &key);
    if (!spot)
        return add_spot(source, spot_set_of(source->spots, &key, key.ip), key, record, task, raw);
    if (gist.evidence >= spot->differs_from)
        observe_again(source, spot, record, task);
    return spot;
}

static bool portion_of(struct profile_source *source, const struct record *record, const struct task *task,
                       const struct tally *tally, uint64_t turn, struct portion_key *portion)
{
    const struct profile *profile = source->profile;
    if (source->range.limited && !sample_range_holds(&source->range, record))
        return false;
    *portion = (struct portion_key){tally->key, STACK_EMPTY, profile->options.by_cpu ? record->cpu : -1,
                                    tally_lot_at(tally, turn)};
    if (profile->options.stacks) {
        struct sample_spaces spaces = {tasks_kernel_space(source->tasks), task->space};
        sample_callers_read(&source->callers, &source->recording->events.items[record->event], record, spaces);
        portion->callers = sample_callers_intern(&source->callers, profile->names);
    }
    return true;
}

static void count_in_portion(struct profile_source *source, const struct record *record, const struct task *task,
                             struct tally *tally)
{
    struct portion_key key;
    if (portion_of(source, record, task, tally, tally->samples++, &key))
        weight_add(&precip_map_put(&source->tallies.portions, key, NULL)->weight,
                   (struct weight){1, record->sample.period});
}

void classify_note_time(struct profile_source *source, const struct record *record)
{
    struct profile_event *event = &source->profile->events.items[source->events.items[record->event].merged];
    if (source->range.limited && !sample_range_holds(&source->range, record))
        return;
    event->first_time_ns = MIN(event->first_time_ns ?: record->time_ns, record->time_ns);
    event->last_time_ns = MAX(event->last_time_ns, record->time_ns);
}

void classify_sample(struct profile_source *source, const struct record *record, place_id raw)
{
    struct task *task = classify_task(source, record->pid, record->tid);
    struct spot *spot = spot_of(source, record, task, raw);
    if (source->in_portions)
        count_in_portion(source, record, task, &source->tallies.list.items[spot->tally]);
    else
        spot_count(source, spot, record->sample.period);
    classify_note_time(source, record);
}

void classify_end_samples(struct profile_source *source, size_t count)
{
    source->samples += count;
    if (source->samples % SKID_WORK_INTERVAL == 0)
        skid_work_ahead(source->skid);
}

void classify_count(struct profile_source *source, const struct record *record)
{
    classify_sample(source, record, PLACE_UNEXPECTED);
    classify_end_samples(source, 1);
}

struct tally *classify_again(struct profile_source *source, const struct record *record, struct task **task,
                             struct portion_key *portion)
{
    *task = classify_task(source, record->pid, record->tid);
    uint32_t id = spot_of(source, record, *task, PLACE_UNEXPECTED)->tally;
    struct tally *tally = &source->tallies.list.items[id];
    return portion_of(source, record, *task, tally, tally->replayed++, portion) ? tally : NULL;
}
