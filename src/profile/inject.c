#include "profile/inject.h"

#include "profile/callers.h"

enum { RECORDS_A_ROUND = 4096 };

struct injection {
    const struct names *names;
    const struct recording *input;
    struct writer *writer;
    PRECIP_VEC(uint64_t) chain;
    uint64_t records;
};

static void drop_branch_stack(struct perf_event_attr *attr)
{
    attr->sample_type &= ~PERF_SAMPLE_BRANCH_STACK;
    attr->branch_sample_type = 0;
}

static struct perf_event_attr attr_for_output(const struct recording *input, const struct recording_event *event)
{
    const struct recording_event *leader = &input->events.items[event->leader];
    bool is_read_by_leader = leader->attr.sample_type & PERF_SAMPLE_READ;
    struct perf_event_attr attr = event->attr;
    attr.sample_type = event->sample_fields | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD;
    attr.sample_type |= input->events.len > 1 ? PERF_SAMPLE_IDENTIFIER : 0;
    /* Group members have become samples of their own, so the counts go too. */
    attr.sample_type &=
        ~(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_AUX | PERF_SAMPLE_READ);
    attr.sample_regs_user = attr.sample_regs_intr = attr.sample_stack_user = attr.aux_sample_size = 0;
    attr.branch_sample_type &= ~BRANCH_SAMPLE_COUNTERS;
    attr_set_flags(&attr, attr_flags(&attr) &
                              ~(UINT64_C(1) << ATTR_BIT_DEFER_CALLCHAIN | UINT64_C(1) << ATTR_BIT_DEFER_OUTPUT));
    /* A member that its leader read has no period, and perf would take it for a mere counter. */
    if (is_read_by_leader && !attr.sample_period)
        attr.sample_period = 1;
    if (event_has_stacks(event)) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.exclude_callchain_user = true; /* as in precip's own recordings: the frames are not the kernel's */
    }
    /* perf would show a file with branch stacks by branch, which these were not recorded for. */
    if (!(event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) ||
        attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        drop_branch_stack(&attr);
    return attr;
}

static struct recording *describe_output(const struct recording *input, bool corrected)
{
    struct recording *output = recording_clone(input);
    output->corrected |= corrected;
    for (uint32_t i = 0; i < input->events.len; i++) {
        struct perf_event_attr attr = attr_for_output(input, &input->events.items[i]);
        recording_set_attr(output, i, &attr);
    }
    return output;
}

static struct precip_error *put(struct injection *injection, struct record record)
{
    /* The output's first id for the event: the record's own may be one that the file never declared. */
    record.id = 0;
    PRECIP_TRY(writer_put_record(injection->writer, &record));
    return ++injection->records % RECORDS_A_ROUND ? NULL : writer_end_round(injection->writer);
}

/* Chains hold return addresses, which are looked up one byte back; branch records give the call itself. */
static uint64_t chain_address(const struct injection *injection, const struct caller *caller, bool is_pc)
{
    bool is_call =
        names_code(injection->names, caller->place).addr == names_instruction(injection->names, caller->place).addr;
    return caller->run_addr + (is_call && !is_pc);
}

static void build_chain(struct injection *injection, const struct replayed *sample)
{
    bool in_kernel = record_cpumode(sample->record) == PERF_RECORD_MISC_KERNEL;
    injection->chain.len = 0;
    precip_vec_push(&injection->chain, in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER);
    precip_vec_push(&injection->chain, sample->ip);
    for (size_t i = 0; i < MIN(sample->depth, UNWIND_MAX_DEPTH); i++) {
        bool enters_user = in_kernel && i == sample->kernel_depth;
        if (enters_user)
            precip_vec_push(&injection->chain, PERF_CONTEXT_USER);
        precip_vec_push(&injection->chain, chain_address(injection, &sample->callers[i], enters_user));
    }
    enum stack_end end = sample->depth > UNWIND_MAX_DEPTH ? STACK_CUT_TOO_DEEP : sample->end;
    if (end && in_kernel && sample->depth <= sample->kernel_depth)
        precip_vec_push(&injection->chain, PERF_CONTEXT_USER);
    if (end)
        precip_vec_push(&injection->chain, end);
}

static struct precip_error *put_sample(void *context, const struct replayed *sample)
{
    struct injection *injection = context;
    struct record record = *sample->record;
    unsigned mode = record_cpumode(&record);
    record.sample.ip = sample->ip;
    /* A guest's stack is not followed, so it stays as it was. */
    if (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER) {
        build_chain(injection, sample);
        record.sample.chain = injection->chain.items;
        record.sample.chain_len = injection->chain.len;
    }
    return put(injection, record);
}

static struct precip_error *put_other(void *context, const struct record *record)
{
    const struct injection *injection = context;
    switch (record->type) {
    case PERF_RECORD_AUX:
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
    case PERF_RECORD_ITRACE_START:
        return NULL; /* the AUX data that they describe is gone */
    case PERF_RECORD_NAMESPACES:
    case PERF_RECORD_BPF_EVENT:
    case PERF_RECORD_TEXT_POKE:
    case PERF_RECORD_READ:
        /* The reader does not know these well enough to change their byte order. */
        return recording_is_swapped(injection->input) ? NULL : put(context, *record);
    default:
        return put(context, *record);
    }
}

struct precip_error *profile_inject(struct profile *profile, int fd, struct writer_options options)
{
    struct injection injection = {.names = profile->names, .input = reader_recording(profile_reader(profile, 0))};
    precip_auto(recording) *output = describe_output(injection.input, !profile->options.keep_skid);
    precip_auto(writer) *writer = NULL;
    options.aux_is_decoded = true;
    PRECIP_TRY(writer_open(fd, output, &options, &writer));
    injection.writer = writer;
    struct precip_error *error =
        profile_replay(profile, &(struct replay_visitor){put_sample, put_other, .context = &injection});
    precip_vec_fini(&injection.chain);
    return error ? error : writer_finish(writer);
}
