#include "record/refine.h"

#include <pthread.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "profile/tasks.h"
#include "record/keeper.h"
#include "unwind/unwind.h"

enum { HOLES_REMEMBERED = 64 };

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
    struct keeper keeper;
    uint64_t filled_holes[HOLES_REMEMBERED]; /* hashes */
};

struct refiner *refiner_new(const struct plan *plan, const struct recording *recording)
{
    struct refiner *refiner = precip_new(struct refiner);
    pthread_mutex_init(&refiner->lock, NULL);
    refiner->plan = plan;
    keeper_init(&refiner->keeper);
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
    keeper_fini(&refiner->keeper);
    free(refiner);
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
        bool decoded = code.binary && arch->decode(binary_bytes(code.binary, code.addr), code.addr, &call);
        precip_vec_push(&refiner->chain, sample->branches[i].from + (decoded ? call.length : 1));
    }
    if (sample->branch_count && sample->branch_count == refiner->plan->context->hardware.branch_depth)
        precip_vec_push(&refiner->chain, STACK_CUT_TOO_DEEP);
}

static bool copy_ends_early(const struct refiner *refiner, const struct record *record)
{
    return record->sample.stack.size < plan_spec(refiner->plan, record->event)->attr.sample_stack_user;
}

/*
 * The kernel's copy stops at a page that the program never touched, as in a large buffer that is mostly unused. Reading
 * such a page maps it, to zeroes and at no cost in memory, so that later samples get past.
 */
static void fill_holes(struct refiner *refiner, const struct record *record)
{
    struct regs regs;
    arch_host()->load_regs(&record->sample.user_regs, &regs);
    uint64_t hole = regs.value[arch_host()->stack_pointer] + record->sample.stack.size;
    uint64_t hash = precip_hash_mix(record->pid, hole), *remembered = &refiner->filled_holes[hash % HOLES_REMEMBERED];
    if (!record->sample.stack.size || *remembered == hash)
        return;
    *remembered = hash;
    size_t size = plan_spec(refiner->plan, record->event)->attr.sample_stack_user - record->sample.stack.size;
    precip_autofree void *ignored = precip_alloc(size, 1);
    process_vm_readv(record->tid, &(struct iovec){ignored, size}, 1, &(struct iovec){(void *)hole, size}, 1, 0);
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
    if (*precip_vec_last(&refiner->chain) == STACK_CUT_OUT_OF_BYTES && copy_ends_early(refiner, record))
        fill_holes(refiner, record);
    end_chain(&refiner->chain, sample);
}

/*
 * The mappings may be a moment out of date. New code then has no rules yet, and waits for its turn; and code that has
 * replaced other code does not lead from one known call to the next, frame after frame.
 */
bool refine_early(struct refiner *refiner, struct record *record)
{
    if (pthread_mutex_trylock(&refiner->lock))
        return false;
    struct unwound unwound;
    struct space *space = tasks_get(refiner->tasks, record->pid, record->tid)->space;
    bool done = unwind_quickly(refiner->unwinder, space, record, &unwound) &&
                (unwound.end == STACK_WHOLE || !copy_ends_early(refiner, record));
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
    struct space *kernel = tasks_kernel_space(refiner->tasks);
    keeper_note_addresses(&refiner->keeper, kernel, space, &sample->ip, 1);
    keeper_note_addresses(&refiner->keeper, kernel, space, sample->chain, sample->chain_len);
    keeper_note_addresses(&refiner->keeper, kernel, space, (const uint64_t *)sample->stack.data,
                          sample->stack.size != 0);
}

static void refine_mapping(struct refiner *refiner, struct record *record)
{
    struct space *space = record_cpumode(record) == PERF_RECORD_MISC_KERNEL
                              ? tasks_kernel_space(refiner->tasks)
                              : tasks_get(refiner->tasks, record->pid, record->tid)->space;
    const struct mapping *mapping = space_mapping_at(space, record->mmap.start);
    if (!mapping || !mapping->executable)
        return;
    binary_describe(mapping->binary, &record->mmap);
    if (refiner->options->forget_code)
        return;
    /* Samples in the AUX area pass through unread, so there is no telling which code has some. */
    if (refiner->plan->has_aux)
        keeper_want(&refiner->keeper, mapping->binary);
    else if (refiner->plan->context->targets->kind != TARGET_CPUS)
        keeper_note_mapping(&refiner->keeper, mapping);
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
    keeper_finish(&refiner->keeper);
}
