#include "record/plan.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "base/file.h"
#include "pmu/builtin.h"

enum {
    USUAL_HZ = 4000,
    LOWEST_USUAL_HZ = 250,
    UNKNOWN_RATE_HZ = 50000, /* assumed for an event with a fixed period */
    SPE_PERIOD = 1 << 19,    /* operations: a few thousand samples a second */
    MS_PER_S = 1000,

    PLAIN_SAMPLE_BYTES = 512,
    USUAL_STACK_BYTES = 32 << 10,
    LARGE_STACK_BYTES = 62 << 10, /* a record ends at 64 KiB, and the kernel leaves no room for what follows a stack */

    MIN_RING_BYTES = 16 << 10,
    USUAL_RING_BYTES = 512 << 10, /* what every user may lock for each CPU */
    MAX_RING_BYTES = 16 << 20,
    MAX_BYTES_OF_ALL_RINGS = 512 << 20,
    WAKEUPS_PER_RING = 4,

    /* How long the recorder may be kept waiting before a ring is full. */
    AMPLE_MS = 60,
    ENOUGH_MS = 25,
    LEAST_MS = 15,
};

#define TRAILER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static bool is_timer(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_probe(const struct precip_event_spec *spec)
{
    return spec->tracepoint || spec->attr.type == PERF_TYPE_TRACEPOINT || spec->attr.type == PERF_TYPE_BREAKPOINT ||
           !strcmp(spec->pmu, "uprobe") || !strcmp(spec->pmu, "kprobe");
}

bool spec_is_traced(const struct precip_event_spec *spec)
{
    return precip_builtin_is(spec->driver, &precip_tracer_driver);
}

/* Timers, probes and Arm's counters accept any precise_ip and ignore it. */
static void drop_idle_precision(const struct plan_context *context, struct precip_event_spec *spec)
{
    bool is_hardware = !spec->driver && !is_probe(spec) && spec->attr.type != PERF_TYPE_SOFTWARE;
    if (is_hardware && (context->hardware.max_precise || context->hardware.has_ibs))
        return;
    if (spec->attr.precise_ip && !spec->most_precise)
        precip_notice(&context->options->notices, "%s has no precise mode here, so it is recorded without one",
                      spec->name);
    spec->attr.precise_ip = 0;
    spec->most_precise = false;
}

static void set_rate(struct plan *plan, size_t position)
{
    const struct record_options *options = plan->context->options;
    struct precip_event_spec *spec = plan_spec(plan, position);
    struct perf_event_attr *attr = &spec->attr;
    if (spec->leader != position && plan_spec(plan, spec->leader)->sample_read) {
        attr->freq = attr->sample_period = 0;
    } else if (attr->sample_period) {
        return; /* its name gave one */
    } else if (options->period || spec_writes_aux(spec)) {
        attr->freq = 0;
        attr->sample_period = options->period ?: SPE_PERIOD;
    } else if (!plan->asked_hz && is_probe(spec)) {
        attr->freq = 0;
        attr->sample_period = 1;
    } else {
        attr->freq = 1;
        attr->sample_freq = plan->asked_hz ?: spec_is_traced(spec) ? PRECIP_TRACER_DEFAULT_HZ : plan->usual_hz;
        if (!plan->asked_hz && !spec->driver)
            precip_vec_push(&plan->usual_rate_specs, position);
    }
}

static void set_stacks(const struct plan_context *context, struct perf_event_attr *attr)
{
    enum call_graph method = context->options->call_graph;
    if (method == CALL_GRAPH_NONE || method == CALL_GRAPH_UNWIND) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = sizeof(uint64_t);
    }
    if (method == CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel || !context->kernel.samples_kernel;
    attr->exclude_callchain_user = method != CALL_GRAPH_FP;
    if (method == CALL_GRAPH_FP)
        attr->sample_max_stack = context->options->stack_limit;
    if (method == CALL_GRAPH_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS;
    }
}

