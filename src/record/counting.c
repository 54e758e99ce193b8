#include "record/counting.h"

#include <limits.h>

#include "base/clock.h"
#include "precip/pmu.h"
#include "record/counters.h"
#include "record/symbol_events.h"

enum { POLL_MS = 50 };

/** One run. */
struct run {
    const struct counting_options *options;
    struct targets *targets;
    struct counters *counters;
    struct counts *counts;
    uint64_t start_ns, interval_start_ns;
    bool cut_short; /* by a limit of the user's, so the command's end is no failure */
};

static struct precip_error *check_options(const struct counting_options *options, bool has_command)
{
    const struct target_options *targets = &options->targets;
    bool tasks = targets->pids || targets->tids;
    if (options->per_thread && !tasks)
        return precip_error_new(EINVAL, "--per-thread needs -p or -t");
    if (options->per_cpu && !targets->all_cpus && !targets->cpus && !targets->cgroups)
        return precip_error_new(EINVAL, "-A needs -a, -C or -G");
    if (tasks && targets->cpus)
        return precip_error_new(EINVAL, "-C cannot be combined with -p or -t");
    if (options->runs != 1 && (!has_command || options->interval_ms || options->per_thread))
        return precip_error_new(EINVAL, "-r needs a command, and cannot be combined with -I or --per-thread");
    if (options->max_intervals && !options->interval_ms)
        return precip_error_new(EINVAL, "--interval-count needs -I");
    if (MAX(options->interval_ms, MAX(options->delay_ms, options->timeout_ms)) > INT_MAX)
        return precip_error_new(ERANGE, "-I, -D and --timeout take at most %d milliseconds", INT_MAX);
    return NULL;
}

static struct precip_error *add_default_events(const struct counting_options *options, struct counter_plan *plan)
{
    static const char *const details[] = {
        "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
        "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
        "L1-dcache-prefetches,L1-dcache-prefetch-misses",
    };
    const struct target_options *targets = &options->targets;
    plan->first_default = precip_event_list_length(plan->events);
    if (!plan->first_default && !options->no_events) {
        bool on_cpus = targets->all_cpus || targets->cpus || targets->cgroups;
        PRECIP_TRY(precip_event_list_parse(plan->events, on_cpus ? "cpu-clock" : "task-clock"));
        PRECIP_TRY(precip_event_list_parse(
            plan->events, "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"));
    }
    for (size_t i = 0; i < MIN(options->detail, PRECIP_COUNT(details)); i++)
        PRECIP_TRY(precip_event_list_parse(plan->events, details[i]));
    plan->end_default = precip_event_list_length(plan->events);
    return NULL;
}

/** In perf's words. The caller frees. */
static char *subject_of(const struct target_options *targets, char *const *argv)
{
    if (targets->pids || targets->tids)
        return precip_format("%s id '%s'", targets->pids ? "process" : "thread", targets->pids ?: targets->tids);
    if (targets->cpus)
        return precip_format("'CPU(s) %s'", targets->cpus);
    if (targets->all_cpus || targets->cgroups)
        return precip_strdup("'system wide'");
    precip_autovec(char) words = {0};
    for (char *const *word = argv; *word; word++) {
        precip_vec_append(&words, *word, strlen(*word));
        precip_vec_push(&words, word[1] ? ' ' : '\0');
    }
    return precip_format("'%s'", words.items ?: "");
}

static double seconds_of(uint64_t ns)
{
    return (double)ns / PRECIP_NS_PER_S;
}

static struct precip_error *start(struct run *run, struct precip_event_list *events)
{
    struct targets *targets = run->targets;
    pid_t pid = targets->kind == TARGET_COMMAND ? workload_pid(targets->workload) : 0;
    int delay_ms = run->options->delay_ms;
    if (pid)
        precip_task_exec(pid, pid);
    run->start_ns = precip_now_ns();
    if (!delay_ms)
        PRECIP_TRY(counters_enable(run->counters));
    PRECIP_TRY(pid ? symbol_events_start(events, targets->workload) : targets_start(targets));
    if (!delay_ms)
        return NULL;
    targets_wait(targets, delay_ms, -1);
    run->start_ns = precip_now_ns();
    return counters_enable(run->counters);
}

