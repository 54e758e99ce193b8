/*
 * A thread that a tick finds on a CPU gets one sample, as under a timer. Ticks come late or not at all when the CPUs
 * are busy, so each thread's samples are also held to the CPU time that the scheduler has counted for it.
 */
#include "base/clock.h"
#include "pmu/tracer/tracer.h"

enum {
    MAX_ADVANCE_TICKS = 2, /* how far samples may run ahead of CPU time */
    USUAL_LAG_TICKS = 16,  /* how far they may be behind at the end, without a loss being reported */
    CHANCE_DIVISOR = 32,   /* and by what part of their time, for many tasks together */
};

/* A debt is spread over several stops, so that no one place gets it all. An old one says nothing of the present. */
#define MAX_PAYMENT_NS (10 * PRECIP_NS_PER_MS)
#define MAX_DEBT_NS (100 * PRECIP_NS_PER_MS)
#define RETURN_NS (250 * PRECIP_NS_PER_US)
#define SYSTEM_TIME_STEP_NS (10 * PRECIP_NS_PER_MS)

/**
 * Stops gather at system calls: threads sleep and are preempted there, and a stop that is on its way takes effect at
 * the next one. So such a stop counts only if the call was at work when the tick came, and only as far as the kernel's
 * own account of system time bears it out.
 */
static bool call_took_the_time(const struct tracee *tracee, const struct tracee_call *call, bool waited)
{
    /* The thread that the tracer has displaced is back at once; others were preempted earlier. */
    bool was_displaced = tracee->displaced && precip_now_ns() - tracee->active_ns < RETURN_NS;
    return call->result != -EINTR && !precip_tracee_restarts(call->result) && (!waited || was_displaced) &&
           tracee->charged_system_ns < tracee->stat.own.system_ns + SYSTEM_TIME_STEP_NS;
}

static void lose(const struct tracee *tracee, uint64_t missed_ns)
{
    for (const struct tracee_counter *link = tracee->counters; link; link = link->next) {
        uint64_t period_ns = precip_tracee_counter_period(link);
        if (period_ns && missed_ns >= period_ns)
            precip_counter_lose(link->counter, missed_ns / period_ns);
    }
}

static void write_off_old_debt(struct tracee *tracee, uint64_t tick_ns)
{
    uint64_t running_ns = tracee->times.running_ns;
    if (running_ns > tracee->charged_ns + MAX(MAX_DEBT_NS, USUAL_LAG_TICKS * tick_ns)) {
        lose(tracee, running_ns - tick_ns - tracee->charged_ns);
        tracee->charged_ns = running_ns - tick_ns;
    }
}

/** How many ticks this stop stands for. */
static int64_t ticks_earned(const struct tracer *tracer, struct tracee *tracee, const struct tracee_call *call)
{
    struct precip_task_times before = tracee->times;
    if (!precip_tracee_read_times(tracee))
        return 0;
    tracee->rested_turns = tracee->times.turns;
    /* A wait that began after the tick was for the tracer, or for whoever came next. */
    bool was_on_cpu = tracee->times.queued_ns - before.queued_ns <= precip_now_ns() - tracee->ticked_ns;
    if (call && !(was_on_cpu && call_took_the_time(tracee, call, tracee->times.turns != before.turns)))
        return 0;
    write_off_old_debt(tracee, tracer->period_ns);
    int64_t owed = (int64_t)(tracee->times.running_ns - tracee->charged_ns) / (int64_t)tracer->period_ns;
    int64_t most = MAX(MAX_PAYMENT_NS / tracer->period_ns, MAX_ADVANCE_TICKS);
    return MIN(MAX(owed, was_on_cpu && owed > -MAX_ADVANCE_TICKS), most);
}

static size_t walk_frame_pointers(struct tracer *tracer, const struct precip_pmu_sample *sample, size_t max_length)
{
    uint64_t sp = sample->regs[TRACEE_SP], frame[2] = {sample->regs[TRACEE_FP], sample->ip};
    size_t length = 0;
    for (uint64_t floor = sp; length < max_length && frame[1];) {
        tracer->chain[length++] = precip_tracee_code_address(frame[1]);
        uint64_t address = frame[0];
        if (address < floor || address % sizeof(uint64_t) || sample->regs_32_bit)
            break;
        floor = address + sizeof(frame);
        if (address - sp + sizeof(frame) <= sample->stack_size)
            memcpy(frame, (const char *)sample->stack + (address - sp), sizeof(frame));
        else if (precip_tracee_read(sample->tid, address, frame, sizeof(frame)) < sizeof(frame))
            break;
    }
    return length;
}

