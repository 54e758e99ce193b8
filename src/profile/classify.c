#include "profile/classify.h"

enum { FEWEST_SETS = 1 << 8, MOST_SETS = 1 << 15, FILE_BYTES_A_SET = 256, SPOT_WAYS = 2, LONGEST_RUN = 1024 };

/* An address as one thread saw it while its mappings stood still. A set of them fills one cache line. */
struct spot {
    struct spot_key {
        uint64_t ip;
        uint64_t task; /* its mark and its generation; never 0 */
        uint32_t kind; /* as in a gist */
    } __attribute__((packed)) key;
    place_id raw;
    uint32_t tally;
    uint16_t uncounted;   /* samples of the event's usual period that the tally still lacks */
    uint8_t differs_from; /* samples with less evidence than this all belong to the tally */
};

_Static_assert(SKID_WORK_INTERVAL % LONGEST_RUN == 0, "a run ends where correction works ahead");

static struct skid_sighting observe(struct profile_source *source, const struct record *record, const struct task *task,
                                    place_id raw)
{
    if (source->profile->options.keep_skid)
        return (struct skid_sighting){UNOBSERVED, EVIDENCE_UNREAD};
    if (raw >= source->sites.len)
        precip_vec_extend(&source->sites, raw + 1 - source->sites.len);
    struct skid_evidence evidence = {
        .record = record,
        .space = source_space_of(source, record, task),
        .raw = source->sites.items[raw] ? (struct code){0} : names_code(source->profile->names, raw),
        .event = record->event,
        .treatment = source->events.items[record->event].treatment,
        .caller = sample_first_caller(record),
        .caller_is_unwound = event_is_unwound(&source->recording->events.items[record->event]),
    };
    return skid_observe(source->skid, &source->sites.items[raw], &evidence);
}

static uint32_t tally_at(struct profile_source *source, const struct spot *spot, thread_id thread,
                         observation_id observation)
{
    struct tally_key key = {observation, thread, spot->raw, gist_event(spot->key.kind),
                            !!(spot->key.kind & PERF_RECORD_MISC_EXACT_IP)};
    return tallies_intern(&source->tallies, &key, names_code(source->profile->names, spot->raw).addr);
}

static struct code resolve(const struct profile_source *source, const struct record *record, const struct task *task)
{
    return space_resolve(source_space_of(source, record, task), record->sample.ip, record->time_ns);
}

static struct task *task_of(struct profile_source *source, int32_t pid, int32_t tid)
{
    struct task *task = tasks_get(source->tasks, pid, tid);
    if (!task->mark)
        task->mark = names_add_thread(source->profile->names, task->pid, task->tid, task->comm) + 1;
    return task;
}

static void flush_spot(struct profile_source *source, struct spot *spot)
{
    if (spot->uncounted)
        tally_add(&source->tallies, &source->tallies.list.items[spot->tally], spot->uncounted,
                  source->events.items[gist_event(spot->key.kind)].usual_period);
    spot->uncounted = 0;
}

/* The newer spot of a set comes first. */
static __attribute__((noinline)) struct spot *add_spot(struct profile_source *source, struct spot *set,
                                                       struct spot_key key, const struct record *record,
                                                       const struct task *task)
{
    struct code raw = resolve(source, record, task);
    flush_spot(source, &set[1]);
    set[1] = set[0];
    set[0] = (struct spot){key, .raw = names_add_place(source->profile->names, raw, false)};
    struct skid_sighting seen = observe(source, record, task, set->raw);
    set->tally = tally_at(source, set, task->mark - 1, seen.observation);
    set->differs_from = seen.differs_from;
    /* What lies at an address of JIT code changes without a new mapping. */
    if (raw.binary && binary_kind(raw.binary) == BINARY_JIT)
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
    flush_spot(source, spot);
    spot->tally = tally_at(source, spot, task->mark - 1, seen.observation);
}

static struct spot *set_of(struct spot_table spots, const struct spot_key *key, uint64_t ip)
{
    enum { SCATTER = 0x9e37 };
    uint64_t others = ip / MOST_SETS + (uint32_t)key->task + gist_event(key->kind);
    return spots.items + ((ip + others * SCATTER) & (spots.sets - 1)) * SPOT_WAYS;
}

static bool is_spot_of(const struct spot *spot, const struct spot_key *key)
{
    return !((spot->key.ip ^ key->ip) | (spot->key.task ^ key->task) | (spot->key.kind ^ key->kind));
}

