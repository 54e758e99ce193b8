/*
 * At each tick of the wall clock, interrupts the threads that may be on a CPU. A sleeping thread is never disturbed,
 * and where there are many it is not even looked at: it goes dormant until its process's clock shows unexplained time.
 */
#include <sys/ptrace.h>

#include "base/clock.h"
#include "pmu/tracer/tracer.h"

enum { FEW_TRACEES = 16, SWEEP_LOOKS_PER_TICK = 64 };
#define DORMANT_AFTER_NS (20 * PRECIP_NS_PER_MS)
/* A thread that is owed samples works in bursts, which are over before a sweep could find it. */
#define OWED_DORMANT_AFTER_NS (2 * PRECIP_NS_PER_S)

static void interrupt_if_running(struct tracer *tracer, struct tracee *tracee)
{
    struct precip_task_stat stat;
    if (!precip_procfs_stat(tracee->stat_fd, tracee->tid, &stat))
        return;
    if (stat.state != 'R') {
        tracee->rested_turns = tracee->times.turns;
    } else if (!ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL)) {
        tracee->state = TRACEE_INTERRUPTED;
        tracer->last_interrupted = tracee->tid;
        tracer->interrupts++;
    }
    if (strcmp(stat.comm, tracee->stat.comm) != 0)
        precip_task_comm(tracee->tid, stat.comm, false);
    tracee->stat = stat;
}

static void look(struct tracer *tracer, struct tracee *tracee, uint64_t now_ns)
{
    if (!precip_tracee_read_times(tracee))
        return;
    bool has_run = tracee->times.turns != tracee->rested_turns;
    bool is_owed = tracee->times.running_ns > tracee->charged_ns + tracer->period_ns;
    if (has_run) {
        interrupt_if_running(tracer, tracee);
        tracee->ticked_ns = tracer->tick_ns;
        tracee->displaced = tracee->stat.cpu == tracer->tick_cpu;
        tracee->active_ns = now_ns = precip_now_ns();
    }
    tracee->dormant = tracer->tracees.len > FEW_TRACEES &&
                      now_ns > tracee->active_ns + (is_owed ? OWED_DORMANT_AFTER_NS : DORMANT_AFTER_NS);
    if (has_run || tracee->dormant)
        precip_tracee_keep_files(tracer, tracee, has_run);
}

static bool sweep_reaches(struct tracee *tracee, unsigned *looks_left)
{
    struct tracee_process *process = tracee->process;
    if (tracee->swept_ns == process->sweep_ns)
        return false;
    if (!*looks_left) {
        process->sweep_unfinished = true;
        return false;
    }
    --*looks_left;
    tracee->swept_ns = process->sweep_ns;
    return true;
}

static void plan_sweep(struct tracee_process *process)
{
    /* What a whole sweep has not found belongs to threads that ended, or that nobody follows. */
    if (!process->sweep_unfinished)
        process->explained_ns = MAX(process->explained_ns, process->sweep_ns);
    if (process->clock_ns <= process->explained_ns)
        process->sweep_ns = 0;
    else if (!process->sweep_unfinished)
        process->sweep_ns = process->clock_ns;
}

static bool is_watched(const struct tracee *tracee)
{
    return tracee->state == TRACEE_RUNNING && precip_tracee_period(tracee);
}

static void sweep(struct tracer *tracer, uint64_t now_ns)
{
    unsigned looks_left = SWEEP_LOOKS_PER_TICK;
    precip_vec_each (slot, &tracer->tracees) {
        struct tracee *tracee = slot->tracee;
        if (tracee->dormant && tracee->process->sweep_ns && is_watched(tracee) && sweep_reaches(tracee, &looks_left))
            look(tracer, tracee, now_ns);
    }
}

/* Leaves out those that this tick has found to have run. */
static void look_at_awake(struct tracer *tracer, uint64_t now_ns, bool were_running)
{
    precip_vec_each (slot, &tracer->tracees) {
        struct tracee *tracee = slot->tracee;
        if (!tracee->dormant && tracee->active_ns <= now_ns && (tracee->stat.state == 'R') == were_running &&
            is_watched(tracee))
            look(tracer, tracee, now_ns);
        tracee->process->has_dormant |= tracee->dormant;
    }
}

void precip_tracer_tick(struct tracer *tracer)
{
    uint64_t now_ns = precip_now_ns();
    /* The clocks come first, so that the threads read afterwards explain all that they ran. */
    precip_vec_each (process, &tracer->processes) {
        (*process)->clock_ns = (*process)->has_dormant ? precip_process_cpu_ns((*process)->pid) : 0;
        (*process)->has_dormant = (*process)->sweep_unfinished = false;
    }
    /* An interrupted thread stands still until the tick is over, so those that are likely to run come last. */
    sweep(tracer, now_ns);
    look_at_awake(tracer, now_ns, false);
    look_at_awake(tracer, now_ns, true);
    precip_vec_each (process, &tracer->processes)
        plan_sweep(*process);
}

static bool reports_mappings(const struct tracee *tracee)
{
    for (const struct tracee_counter *link = tracee->counters; link; link = link->next) {
        const struct perf_event_attr *attr = precip_counter_attr(link->counter);
        if (link->running && (attr->mmap || attr->mmap2))
            return true;
    }
    return false;
}

void precip_tracer_idle_tick(struct tracer *tracer)
{
    precip_vec_each (slot, &tracer->tracees) {
        struct tracee *tracee = slot->tracee;
        if (tracee->tid == tracee->process->pid && reports_mappings(tracee))
            precip_maps_refresh(&tracee->process->maps, tracee->tid);
    }
}
