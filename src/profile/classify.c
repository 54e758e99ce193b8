#include "profile/classify.h"

enum { FEWEST_SETS = 1 << 8, MOST_SETS = 1 << 15, FILE_BYTES_A_SET = 256, SPOT_WAYS = 2 };

/* An address as one thread saw it while its mappings stood still. A set of them fills one cache line. */
struct spot {
    struct spot_key {
        uint64_t ip;
        uint32_t thread_mark; /* never 0 */
        uint32_t generation;
        uint16_t event, misc;
    } __attribute__((packed)) key;
    place_id raw;
    uint32_t tally;
    uint32_t uncounted : 30;   /* samples of the event's usual period that the tally still lacks */
    uint32_t is_plain : 1;     /* samples without registers or branches all belong to the tally */
    uint32_t ignores_regs : 1; /* and so do ordinary ones with registers */
};

enum { MOST_UNCOUNTED = (1 << 30) - 1 };

static observation_id observe(struct profile_source *source, const struct record *record, const struct task *task,
                              place_id raw)
{
    if (source->profile->options.keep_skid)
        return UNOBSERVED;
    struct skid_evidence evidence = {
        .record = record,
        .space = source_space_of(source, record, task),
        .raw = names_code(source->profile->names, raw),
        .event = record->event,
        .treatment = source->events.items[record->event].treatment,
        .caller = sample_first_caller(record),
        .caller_is_unwound = event_is_unwound(&source->recording->events.items[record->event]),
    };
    if (raw >= source->sites.len)
        precip_vec_extend(&source->sites, raw + 1 - source->sites.len);
    return skid_observe(source->skid, &source->sites.items[raw], &evidence);
}

static struct tally_key key_at(struct profile_source *source, const struct record *record, const struct task *task,
                               place_id raw)
{
    return (struct tally_key){observe(source, record, task, raw), task->mark - 1, raw, record->event,
                              !!(record->misc & PERF_RECORD_MISC_EXACT_IP)};
}

static struct code resolve(const struct profile_source *source, const struct record *record, const struct task *task)
{
    return space_resolve(source_space_of(source, record, task), record->sample.ip, record->time_ns);
}

static void mark_task(struct profile_source *source, struct task *task)
{
    if (!task->mark)
        task->mark = names_add_thread(source->profile->names, task->pid, task->tid, task->comm) + 1;
}

static void flush_spot(struct profile_source *source, struct spot *spot)
{
    if (spot->uncounted)
        tally_add(&source->tallies, &source->tallies.map.items[spot->tally], spot->uncounted,
                  source->events.items[spot->key.event].usual_period);
    spot->uncounted = 0;
}

static bool has_more_evidence(const struct record *record)
{
    return record->sample.user_regs.mask | record->sample.intr_regs.mask | record->sample.branch_count;
}

/* The newer spot of a set comes first. */
static __attribute__((noinline)) struct spot *add_spot(struct profile_source *source, struct spot *set,
                                                       struct spot_key key, const struct record *record,
                                                       const struct task *task)
{
    const struct profile *profile = source->profile;
    struct code raw = resolve(source, record, task);
    struct tally_key tallied = key_at(source, record, task, names_add_place(profile->names, raw, false));
    flush_spot(source, &set[0]);
    flush_spot(source, &set[1]);
    set[1] = set[0];
    set[0] = (struct spot){key, tallied.raw, tallies_intern(&source->tallies, &tallied, raw.addr), 0, true, true};
    if (!profile->options.keep_skid) {
        const struct skid_site *site = source->sites.items[tallied.raw];
        set[0].ignores_regs = skid_site_ignores_regs(site) && skid_sample_is_ordinary(source->skid, record);
        set[0].is_plain = skid_site_is_plain(site) && (!has_more_evidence(record) || set[0].ignores_regs);
    }
    /* What lies at an address of JIT code changes without a new mapping. */
    if (raw.binary && binary_kind(raw.binary) == BINARY_JIT)
        set[0].key.thread_mark = 0;
    return set;
}