/** Copies what the most demanding counter wants of the thread's stack. */
static void capture_stack(struct tracer *tracer, const struct tracee *tracee, struct precip_pmu_sample *sample)
{
    size_t bytes = 0, frames = 0;
    for (const struct tracee_counter *link = tracee->counters; link; link = link->next) {
        const struct perf_event_attr *attr = precip_counter_attr(link->counter);
        if (attr->sample_type & PERF_SAMPLE_STACK_USER)
            bytes = MAX(bytes, attr->sample_stack_user);
        if ((attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_user)
            frames = MAX(frames, (size_t)attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
    }
    sample->stack = tracer->stack;
    if (bytes)
        sample->stack_size =
            precip_tracee_read(tracee->tid, sample->regs[TRACEE_SP], tracer->stack, MIN(bytes, sizeof(tracer->stack)));
    if (frames) {
        sample->callchain = tracer->chain;
        sample->callchain_length = walk_frame_pointers(tracer, sample, MIN(frames, TRACER_CHAIN_LENGTH));
    }
}

static void advance(struct tracee_counter *link, uint64_t tick_ns, struct precip_pmu_sample *sample, bool in_kernel)
{
    const struct perf_event_attr *attr = precip_counter_attr(link->counter);
    uint64_t period_ns = precip_tracee_counter_period(link);
    if (!period_ns)
        return;
    link->progress_ns += tick_ns;
    sample->period = link->progress_ns - link->progress_ns % period_ns;
    link->progress_ns %= period_ns;
    if (sample->period && !(in_kernel ? attr->exclude_kernel : attr->exclude_user))
        precip_counter_overflow(link->counter, sample);
}

void precip_tracer_sample(struct tracer *tracer, struct tracee *tracee, const struct user_regs_struct *regs,
                          const struct tracee_call *call)
{
    int64_t ticks = tracer->period_ns ? ticks_earned(tracer, tracee, call) : 0;
    if (!ticks)
        return;
    uint64_t values[TRACEE_REG_COUNT];
    uint64_t abi = precip_tracee_perf_regs(regs, values);
    struct precip_pmu_sample sample = {
        .size = sizeof(sample),
        .pid = tracee->process->pid,
        .tid = tracee->tid,
        .cpu = tracee->stat.cpu,
        .ip = values[TRACEE_IP],
        .regs = values,
        .reg_count = TRACEE_REG_COUNT,
        .regs_32_bit = abi == PERF_SAMPLE_REGS_ABI_32,
    };
    precip_maps_check(&tracee->process->maps, tracee->tid, sample.ip, tracee->stat.address_space_bytes);
    capture_stack(tracer, tracee, &sample);
    tracee->charged_ns += ticks * tracer->period_ns;
    tracee->charged_system_ns += call ? ticks * tracer->period_ns : 0;
    while (ticks--)
        for (struct tracee_counter *link = tracee->counters; link; link = link->next)
            advance(link, tracer->period_ns, &sample, call != NULL);
}

void precip_tracer_settle(struct tracer *tracer, const struct tracee_counter *link)
{
    struct tracee *tracee = link->tracee;
    if (!tracee || !precip_tracee_counter_period(link))
        return;
    /* A short task gets a sample too many or too few by chance, so only the sum over many tells of a loss. */
    tracer->unsampled_ns += (int64_t)(link->counted_ns - tracee->charged_ns);
    tracer->settled_ns += link->counted_ns - MIN(link->counted_ns, link->started_ns);
    tracee->charged_ns = link->counted_ns;
    if (tracer->unsampled_ns > (int64_t)(USUAL_LAG_TICKS * tracer->period_ns + tracer->settled_ns / CHANCE_DIVISOR)) {
        lose(tracee, tracer->unsampled_ns);
        tracer->unsampled_ns = tracer->settled_ns = 0;
    }
}