/* A second set of registers makes every sample 5% dearer, and is of use only where there is code to correct. */
static bool needs_kernel_registers(const struct plan_context *context, const struct precip_event_spec *spec)
{
    const struct perf_event_attr *attr = &spec->attr;
    if (attr->exclude_kernel || !context->kernel.samples_kernel || spec->driver || is_probe(spec))
        return false;
    return context->kernel.shows_code || attr->exclude_user || attr->precise_ip || spec->most_precise;
}

static void set_fields(const struct plan_context *context, struct precip_event_spec *spec)
{
    const struct record_options *options = context->options;
    struct perf_event_attr *attr = &spec->attr;
    attr->sample_type |= PERF_SAMPLE_IP;
    if (spec_writes_aux(spec))
        return;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | options->extra_fields;
    attr->sample_regs_user = arch_host()->sample_regs_mask;
    if (needs_kernel_registers(context, spec)) {
        attr->sample_type |= PERF_SAMPLE_REGS_INTR;
        attr->sample_regs_intr = attr->sample_regs_user;
    }
    /* With PERIOD, a software event of fixed period is sampled every time that it happens. */
    if (attr->freq || attr->sample_period == 1 || is_timer(attr))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        attr->sample_type |= PERF_SAMPLE_ADDR;
    if (spec->sample_read) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_ID | (spec->group_size > 1 ? PERF_FORMAT_GROUP : 0);
    }
    if (options->branch_types) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = options->branch_types;
    }
    set_stacks(context, attr);
}

static void set_modes(const struct record_options *options, struct precip_event_spec *spec)
{
    if (!options->user_only && !options->kernel_only)
        return;
    spec->attr.exclude_kernel = spec->attr.exclude_hv = options->user_only;
    spec->attr.exclude_user = options->kernel_only;
    spec->modes_given = true;
}

/* What all events share, so that their records can lie in one ring and end alike. */
static void set_common(const struct plan *plan, size_t position, uint64_t trailer)
{
    const struct plan_context *context = plan->context;
    const struct record_options *options = context->options;
    struct precip_event_spec *spec = plan_spec(plan, position);
    struct perf_event_attr *attr = &spec->attr;
    attr->sample_type |= trailer;
    attr->sample_id_all = 1;
    attr->inherit = context->targets->inherit && !spec->system_wide;
    attr->disabled = spec->leader == position;
    attr->enable_on_exec = attr->disabled && context->targets->kind == TARGET_COMMAND && !spec->system_wide &&
                           (!options->delay_ms || position == plan->event_count);
    if (context->kernel.counts_lost || spec->driver)
        attr->read_format |= PERF_FORMAT_LOST;
    /* JIT compilers stamp their dumps with this clock; but SPE's time stamps convert only to the kernel's own. */
    attr->use_clockid = options->clock_given || !plan->has_aux;
    attr->clockid = options->clock_given ? options->clock : attr->use_clockid ? CLOCK_MONOTONIC : 0;
}

static void set_tracking(const struct plan *plan, struct precip_event_spec *spec)
{
    const struct plan_context *context = plan->context;
    struct perf_event_attr *attr = &spec->attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = (context->options->extra_fields & PERF_SAMPLE_ADDR) != 0;
    attr->context_switch = context->options->switch_events || plan->has_aux; /* SPE may not name its thread */
    attr->build_id = context->kernel.build_ids && !spec->driver;
    attr->ksymbol = context->kernel.samples_kernel && !spec->driver;
}

/*
 * The first event reports mappings and tasks if it is always on and everywhere. Copies of the stack can fill a ring
 * in milliseconds, and a lost mapping costs far more than a lost sample, so then these records get a ring apart.
 */
static bool needs_dummy(const struct plan *plan)
{
    const struct plan_context *context = plan->context;
    const struct precip_event_spec *first = plan_spec(plan, 0);
    if (first->driver)
        return !(precip_pmu_driver(first->driver)->capabilities & PRECIP_PMU_REPORTS_TASKS) ||
               context->options->delay_ms;
    return context->options->call_graph == CALL_GRAPH_UNWIND || context->options->delay_ms || plan->has_aux ||
           context->targets->cpus_chosen || context->targets->cgroups.len || first->cpus || plan->event_count > 1 ||
           !first->attr.freq;
}