/** Returns early with `ended` set if the targets end. */
static struct precip_error *wait_until(struct run *run, uint64_t deadline_ns, bool *ended)
{
    uint64_t longest_ms = counters_need_polling(run->counters) ? POLL_MS : INT_MAX;
    for (uint64_t now_ns; (now_ns = precip_now_ns()) < deadline_ns;) {
        uint64_t left_ms = (deadline_ns - now_ns - 1) / PRECIP_NS_PER_MS + 1;
        if ((*ended = targets_wait(run->targets, MIN(left_ms, longest_ms), -1)))
            return NULL;
        if (left_ms > longest_ms)
            PRECIP_TRY(counters_read(run->counters));
    }
    *ended = targets_wait(run->targets, 0, -1);
    return NULL;
}

static struct precip_error *report(struct run *run)
{
    struct counts *counts = run->counts;
    uint64_t now_ns = precip_now_ns();
    PRECIP_TRY(counters_read(run->counters));
    if (run->options->interval_ms) {
        counts->rows.len = 0;
        counts->elapsed_s = (struct mean){0};
        counts->seconds_since_start = seconds_of(now_ns - run->start_ns);
    }
    counters_report(run->counters, counts);
    mean_add(&counts->elapsed_s, seconds_of(now_ns - run->interval_start_ns));
    run->interval_start_ns = now_ns;
    if (run->options->interval_ms)
        run->cut_short = !run->options->on_interval(run->options->context, counts);
    return NULL;
}

static struct precip_error *measure(struct run *run)
{
    const struct counting_options *options = run->options;
    uint64_t end_ns = options->timeout_ms ? run->start_ns + options->timeout_ms * PRECIP_NS_PER_MS : UINT64_MAX;
    uint64_t step_ns = options->interval_ms * PRECIP_NS_PER_MS;
    bool ended = false;
    run->interval_start_ns = run->start_ns;
    for (uint64_t intervals = 1; !ended && !run->cut_short; intervals++) {
        uint64_t now_ns = precip_now_ns();
        uint64_t next_ns = step_ns ? now_ns + step_ns - (now_ns - run->start_ns) % step_ns : UINT64_MAX;
        PRECIP_TRY(wait_until(run, MIN(next_ns, end_ns), &ended));
        PRECIP_TRY(report(run));
        run->cut_short |= !ended && (next_ns >= end_ns || intervals == options->max_intervals);
    }
    return NULL;
}

static void add_usage(struct counts *counts, const struct rusage *usage)
{
    const double us_per_s = 1e6;
    mean_add(&counts->user_s, usage->ru_utime.tv_sec + usage->ru_utime.tv_usec / us_per_s);
    mean_add(&counts->system_s, usage->ru_stime.tv_sec + usage->ru_stime.tv_usec / us_per_s);
}

/** `last` is set if no run should follow. */
static struct precip_error *run_once(const struct counting_options *options, struct counter_plan *plan,
                                     char *const *argv, struct counts *counts, int *status, bool *last)
{
    precip_auto(targets) *targets = NULL;
    precip_auto(counters) *counters = NULL;
    PRECIP_TRY(targets_open(&options->targets, argv, &targets));
    bool launched = targets->kind == TARGET_COMMAND;
    pid_t attached = !launched && targets->threads.len ? targets->threads.items[0].thread.pid : 0;
    PRECIP_TRY(symbol_events_bind(plan->events, launched ? workload_program(targets->workload) : NULL, attached));
    PRECIP_TRY(counters_open(plan, targets, counts, &counters));
    struct run run = {.options = options, .targets = targets, .counters = counters, .counts = counts};
    PRECIP_TRY(start(&run, plan->events));
    PRECIP_TRY(measure(&run));
    counters_free(precip_move(&counters));
    int own_status = targets_finish(targets);
    *status = *status || run.cut_short ? *status : own_status;
    *last = targets->signal;
    if (launched)
        add_usage(counts, workload_usage(targets->workload));
    return NULL;
}

struct precip_error *counting_run(const struct counting_options *options, struct precip_event_list *events,
                                  char *const *argv, struct counts *counts, int *status)
{
    struct counter_plan plan = {
        .events = events,
        .per_cpu = options->per_cpu,
        .per_thread = options->per_thread,
        .unscaled = options->unscaled,
        .delayed = options->delay_ms,
    };
    PRECIP_TRY(check_options(options, *argv));
    PRECIP_TRY(add_default_events(options, &plan));
    precip_autofree char *subject = subject_of(&options->targets, argv);
    counts->subject = precip_string_intern(&counts->strings, subject);
    bool last = false;
    for (uint64_t runs = 0; !last && (!options->runs || runs < options->runs); runs++)
        PRECIP_TRY(run_once(options, &plan, argv, counts, status, &last));
    return NULL;
}
