#include "profile/source.h"

/* Events of one file stay apart even if their names are equal. */
static bool is_taken(const struct profile_source *source, uint32_t merged)
{
    precip_vec_each (event, &source->events)
        if (event->merged == merged)
            return true;
    return false;
}

static void merge_event(struct profile_source *source, const struct recording_event *recorded)
{
    struct profile *profile = source->profile;
    enum skid_treatment treatment = skid_treatment_of(source->recording, recorded);
    uint32_t merged = source == profile->sources.items[0] ? profile->events.len : 0;
    while (merged < profile->events.len &&
           (strcmp(profile->events.items[merged].name, recorded->name) != 0 || is_taken(source, merged)))
        merged++;
    if (merged == profile->events.len)
        precip_vec_push(&profile->events, (struct profile_event){.name = recorded->name,
                                                                 .recording = source->recording,
                                                                 .recorded = recorded,
                                                                 .treatment = treatment});
    profile->events.items[merged].has_stacks |= event_has_stacks(recorded);
    profile->events.items[merged].has_regs |=
        !!(recorded->attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR));
    precip_vec_push(&source->events, (struct source_event){.merged = merged, .treatment = treatment});
}

struct precip_error *source_add(struct profile *profile, const char *path, struct reader *reader,
                                const struct recording *recording)
{
    struct profile_source *source = precip_new(struct profile_source);
    *source = (struct profile_source){.profile = profile,
                                      .path = precip_strdup(path),
                                      .reader = reader,
                                      .recording = recording,
                                      .skid = skid_new(recording, profile->team),
                                      .watch = skid_flag_watch(recording),
                                      .nowhere = space_new(profile->store)};
    precip_vec_push(&profile->sources, source);
    if (recording->events.len > UINT16_MAX)
        return precip_error_new(E2BIG, "%s has more than %d events; record fewer at once", path, UINT16_MAX);
    precip_vec_each (recorded, &recording->events)
        merge_event(source, recorded);
    const struct arch *arch = arch_of_recording(recording->arch);
    source->callers.unwinder = arch ? unwinder_new(arch) : NULL;
    PRECIP_TRY(sample_range_parse(&source->range, &profile->options, reader));

    source->in_portions = !reader || profile->options.by_cpu || source->range.limited;
    precip_vec_each (recorded, &recording->events)
        source->in_portions |= profile->options.stacks && event_has_stacks(recorded);
    source->in_portions &= !profile->options.for_replay;
    return NULL;
}

void source_free(struct profile_source *source)
{
    tasks_free(source->tasks);
    space_free(source->nowhere);
    skid_free(source->skid);
    sample_callers_fini(&source->callers);
    sample_range_fini(&source->range);
    precip_vec_fini(&source->events);
    precip_vec_fini(&source->sites);
    precip_arena_fini(&source->spot_memory);
    tallies_fini(&source->tallies);
    reader_free(source->reader);
    free(source->path);
    free(source);
}

void source_start_pass(struct profile_source *source)
{
    binary_store_set_origin(source->profile->store, source->recording);
    tasks_free(source->tasks);
    source->tasks = tasks_new(source->profile->store);
}

const struct record *source_next(struct profile_source *source)
{
    const struct record *record = reader_next(source->reader);
    const struct reader_stats *stats = reader_stats(source->reader);
    if (!record || (stats->bytes_read != source->bytes_shown && stats->bytes_read < stats->bytes_total)) {
        source->bytes_shown = stats->bytes_read;
        profile_progress(source->profile, record ? stats->bytes_read : stats->bytes_total, stats->bytes_total);
    }
    return record;
}

struct space *source_space_of(const struct profile_source *source, uint16_t misc, const struct task *task)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_USER:
        return task->space;
    case PERF_RECORD_MISC_KERNEL:
        return tasks_kernel_space(source->tasks);
    default:
        return source->nowhere;
    }
}

static bool is_same_code(struct code a, struct code b)
{
    return a.binary == b.binary && a.addr == b.addr;
}

static stack_id follow_blame(struct names *names, stack_id callers, const struct skid_verdict *verdict)
{
    struct stack_node innermost = names_stack(names, callers);
    if (verdict->dropped_caller.binary && callers != STACK_EMPTY &&
        is_same_code(names_code(names, innermost.place), verdict->dropped_caller))
        callers = innermost.caller;
    if (verdict->gained_caller.binary)
        callers = names_add_stack(names, callers, names_add_place(names, verdict->gained_caller, true));
    return callers;
}

struct hit source_hit_of(const struct profile_source *source, const struct portion_key *portion, place_id blamed,
                         enum skid_how how, float confidence)
{
    return (struct hit){
        .event = source->events.items[portion->tally.event].merged,
        .thread = portion->tally.thread,
        .cpu = portion->cpu,
        .place = blamed,
        .raw = portion->tally.raw,
        .callers = portion->callers,
        .raw_callers = portion->callers,
        .how = how,
        .confidence = confidence,
    };
}

struct hit source_correct(struct profile_source *source, const struct portion_key *portion,
                          struct skid_verdict *verdict)
{
    const struct tally_key *key = &portion->tally;
    struct profile *profile = source->profile;
    const struct source_event *event = &source->events.items[key->event];
    struct code raw = names_code(profile->names, key->raw);
    if (key->observation != UNOBSERVED)
        *verdict = skid_verdict(source->skid, key->observation, portion->lot);
    else if (key->exact || event->treatment == TREAT_EXACT)
        *verdict = (struct skid_verdict){.blamed = raw, .how = HOW_EXACT, .confidence = 1, .next_lot = SKID_LOTS};
    else
        *verdict = (struct skid_verdict){.blamed = raw, .how = HOW_RAW, .next_lot = SKID_LOTS};
    place_id blamed =
        is_same_code(verdict->blamed, raw) ? key->raw : names_add_place(profile->names, verdict->blamed, false);
    struct hit hit = source_hit_of(source, portion, blamed, verdict->how, verdict->confidence);
    if (profile->options.stacks && event_has_stacks(&source->recording->events.items[key->event]))
        hit.callers = follow_blame(profile->names, hit.callers, verdict);
    return hit;
}
