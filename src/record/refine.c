#include "record/refine.h"

#include <pthread.h>

#include "base/clock.h"
#include "binary/locate.h"
#include "profile/tasks.h"
#include "unwind/unwind.h"

enum { SMALL_PROGRAM_BYTES = 1 << 20, SHORT_RECORDING_MS = 500 };

typedef PRECIP_VEC(uint64_t) chain_buffer;

struct refiner {
    const struct plan *plan;
    const struct record_options *options;
    chain_buffer early_chain;

    pthread_mutex_t lock; /* guards the rest */
    struct binary_store *store;
    struct tasks *tasks;
    struct unwinder *unwinder;
    chain_buffer chain;
    PRECIP_VEC(bool) wanted; /* in the cache, by binary index */
    uint64_t started_ns;
};

struct refiner *refiner_new(const struct plan *plan, const struct recording *recording)
{
    struct refiner *refiner = precip_new(struct refiner);
    pthread_mutex_init(&refiner->lock, NULL);
    refiner->plan = plan;
    refiner->started_ns = precip_now_ns();
    refiner->options = plan->context->options;
    refiner->store = binary_store_new(&(struct binary_options){.live = true, .notices = refiner->options->notices});
    binary_store_set_origin(refiner->store, recording);
    refiner->tasks = tasks_new(refiner->store);
    refiner->unwinder = unwinder_new(arch_host());
    return refiner;
}

void refiner_free(struct refiner *refiner)
{
    if (!refiner)
        return;
    unwinder_free(refiner->unwinder);
    tasks_free(refiner->tasks);
    binary_store_free(refiner->store);
    precip_vec_fini(&refiner->chain);
    precip_vec_fini(&refiner->early_chain);
    precip_vec_fini(&refiner->wanted);
    free(refiner);
}

static bool is_in_kernel(const struct binary *binary)
{
    return binary_kind(binary) == BINARY_KERNEL || binary_kind(binary) == BINARY_MODULE;
}

static void keep(struct refiner *refiner, struct binary *binary)
{
    size_t index = binary_index(binary);
    if (index >= refiner->wanted.len)
        precip_vec_extend(&refiner->wanted, index + 1 - refiner->wanted.len);
    if (!refiner->wanted.items[index] && !is_in_kernel(binary))
        binary_keep(binary);
    refiner->wanted.items[index] = true;
}

static void keep_code_at(struct refiner *refiner, struct space *user_space, const uint64_t *addrs, size_t count)
{
    const struct mapping *mapping = NULL;
    for (const uint64_t *addr = addrs; addr < addrs + count; addr++) {
        if (mapping && *addr >= mapping->start && *addr < mapping->end)
            continue;
        mapping = space_mapping_at((int64_t)*addr < 0 ? tasks_kernel_space(refiner->tasks) : user_space, *addr);
        if (mapping && mapping->executable)
            keep(refiner, mapping->binary);
    }
}

static void begin_chain(chain_buffer *chain, const struct sample *sample)
{
    chain->len = 0;
    precip_vec_append(chain, sample->chain, sample->chain_len);
    precip_vec_push(chain, PERF_CONTEXT_USER);
}

static void end_chain(const chain_buffer *chain, struct sample *sample)
{
    sample->chain = chain->items;
    sample->chain_len = chain->len - (*precip_vec_last(chain) == PERF_CONTEXT_USER);
    sample->stack.size = 0;
}

static void append_unwound(chain_buffer *chain, struct unwound unwound)
{
    precip_vec_append(chain, unwound.addrs, unwound.depth);
    if (unwound.end != STACK_WHOLE)
        precip_vec_push(chain, unwound.end);
}

/* The processor's stack holds where each call was made, and silently drops the outermost when it is full. */
static void append_recorded_calls(struct refiner *refiner, struct space *space, const struct record *record)
{
    const struct sample *sample = &record->sample;
    const struct arch *arch = arch_host();
    struct regs regs;
    arch->load_regs(&sample->user_regs, &regs);
    precip_vec_push(&refiner->chain, regs.value[REG_PC]);
    for (size_t i = 0; i < sample->branch_count; i++) {
        struct code code = space_resolve(space, sample->branches[i].from, record->time_ns);
        struct insn call;
        bool decoded = code.binary && arch->scan(binary_bytes(code.binary, code.addr), code.addr, &call);
        precip_vec_push(&refiner->chain, sample->branches[i].from + (decoded ? call.length : 1));
    }
    if (sample->branch_count && sample->branch_count == refiner->plan->context->hardware.branch_depth)
        precip_vec_push(&refiner->chain, STACK_CUT_TOO_DEEP);
}

