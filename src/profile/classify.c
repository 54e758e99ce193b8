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
        return (struct skid_sighting){UNOBSERVED, .differs_from = EVIDENCE_UNREAD};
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

struct task *classify_task(struct profile_source *source, int32_t pid, int32_t tid)
{
    struct task *task = tasks_get(source->tasks, pid, tid);
    if (!task->mark)
        task->mark = names_add_thread(source->profile->names, task->pid, task->tid, task->comm) + 1;
    return task;
}

/** Leaves a spot for each question that the sample answers, and turns `key` into that of the last answer. */
static size_t put_questions(struct profile_source *source, struct spot_key *key, place_id raw,
                            const struct skid_sighting *seen, const struct record *record)
{
    for (size_t i = 0; i < seen->question_count; i++) {
        uint64_t answer = skid_answer(source->skid, seen->questions[i], record, sample_first_caller(record));
        if (answer == SKID_NO_ANSWER)
            return i;
        *spot_put(source, key, raw) = (struct spot){*key, raw, .question = seen->questions[i], .asks = true};
        *key = spot_key_of_answer(key, seen->questions[i], answer);
    }
    return seen->question_count;
}

static __attribute__((noinline)) struct spot *learn_spot(struct profile_source *source, struct spot_key key,
                                                         const struct record *record, const struct task *task,
                                                         place_id raw)
{
    struct names *names = source->profile->names;
    if (raw == PLACE_UNEXPECTED)
        raw = names_add_place(
            names, space_resolve(source_space_of(source, record->misc, task), record->sample.ip, record->time_ns),
            false);
    struct code code = names_code(names, raw);
    struct skid_sighting seen = observe(source, record, task, raw);
    /* JIT code may have changed by the next sample, so its spot must never be found. */
    bool is_jit = binary_is_jit(code.binary);
    size_t asked = is_jit ? 0 : put_questions(source, &key, raw, &seen, record);
    struct spot *spot = spot_put(source, &key, raw);
    struct tally_key tally = {seen.observation, task->mark - 1, raw, record->event,
                              !!(record->misc & PERF_RECORD_MISC_EXACT_IP)};
    spot_attach(source, spot, tallies_intern(&source->tallies, &tally, code.addr));
    spot->differs_from = asked && asked == seen.question_count ? EVIDENCE_SPECIAL : seen.differs_from;
    spot->key.task = is_jit ? 0 : key.task;
    return spot;
}

struct spot *classify_by_answers(struct profile_source *source, const struct record *record, struct spot *spot)
{
    while (spot && spot->asks) {
        uint64_t answer = skid_answer(source->skid, spot->question, record, sample_first_caller(record));
        struct spot_key key = spot_key_of_answer(&spot->key, spot->question, answer);
        spot = spot_find(source->spots, &key);
    }
    return spot;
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
    raw = spot ? spot->raw : raw;
    if (spot && spot->asks && gist.evidence < EVIDENCE_SPECIAL)
        spot = classify_by_answers(source, record, spot);
    return spot && gist.evidence < spot->differs_from ? spot : learn_spot(source, key, record, task, raw);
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
        spot_count(source, spot, record->event, record->sample.period);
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
