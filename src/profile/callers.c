#include "profile/callers.h"

/* Copies shorter than this are kept for correction, and are too short to unwind. */
enum { SHORTEST_STACK_COPY = 64, KERNEL_DEFAULT_MAX_STACK = 127 };

struct chain {
    const uint64_t *addrs; /* the pc, then return addresses */
    size_t len;
};

struct split_chain {
    struct chain kernel, user;
};

void sample_callers_fini(struct sample_callers *callers)
{
    precip_vec_fini(&callers->frames);
    precip_vec_fini(&callers->path);
    if (callers->unwinder)
        unwinder_free(callers->unwinder);
}

static bool has_stack_copies(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_STACK_USER && attr->sample_type & PERF_SAMPLE_REGS_USER &&
           attr->sample_stack_user >= SHORTEST_STACK_COPY;
}

static bool has_branch_stacks(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool event_has_stacks(const struct recording_event *event)
{
    return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || has_stack_copies(&event->attr) ||
           has_branch_stacks(&event->attr);
}

/* The kernel was told to leave user frames out, so those that are there came from the recorder. */
bool event_is_unwound(const struct recording_event *event)
{
    return event->attr.exclude_callchain_user;
}

static bool is_marker(uint64_t entry)
{
    return entry >= (uint64_t)PERF_CONTEXT_MAX;
}

static uint64_t context_of(const struct record *record)
{
    return record_cpumode(record) == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
           : record_cpumode(record) == PERF_RECORD_MISC_USER ? PERF_CONTEXT_USER
                                                             : PERF_CONTEXT_GUEST;
}

uint64_t sample_first_caller(const struct record *record)
{
    const uint64_t *chain = record->sample.chain;
    if (record->sample.chain_len < 3 || chain[0] != context_of(record) || chain[1] != record->sample.ip)
        return 0;
    return is_marker(chain[2]) || chain[2] < STACK_END_COUNT ? 0 : chain[2];
}

static struct split_chain split(const struct record *record)
{
    struct split_chain parts = {0};
    uint64_t context = context_of(record);
    const uint64_t *at = record->sample.chain;
    for (size_t left = record->sample.chain_len, len; left; left -= MAX(len, 1), at += MAX(len, 1)) {
        for (len = 0; len < left && !is_marker(at[len]);)
            len++;
        if (!len)
            context = *at;
        else if (context == PERF_CONTEXT_KERNEL && !parts.kernel.len)
            parts.kernel = (struct chain){at, len};
        else if (context == PERF_CONTEXT_USER && !parts.user.len)
            parts.user = (struct chain){at, len};
    }
    return parts;
}

static void add(struct sample_callers *callers, uint64_t run_addr, struct code code, bool is_return_address)
{
    precip_vec_push(&callers->frames, (struct sampled_caller){run_addr, code, is_return_address});
}

static void add_kernel_frames(struct sample_callers *callers, struct chain chain, const struct record *record,
                              struct space *space)
{
    for (size_t i = 1; i < chain.len && chain.addrs[i] >= STACK_END_COUNT; i++)
        add(callers, chain.addrs[i], space_resolve(space, chain.addrs[i], record->time_ns), true);
    callers->kernel_depth = callers->frames.len;
}

/* The first address is the sample's own, unless the sample is in the kernel. Stops where a chain leaves the code. */
static enum stack_end add_user_frames(struct sample_callers *callers, struct chain chain, const struct record *record,
                                      struct space *space)
{
    for (size_t i = record_cpumode(record) == PERF_RECORD_MISC_USER; i < chain.len; i++) {
        uint64_t addr = chain.addrs[i];
        if (addr < STACK_END_COUNT && i + 1 == chain.len)
            return addr;
        const struct mapping *mapping = space_mapping_at(space, addr);
        if (i && !(mapping && mapping->executable))
            return STACK_CUT_BAD_FRAME;
        add(callers, addr, space_resolve(space, addr, record->time_ns), i > 0);
    }
    return STACK_WHOLE;
}

/* The kernel does not say why it stopped following frame pointers, but two cases are plain. */
static enum stack_end end_of_frame_pointers(const struct recording_event *event, struct split_chain chain)
{
    size_t limit = event->attr.sample_max_stack ?: KERNEL_DEFAULT_MAX_STACK;
    if (chain.kernel.len + chain.user.len == limit)
        return STACK_CUT_TOO_DEEP;
    return chain.user.len == 1 ? STACK_CUT_BAD_FRAME : STACK_WHOLE;
}

static void add_branch_frames(struct sample_callers *callers, const struct record *record, struct space *space)
{
    for (size_t i = 0; i < record->sample.branch_count; i++) {
        uint64_t call = record->sample.branches[i].from;
        add(callers, call, space_resolve(space, call, record->time_ns), false);
    }
}

void sample_callers_read(struct sample_callers *callers, const struct recording_event *event,
                         const struct record *record, struct sample_spaces spaces)
{
    struct split_chain chain = split(record);
    callers->frames.len = callers->kernel_depth = 0;
    /* A precise sample in user code can carry the chain of an interrupt that came later, in the kernel. */
    if (record_cpumode(record) == PERF_RECORD_MISC_KERNEL)
        add_kernel_frames(callers, chain.kernel, record, spaces.kernel);

    if (has_branch_stacks(&event->attr) && record->sample.branch_count) {
        chain.user.len = MIN(chain.user.len, 1);
        callers->end = add_user_frames(callers, chain.user, record, spaces.user);
        add_branch_frames(callers, record, spaces.user);
    } else if (chain.user.len <= 1 && has_stack_copies(&event->attr) && record->sample.user_regs.mask &&
               callers->unwinder) {
        struct unwound found = unwind_sample(callers->unwinder, spaces.user, record, UNWIND_MAX_DEPTH);
        callers->end = add_user_frames(callers, (struct chain){found.addrs, found.depth}, record, spaces.user);
        callers->end = callers->end ?: found.end;
    } else {
        callers->end = add_user_frames(callers, chain.user, record, spaces.user);
        if (!callers->end && !event_is_unwound(event))
            callers->end = end_of_frame_pointers(event, chain);
    }
}

static bool is_on_path(const struct sample_callers *callers, size_t depth, const struct sampled_caller *frame)
{
    if (depth >= callers->path.len)
        return false;
    const struct interned_caller *known = &callers->path.items[depth];
    return known->code.addr == frame->code.addr && known->code.binary == frame->code.binary &&
           known->is_return_address == frame->is_return_address;
}

stack_id sample_callers_intern(struct sample_callers *callers, struct names *names)
{
    /* The path starts with the way that the stack ends. */
    struct sampled_caller root = {.code.addr = callers->end};
    if (!is_on_path(callers, 0, &root)) {
        stack_id stack =
            callers->end ? names_add_stack(names, STACK_EMPTY, names_add_cut(names, callers->end)) : STACK_EMPTY;
        callers->path.len = 0;
        precip_vec_push(&callers->path, (struct interned_caller){root.code, false, stack});
    }
    for (size_t depth = 1; depth <= callers->frames.len; depth++) {
        const struct sampled_caller *frame = &callers->frames.items[callers->frames.len - depth];
        if (is_on_path(callers, depth, frame))
            continue;
        place_id place = names_add_place(names, frame->code, frame->is_return_address);
        stack_id stack = names_add_stack(names, callers->path.items[depth - 1].stack, place);
        callers->path.len = depth;
        precip_vec_push(&callers->path, (struct interned_caller){frame->code, frame->is_return_address, stack});
    }
    return callers->path.items[callers->frames.len].stack;
}