static void finish_chain(struct refiner *refiner, struct space *space, struct record *record)
{
    struct sample *sample = &record->sample;
    if (sample->chain_len && (int64_t)sample->chain[sample->chain_len - 1] > 0)
        return; /* refine_early has added the user frames */
    begin_chain(&refiner->chain, sample);
    if (refiner->options->call_graph == CALL_GRAPH_LBR)
        append_recorded_calls(refiner, space, record);
    else
        append_unwound(&refiner->chain, unwind_sample(refiner->unwinder, space, record, UNWIND_MAX_DEPTH));
    end_chain(&refiner->chain, sample);
}

/*
 * The mappings may be a moment out of date. New code then has no rules yet, and waits for its turn; and code that has
 * replaced other code does not lead from one known call to the next all the way to the root.
 */
bool refine_early(struct refiner *refiner, struct record *record)
{
    if (pthread_mutex_trylock(&refiner->lock))
        return false;
    struct unwound unwound;
    struct space *space = tasks_get(refiner->tasks, record->pid, record->tid)->space;
    bool done = unwind_quickly(refiner->unwinder, space, record, &unwound);
    if (done) {
        begin_chain(&refiner->early_chain, &record->sample);
        append_unwound(&refiner->early_chain, unwound);
        end_chain(&refiner->early_chain, &record->sample);
    }
    pthread_mutex_unlock(&refiner->lock);
    return done;
}

/* The word at the stack pointer is of use if it is a return address, and is otherwise the program's own business. */
static bool holds_code_address(struct space *space, struct precip_bytes stack)
{
    struct precip_cursor cursor = precip_cursor_over(stack.data, stack.size);
    const struct mapping *mapping = space_mapping_at(space, precip_cursor_u64(&cursor));
    return !cursor.failed && mapping && mapping->executable;
}

static void refine_sample(struct refiner *refiner, struct record *record)
{
    const struct record_options *options = refiner->options;
    struct sample *sample = &record->sample;
    struct space *space = tasks_get(refiner->tasks, record->pid, record->tid)->space;
    if (plan_spec(refiner->plan, record->event)->attr.exclude_callchain_user && sample->user_regs.mask)
        finish_chain(refiner, space, record);
    sample->stack.size = !options->call_graph && holds_code_address(space, sample->stack) ? sizeof(uint64_t) : 0;
    if (record_cpumode(record) == PERF_RECORD_MISC_USER && !(record->misc & PERF_RECORD_MISC_EXACT_IP))
        sample->intr_regs = (struct sample_regs){0}; /* they are the user registers again */
    if (options->forget_code)
        return;
    keep_code_at(refiner, space, &sample->ip, 1);
    keep_code_at(refiner, space, sample->chain, sample->chain_len);
    if (sample->stack.size)
        keep_code_at(refiner, space, (const uint64_t *)sample->stack.data, 1);
}

static void refine_mapping(struct refiner *refiner, struct record *record)
{
    struct space *space = record_cpumode(record) == PERF_RECORD_MISC_KERNEL
                              ? tasks_kernel_space(refiner->tasks)
                              : tasks_get(refiner->tasks, record->pid, record->tid)->space;
    const struct mapping *mapping = space_mapping_at(space, record->mmap.start);
    if (!mapping || !mapping->executable)
        return;
    if (!record->mmap.build_id.size)
        record->mmap.build_id = *binary_build_id(mapping->binary);
    /*
     * Code is kept at its first sample, so that a large library that is merely loaded costs nothing. But a user's own
     * program may be overwritten the moment that it ends, and samples in the AUX area pass through unread.
     */
    bool is_own_program = binary_kind(mapping->binary) == BINARY_FILE && !locate_is_system_path(record->mmap.path) &&
                          record->mmap.length <= SMALL_PROGRAM_BYTES;
    if ((is_own_program || refiner->plan->has_aux) && !refiner->options->forget_code)
        keep(refiner, mapping->binary);
}

void refine(struct refiner *refiner, struct record *record)
{
    pthread_mutex_lock(&refiner->lock);
    tasks_apply(refiner->tasks, record);
    if (record->type == PERF_RECORD_SAMPLE)
        refine_sample(refiner, record);
    else if (record->type == PERF_RECORD_MMAP)
        refine_mapping(refiner, record);
    pthread_mutex_unlock(&refiner->lock);
}

void refiner_tick(struct refiner *refiner)
{
    const struct perf_event_attr *attr = &plan_spec(refiner->plan, 0)->attr;
    if (refiner->options->forget_code)
        return;
    pthread_mutex_lock(&refiner->lock);
    binary_store_watch_jit(refiner->store, precip_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC));
    pthread_mutex_unlock(&refiner->lock);
}

void refiner_finish(struct refiner *refiner)
{
    refiner_tick(refiner);
    /* Listing the kernel's symbols would take much of a short recording's time, and they last until a reboot. */
    if (precip_now_ns() - refiner->started_ns < SHORT_RECORDING_MS * PRECIP_NS_PER_MS)
        return;
    for (size_t index = 0; index < refiner->wanted.len; index++) {
        if (refiner->wanted.items[index])
            binary_keep(binary_store_at(refiner->store, index));
    }
}
