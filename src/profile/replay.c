/* A second pass over the recordings, which gives each sample the verdict that its tally got in the first. */
#include "profile/classify.h"

typedef PRECIP_VEC(struct caller) caller_list;

static uint64_t run_addr_of(const struct replayed *sample, struct code code)
{
    return !code.binary ? 0 : space_run_addr(sample->space, code) ?: space_run_addr(sample->user_space, code);
}

static void list_callers(const struct profile_source *source, const struct skid_verdict *verdict,
                         struct replayed *sample, caller_list *list)
{
    const struct sample_callers *sampled = &source->callers;
    const struct names *names = source->profile->names;
    bool changed = sample->hit.callers != sample->hit.raw_callers;
    size_t gained = changed && verdict->gained_caller.binary;
    size_t dropped = changed && (!gained || names_stack(names, sample->hit.callers).caller != sample->hit.raw_callers);
    stack_id stack = sample->hit.callers;
    sample->depth = sampled->frames.len + gained - dropped;
    sample->end = sampled->end;
    if (record_cpumode(sample->record) == PERF_RECORD_MISC_KERNEL)
        sample->kernel_depth = sampled->kernel_depth + gained - MIN(dropped, sampled->kernel_depth);
    precip_vec_reserve(list, sample->depth);
    sample->callers = list->items;
    for (size_t i = 0; i < sample->depth; i++) {
        struct stack_node node = names_stack(names, stack);
        uint64_t run_addr = i < gained ? run_addr_of(sample, verdict->gained_caller)
                                       : sampled->frames.items[i + dropped - gained].run_addr;
        list->items[i] = (struct caller){run_addr, node.place};
        stack = node.caller;
    }
}

static bool is_near(struct code raw, struct code code)
{
    return code.binary == raw.binary && (int64_t)(code.addr - raw.addr) == (int32_t)(code.addr - raw.addr);
}

static void keep_if_plain(struct tally *tally, const struct skid_verdict *verdict, struct code raw,
                          const struct hit *hit)
{
    if (verdict->next_lot == SKID_LOTS && !verdict->dropped_caller.binary && !verdict->gained_caller.binary &&
        verdict->prev.binary && is_near(raw, verdict->prev) && is_near(raw, verdict->blamed))
        tally->verdict = (struct plain_verdict){true,
                                                hit->how,
                                                hit->place,
                                                hit->confidence,
                                                (int32_t)(verdict->blamed.addr - raw.addr),
                                                (int32_t)(verdict->prev.addr - raw.addr)};
}

static void correct(struct profile_source *source, struct tally *tally, const struct portion_key *key,
                    struct replayed *sample, struct skid_verdict *verdict)
{
    sample->hit = source_correct(source, key, verdict);
    sample->prev = run_addr_of(sample, verdict->prev);
    uint64_t blamed = sample->hit.place == sample->hit.raw ? 0 : run_addr_of(sample, verdict->blamed);
    sample->ip = blamed ?: sample->record->sample.ip;
    if (!key->lot)
        keep_if_plain(tally, verdict, names_code(source->profile->names, key->tally.raw), &sample->hit);
}

static void correct_plainly(const struct profile_source *source, const struct plain_verdict *verdict,
                            const struct portion_key *key, struct replayed *sample)
{
    sample->hit = source_hit_of(source, key, verdict->blamed, verdict->how, verdict->confidence);
    sample->prev = sample->record->sample.ip + verdict->to_prev;
    sample->ip = sample->record->sample.ip + verdict->to_blamed;
}

static struct precip_error *replay_sample(struct profile_source *source, const struct record *record,
                                          const struct replay_visitor *visitor, caller_list *callers)
{
    struct task *task;
    struct portion_key key;
    struct tally *tally = classify_again(source, record, &task, &key);
    if (!tally)
        return NULL;
    struct skid_verdict verdict = {0};
    struct replayed sample = {
        .record = record,
        .space = source_space_of(source, record->misc, task),
        .user_space = task->space,
        .kernel_space = tasks_kernel_space(source->tasks),
    };
    if (tally->verdict.known)
        correct_plainly(source, &tally->verdict, &key, &sample);
    else
        correct(source, tally, &key, &sample, &verdict);
    sample.hit.samples = 1;
    sample.hit.period = record->sample.period;
    if (source->profile->options.stacks)
        list_callers(source, &verdict, &sample, callers);
    return visitor->sample(visitor->context, &sample);
}

static struct precip_error *replay_other(struct profile_source *source, const struct record *record,
                                         const struct replay_visitor *visitor)
{
    if (!visitor->other_of_thread)
        return visitor->other ? visitor->other(visitor->context, record) : NULL;
    const struct task *task = tasks_get(source->tasks, record->pid, record->tid);
    thread_id thread = names_add_thread(source->profile->names, record->pid, record->tid, task->comm);
    return visitor->other_of_thread(visitor->context, record, thread);
}

static struct precip_error *replay_source(struct profile_source *source, const struct replay_visitor *visitor)
{
    precip_scoped(precip_vec_fini) caller_list callers = {0};
    for (const struct record *record; (record = source_next(source));) {
        if (record->type == PERF_RECORD_SAMPLE) {
            PRECIP_TRY(replay_sample(source, record, visitor, &callers));
            continue;
        }
        tasks_apply(source->tasks, record);
        PRECIP_TRY(replay_other(source, record, visitor));
    }
    return NULL;
}

struct precip_error *profile_replay(struct profile *profile, const struct replay_visitor *visitor)
{
    precip_vec_each (source, &profile->sources) {
        if (!(*source)->reader)
            return precip_error_new(ENOTSUP, "a live profile keeps no single samples; record, and report on the file");
        reader_rewind((*source)->reader);
        source_start_pass(*source);
        precip_vec_each (tally, &(*source)->tallies.list)
            tally->replayed = 0;
        spots_start(*source);
        struct precip_error *error = replay_source(*source, visitor);
        spots_finish(*source);
        PRECIP_TRY(error);
    }
    return NULL;
}