static struct precip_error *choose_tracker(struct plan *plan)
{
    if (!needs_dummy(plan))
        return NULL;
    PRECIP_TRY(precip_event_list_parse(plan->list, "dummy:u"));
    plan->tracker = plan->event_count;
    if (plan->context->kernel.denied || spec_is_traced(plan_spec(plan, 0)))
        plan_spec(plan, plan->tracker)->driver = precip_builtin_pmu(&precip_tracer_driver);
    return NULL;
}

static uint64_t trailer_fields(const struct plan *plan)
{
    const struct targets *targets = plan->context->targets;
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (plan->context->options->extra_fields & TRAILER_FIELDS);
    if (plan->event_count > 1 || targets->pids.len || plan->has_aux)
        fields |= PERF_SAMPLE_IDENTIFIER;
    if (targets->kind == TARGET_CPUS || targets->cpus_chosen || plan->has_aux)
        fields |= PERF_SAMPLE_CPU;
    for (size_t i = 0; i < plan->event_count; i++) {
        if (plan_spec(plan, i)->attr.type == PERF_TYPE_TRACEPOINT)
            fields |= PERF_SAMPLE_CPU;
    }
    return fields;
}

/* On one busy CPU. The parts of a hybrid event never share one. */
static uint64_t samples_per_second(const struct plan *plan)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < plan->event_count; i++) {
        const struct precip_event_spec *spec = plan_spec(plan, i);
        const struct perf_event_attr *attr = &spec->attr;
        if (!attr->sample_period || spec_writes_aux(spec) || (i && plan_spec(plan, i - 1)->request == spec->request))
            continue;
        sum += attr->freq       ? attr->sample_freq
               : is_timer(attr) ? PRECIP_NS_PER_S / attr->sample_period
                                : UNKNOWN_RATE_HZ;
    }
    return MAX(sum, 1);
}

static size_t ample_ring_bytes(const struct plan *plan)
{
    const struct record_options *options = plan->context->options;
    uint64_t sample = options->call_graph == CALL_GRAPH_UNWIND ? options->stack_limit ?: LARGE_STACK_BYTES : 0;
    uint64_t wanted = (sample + PLAIN_SAMPLE_BYTES) * samples_per_second(plan) * AMPLE_MS / MS_PER_S;
    size_t most = MIN(MAX_RING_BYTES, MAX_BYTES_OF_ALL_RINGS / plan->context->targets->cpus.len);
    size_t bytes = USUAL_RING_BYTES;
    while (bytes < wanted && 2 * bytes <= most)
        bytes *= 2;
    return bytes;
}

/*
 * The kernel copies only as much of a stack as there is, but each sample takes the whole size asked for in its ring.
 * So a small ring first gets smaller copies, down to what nearly all programs need, and then fewer samples.
 */
static uint32_t fit_stacks(struct plan *plan)
{
    const struct record_options *options = plan->context->options;
    uint64_t room = plan->ring_bytes * MS_PER_S / ENOUGH_MS / samples_per_second(plan);
    uint64_t bytes = MIN(options->stack_limit ?: MAX(room, USUAL_STACK_BYTES), LARGE_STACK_BYTES);
    bytes = roundup(MIN(bytes, plan->ring_bytes / WAKEUPS_PER_RING), sizeof(uint64_t));
    while (plan->usual_rate_specs.len && !options->ring_bytes && plan->usual_hz / 2 >= LOWEST_USUAL_HZ &&
           bytes * samples_per_second(plan) * LEAST_MS / MS_PER_S > plan->ring_bytes) {
        plan->usual_hz /= 2;
        plan->slowed = true;
        precip_vec_each (position, &plan->usual_rate_specs)
            plan_spec(plan, *position)->attr.sample_freq = plan->usual_hz;
    }
    return bytes;
}

