/* A second pass over the recordings, which gives each sample the verdict that its tally got in the first. */
#include "profile/classify.h"

typedef PRECIP_VEC(struct caller) caller_list;

/* Blamed code mostly lies in the sampled binary, at a fixed distance from the sample. */
static uint64_t run_addr_of(const struct replayed *sample, struct code raw, struct code code)
{
    if (!code.binary)
        return 0;
    if (code.binary == raw.binary && code.addr == raw.addr)
        return sample->record->sample.ip;
    return space_run_addr(sample->space, code) ?: space_run_addr(sample->user_space, code);
}

static void list_callers(const struct profile_source *source, const struct skid_verdict *verdict, struct code raw,
                         struct replayed *sample, caller_list *list)
{
    const struct sample_callers *sampled = &source->callers;
    size_t dropped = verdict->dropped_caller.binary != NULL, gained = verdict->gained_caller.binary != NULL;
    stack_id stack = sample->hit.callers;
    sample->depth = sampled->frames.len + gained - dropped;
    sample->end = sampled->end;
    if (record_cpumode(sample->record) == PERF_RECORD_MISC_KERNEL)
        sample->kernel_depth = sampled->kernel_depth + gained - MIN(dropped, sampled->kernel_depth);
    precip_vec_reserve(list, sample->depth);
    sample->callers = list->items;
    for (size_t i = 0; i < sample->depth; i++) {
        struct stack_node node = names_stack(source->profile->names, stack);
        uint64_t run_addr = i < gained ? run_addr_of(sample, raw, verdict->gained_caller)
                                       : sampled->frames.items[i + dropped - gained].run_addr;
        list->items[i] = (struct caller){run_addr, node.place};
        stack = node.caller;
    }
}

static struct precip_error *replay_sample(struct profile_source *source, const struct record *record,
                                          const struct replay_visitor *visitor, caller_list *callers)
{
    struct task *task = tasks_get(source->tasks, record->pid, record->tid);
    struct portion_key key;
    if (!classify_again(source, record, task, &key))
        return NULL;
    struct skid_verdict verdict;
    struct replayed sample = {
        .hit = source_correct(source, &key, &verdict),
        .record = record,
        .space = source_space_of(source, record, task),
        .user_space = task->space,
        .kernel_space = tasks_kernel_space(source->tasks),
    };
    struct code raw = names_code(source->profile->names, key.tally.raw);
    sample.hit.samples = 1;
    sample.hit.period = record->sample.period;
    sample.prev = run_addr_of(&sample, raw, verdict.prev);
    bool blames_prev = verdict.blamed.binary == verdict.prev.binary && verdict.blamed.addr == verdict.prev.addr;
    sample.ip = (blames_prev ? sample.prev : run_addr_of(&sample, raw, verdict.blamed)) ?: record->sample.ip;
    if (source->profile->options.stacks)
        list_callers(source, &verdict, raw, &sample, callers);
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
        precip_vec_each (tally, &(*source)->tallies.map)
            tally->replayed = 0;
        classify_start(*source);
        struct precip_error *error = replay_source(*source, visitor);
        classify_finish(*source);
        PRECIP_TRY(error);
    }
    return NULL;
}