static struct spot_key key_of(const struct gist *gist, const struct task *task)
{
    return (struct spot_key){gist->ip, (uint64_t)task->generation << 32 | task->mark, gist->kind};
}

static inline struct spot *find_spot(struct spot_table spots, const struct spot_key *key)
{
    struct spot *set = set_of(spots, key, key->ip), *spot = set + !is_spot_of(set, key);
    return is_spot_of(spot, key) ? spot : NULL;
}

static inline __attribute__((always_inline)) struct spot *spot_of(struct profile_source *source,
                                                                  const struct record *record, const struct task *task)
{
    enum { DISTANCE = 12 };
    struct gist gist = gist_of(record, source->watch);
    struct spot_key key = key_of(&gist, task);
    /* Neighbouring samples are mostly of one thread, so their spots can be fetched before they are asked for. */
    if (source->reader)
        __builtin_prefetch(set_of(source->spots, &key, reader_guess_ip(source->reader, DISTANCE)));
    struct spot *spot = find_spot(source->spots, &key);
    if (!spot)
        return add_spot(source, set_of(source->spots, &key, key.ip), key, record, task);
    if (gist.evidence >= spot->differs_from)
        observe_again(source, spot, record, task);
    return spot;
}

void classify_start(struct profile_source *source)
{
    uint64_t wanted = source->reader ? reader_stats(source->reader)->bytes_total / FILE_BYTES_A_SET : MOST_SETS / 4;
    for (source->spots.sets = FEWEST_SETS; source->spots.sets < MIN(wanted, MOST_SETS);)
        source->spots.sets *= 2;
    char *memory = precip_arena_alloc(&source->spot_memory,
                                      source->spots.sets * SPOT_WAYS * sizeof(struct spot) + PRECIP_CACHE_LINE);
    source->spots.items = (struct spot *)roundup((uintptr_t)memory, PRECIP_CACHE_LINE);
}

static void flush_spots(struct profile_source *source)
{
    enum { AHEAD = 32 };
    size_t count = source->in_portions ? 0 : source->spots.sets * SPOT_WAYS;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && source->spots.items[i + AHEAD].uncounted)
            __builtin_prefetch(&source->tallies.list.items[source->spots.items[i + AHEAD].tally].samples);
        flush_spot(source, &source->spots.items[i]);
    }
}