/* A timer cannot fire faster than it was asked to, so a ring of stack copies fills at a known pace. */
static unsigned safe_pause_ms(const struct plan *plan, uint32_t stack_bytes)
{
    for (size_t i = 0; i < plan->event_count; i++)
        if (!is_timer(&plan_spec(plan, i)->attr) || plan_spec(plan, i)->driver)
            return 0;
    uint64_t bytes_per_second = (stack_bytes + PLAIN_SAMPLE_BYTES) * samples_per_second(plan);
    int64_t ring_ms = (int64_t)MIN(plan->ring_bytes * MS_PER_S / bytes_per_second, MS_PER_S);
    return MAX(ring_ms / WAKEUPS_PER_RING, ring_ms - ENOUGH_MS - LEAST_MS);
}

static void fit_to_rings(struct plan *plan)
{
    bool unwinds = plan->context->options->call_graph == CALL_GRAPH_UNWIND;
    uint32_t stack_bytes = unwinds ? fit_stacks(plan) : sizeof(uint64_t);
    plan->safe_pause_ms = unwinds ? safe_pause_ms(plan, stack_bytes) : 0;
    for (size_t i = 0; i < plan->event_count; i++) {
        struct perf_event_attr *attr = &plan_spec(plan, i)->attr;
        attr->watermark = 1;
        attr->wakeup_watermark = plan->ring_bytes / WAKEUPS_PER_RING;
        if (attr->sample_type & PERF_SAMPLE_STACK_USER)
            attr->sample_stack_user = stack_bytes;
    }
}

bool plan_shrink_rings(struct plan *plan)
{
    if (plan->context->options->ring_bytes || plan->ring_bytes <= MAX(MIN_RING_BYTES, (size_t)getpagesize()))
        return false;
    plan->ring_bytes /= 2;
    fit_to_rings(plan);
    return true;
}

struct precip_error *plan_init(struct plan *plan, const struct plan_context *context, struct precip_event_list *list)
{
    const struct record_options *options = context->options;
    *plan = (struct plan){.context = context, .list = list, .event_count = precip_event_list_length(list)};
    uint64_t most_hz = precip_read_number(INT32_MAX, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (context->kernel.denied)
        most_hz = PRECIP_TRACER_MAX_HZ;
    plan->asked_hz = MIN(options->frequency_hz, most_hz);
    plan->usual_hz = MIN(USUAL_HZ, most_hz);
    for (size_t i = 0; i < plan->event_count; i++) {
        struct precip_event_spec *spec = plan_spec(plan, i);
        if (context->kernel.denied && is_timer(&spec->attr) && context->targets->kind != TARGET_CPUS)
            spec->driver = precip_builtin_pmu(&precip_tracer_driver);
        plan->has_aux |= spec_writes_aux(spec);
        set_modes(options, spec);
        drop_idle_precision(context, spec);
        set_rate(plan, i);
        set_fields(context, spec);
    }
    PRECIP_TRY(choose_tracker(plan));
    set_tracking(plan, plan_spec(plan, plan->tracker));
    uint64_t trailer = trailer_fields(plan);
    for (size_t i = 0; i < precip_event_list_length(list); i++)
        set_common(plan, i, trailer);
    plan->ring_bytes = options->ring_bytes ?: ample_ring_bytes(plan);
    fit_to_rings(plan);
    return NULL;
}

void plan_fini(struct plan *plan)
{
    precip_vec_fini(&plan->usual_rate_specs);
    *plan = (struct plan){0};
}

struct perf_event_attr plan_stored_attr(const struct plan *plan, size_t position)
{
    struct perf_event_attr attr = plan_spec(plan, position)->attr;
    attr.size = sizeof(attr);
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = !position;
    /* A call chain that holds user frames, although its attr excludes them, tells readers that it was unwound. */
    if (attr.exclude_callchain_user) {
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
        attr.sample_stack_user = 0;
    }
    if (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && attr.exclude_callchain_user) {
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = 0;
    }
    return attr;
}