static __attribute__((noinline)) void observe_again(struct profile_source *source, struct spot *spot,
                                                    const struct record *record, const struct task *task)
{
    struct tally_key key = key_at(source, record, task, spot->raw);
    if (key.observation == source->tallies.map.items[spot->tally].key.observation)
        return;
    flush_spot(source, spot);
    spot->tally = tallies_intern(&source->tallies, &key, names_code(source->profile->names, spot->raw).addr);
    spot->is_plain = spot->ignores_regs = false;
}

static struct spot *set_of(const struct profile_source *source, const struct spot_key *key, uint64_t ip)
{
    enum { SCATTER = 0x9e37 };
    return source->spots +
           ((ip + (ip / MOST_SETS + key->thread_mark + key->event) * SCATTER) & (source->spot_sets - 1)) * SPOT_WAYS;
}

static bool is_spot_of(const struct spot *spot, const struct spot_key *key)
{
    return !((spot->key.ip ^ key->ip) | (spot->key.thread_mark ^ key->thread_mark) |
             (spot->key.generation ^ key->generation) | (spot->key.event ^ key->event) | (spot->key.misc ^ key->misc));
}

/* Neighbouring samples are mostly of one thread, so their spots can be fetched before they are asked for. */
static void prefetch_spots(const struct profile_source *source, const struct spot_key *key)
{
    enum { DISTANCE = 12 };
    if (source->reader)
        __builtin_prefetch(set_of(source, key, reader_guess_ip(source->reader, DISTANCE)));
}

static inline __attribute__((always_inline)) struct spot *spot_of(struct profile_source *source,
                                                                  const struct record *record, struct task *task)
{
    mark_task(source, task);
    struct spot_key key = {record->sample.ip, task->mark, task->generation, record->event, record->misc};
    prefetch_spots(source, &key);
    struct spot *set = set_of(source, &key, key.ip), *spot = set + !is_spot_of(set, &key);
    if (!is_spot_of(spot, &key))
        return add_spot(source, set, key, record, task);
    if (has_more_evidence(record) ? !spot->ignores_regs || !skid_sample_is_ordinary(source->skid, record)
                                  : !spot->is_plain)
        observe_again(source, spot, record, task);
    return spot;
}

void classify_start(struct profile_source *source)
{
    uint64_t wanted = source->reader ? reader_stats(source->reader)->bytes_total / FILE_BYTES_A_SET : MOST_SETS / 4;
    for (source->spot_sets = FEWEST_SETS; source->spot_sets < MIN(wanted, MOST_SETS);)
        source->spot_sets *= 2;
    char *memory = precip_arena_alloc(&source->spot_memory,
                                      source->spot_sets * SPOT_WAYS * sizeof(struct spot) + PRECIP_CACHE_LINE);
    source->spots = (struct spot *)roundup((uintptr_t)memory, PRECIP_CACHE_LINE);
}

void classify_finish(struct profile_source *source)
{
    for (size_t i = 0; !source->in_portions && i < source->spot_sets * SPOT_WAYS; i++)
        flush_spot(source, &source->spots[i]);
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

void classify_count(struct profile_source *source, const struct record *record)
{
    struct task *task = tasks_get(source->tasks, record->pid, record->tid);
    struct spot *spot = spot_of(source, record, task);
    struct tally *tally = &source->tallies.map.items[spot->tally];
    struct source_event *event = &source->events.items[record->event];
    event->usual_period = event->usual_period ?: record->sample.period;
    if (source->in_portions) {
        count_in_portion(source, record, task, tally);
    } else if (record->sample.period == event->usual_period && spot->uncounted < MOST_UNCOUNTED) {
        spot->uncounted++;
    } else {
        flush_spot(source, spot);
        tally_add(&source->tallies, tally, 1, record->sample.period);
    }
}

struct tally *classify_again(struct profile_source *source, const struct record *record, struct task *task,
                             struct portion_key *portion)
{
    uint32_t id = spot_of(source, record, task)->tally;
    struct tally *tally = &source->tallies.map.items[id];
    return portion_of(source, record, task, tally, tally->replayed++, portion) ? tally : NULL;
}