void classify_finish(struct profile_source *source)
{
    flush_spots(source);
    precip_arena_fini(&source->spot_memory);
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

/* Once periods vary, it matters which sample gets which lot, so none may wait in a spot any more. */
static void count_in_tally(struct profile_source *source, struct spot *spot, uint64_t period)
{
    struct source_event *event = &source->events.items[gist_event(spot->key.kind)];
    if (!event->has_samples) {
        event->usual_period = period;
        event->has_samples = event->is_steady = true;
    } else if (event->is_steady && period != event->usual_period) {
        event->is_steady = false;
        flush_spots(source);
    }
    flush_spot(source, spot);
    tally_add(&source->tallies, &source->tallies.list.items[spot->tally], 1, period);
}

static inline void count_at_spot(struct profile_source *source, struct spot *spot, uint64_t period)
{
    const struct source_event *event = &source->events.items[gist_event(spot->key.kind)];
    if (event->is_steady && period == event->usual_period && spot->uncounted < UINT16_MAX)
        spot->uncounted++;
    else
        count_in_tally(source, spot, period);
}

static void note_time(struct profile_source *source, const struct record *record)
{
    struct profile_event *event = &source->profile->events.items[source->events.items[record->event].merged];
    if (source->range.limited && !sample_range_holds(&source->range, record))
        return;
    event->first_time_ns = MIN(event->first_time_ns ?: record->time_ns, record->time_ns);
    event->last_time_ns = MAX(event->last_time_ns, record->time_ns);
}

static void count_record(struct profile_source *source, const struct record *record)
{
    struct task *task = task_of(source, record->pid, record->tid);
    struct spot *spot = spot_of(source, record, task);
    if (source->in_portions)
        count_in_portion(source, record, task, &source->tallies.list.items[spot->tally]);
    else
        count_at_spot(source, spot, record->sample.period);
    note_time(source, record);
}

static void end_samples(struct profile_source *source, size_t count)
{
    source->samples += count;
    if (source->samples % SKID_WORK_INTERVAL == 0)
        skid_work_ahead(source->skid);
}

void classify_count(struct profile_source *source, const struct record *record)
{
    count_record(source, record);
    end_samples(source, 1);
}

/** A run of samples, as far as their gists are read. Those that their spots cannot answer are hard. */
struct run {
    struct gists gists;
    size_t hard_count;
    struct hard_sample {
        const struct spot *spot; /* only a hint, since spots move */
        size_t position;
    } hard[LONGEST_RUN];
};

static void count_easy_samples(struct profile_source *source, struct run *run)
{
    enum { SPOTS_AHEAD = 16, GISTS_AHEAD = 64 };
    const struct spot_table spots = source->spots;
    const struct gist *gist = run->gists.items, *end = gist + run->gists.len;
    struct hard_sample *hard = run->hard;
    while (gist < end && gist->evidence != EVIDENCE_UNREAD) {
        /* The hard samples so far still need the thread as it was. */
        if (hard != run->hard && tasks_would_replace(source->tasks, gist->pid, gist->tid))
            break;
        const struct task task = *task_of(source, gist->pid, gist->tid);
        do {
            struct spot_key key = key_of(gist, &task);
            if (end - gist > GISTS_AHEAD)
                __builtin_prefetch(gist + GISTS_AHEAD);
            if (end - gist > SPOTS_AHEAD)
                __builtin_prefetch(set_of(spots, &key, gist[SPOTS_AHEAD].ip));
            struct spot *spot = find_spot(spots, &key);
            if (spot && gist->evidence < spot->differs_from) {
                count_at_spot(source, spot, gist->period);
                continue;
            }
            if (gist->evidence == EVIDENCE_UNREAD)
                break;
            *hard++ = (struct hard_sample){spot, gist - run->gists.items};
            /* The samples of a tally are dealt their lots in turn, so later ones must wait behind this. */
            if (spot)
                spot->differs_from = EVIDENCE_NONE;
        } while (++gist < end && gist->pid == task.pid && gist->tid == task.tid);
    }
    run->gists.len = gist - run->gists.items;
    run->hard_count = hard - run->hard;
}

static void prefetch_hard_gist(struct profile_source *source, struct gists gists, struct hard_sample hard)
{
    const struct gist *gist = &gists.items[hard.position];
    const struct spot *spot = hard.spot;
    reader_prefetch(source->reader, hard.position);
    if (spot) {
        __builtin_prefetch(&source->tallies.list.items[spot->tally]);
        __builtin_prefetch(source->sites.len ? source->sites.items[spot->raw] : NULL);
    } else if ((gist->kind & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
        struct space *space = tasks_get(source->tasks, gist->pid, gist->tid)->space;
        names_prefetch_place(source->profile->names, space_resolve(space, gist->ip, 0));
    }
}

static void count_hard_samples(struct profile_source *source, const struct run *run)
{
    enum { AHEAD = 6 };
    for (size_t i = 0; i < run->hard_count + AHEAD; i++) {
        if (i < run->hard_count)
            prefetch_hard_gist(source, run->gists, run->hard[i]);
        if (i >= AHEAD)
            count_record(source, reader_peek(source->reader, run->hard[i - AHEAD].position));
    }
}

/* An event's first sample is a hard one, but its last may not be. */
static void note_last_times(struct profile_source *source, struct gists gists)
{
    for (size_t i = gists.len, events_left = source->events.len; events_left && i--;) {
        struct source_event *event = &source->events.items[gist_event(gists.items[i].kind)];
        if (event->timed_at == source->samples)
            continue;
        event->timed_at = source->samples;
        events_left--;
        note_time(source, reader_peek(source->reader, i));
    }
}

void classify_count_gists(struct profile_source *source)
{
    for (struct run run;;) {
        run.gists = reader_gists(source->reader, LONGEST_RUN - source->samples % LONGEST_RUN);
        count_easy_samples(source, &run);
        if (!run.gists.len)
            return;
        count_hard_samples(source, &run);
        end_samples(source, run.gists.len);
        note_last_times(source, run.gists);
        reader_skip_gists(source->reader, run.gists.len);
    }
}

struct tally *classify_again(struct profile_source *source, const struct record *record, struct task **task,
                             struct portion_key *portion)
{
    *task = task_of(source, record->pid, record->tid);
    uint32_t id = spot_of(source, record, *task)->tally;
    struct tally *tally = &source->tallies.list.items[id];
    return portion_of(source, record, *task, tally, tally->replayed++, portion) ? tally : NULL;
}
