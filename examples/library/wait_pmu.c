/*
 * A PMU driver for the time that threads spend off the CPU, from /proc and without privileges.
 *
 *     cc -shared -fPIC wait_pmu.c -o wait_pmu.so
 *     precip stat --pmu ./wait_pmu.so -e wait/blocked/,wait/runqueue/ -- COMMAND
 *     precip record --pmu ./wait_pmu.so -e wait/blocked/ -g -- COMMAND
 *
 * The samples of wait/blocked/ show where threads sleep.
 */
#include <asm/perf_regs.h>
#include <errno.h>
#include <fcntl.h>
#include <precip/pmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __aarch64__
enum { STACK_POINTER = PERF_REG_ARM64_SP, PROGRAM_COUNTER = PERF_REG_ARM64_PC };
#else
enum { STACK_POINTER = PERF_REG_X86_SP, PROGRAM_COUNTER = PERF_REG_X86_IP };
#endif

enum { BLOCKED, RUNQUEUE, EVENT_COUNT };
enum { LINE_SIZE = 256, STACK_SIZE = 1 << 16 };

struct state {
    int64_t counted_ns; /* what total_ns() gave at the last read */
    int64_t polled_ns;
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Returns the bytes read; 0 once the thread has ended. */
static size_t read_proc(struct precip_counter *counter, const char *file, off_t offset, void *buffer, size_t size)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", precip_counter_pid(counter), precip_counter_tid(counter), file);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t got = pread(fd, buffer, size, offset);
    close(fd);
    return got < 0 ? 0 : got;
}

/* A total with an arbitrary start. A thread is blocked whenever it neither runs nor waits to run. */
static bool total_ns(struct precip_counter *counter, int64_t *total)
{
    char line[LINE_SIZE] = "", *rest;
    if (!read_proc(counter, "schedstat", 0, line, sizeof(line) - 1))
        return false;
    int64_t ran_ns = strtoll(line, &rest, 10), queued_ns = strtoll(rest, NULL, 10);
    *total = precip_counter_attr(counter)->config == RUNQUEUE ? queued_ns : now_ns() - ran_ns - queued_ns;
    return true;
}

static struct precip_error *event_init(struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_counter_attr(counter);
    int64_t total;
    if (attr->config >= EVENT_COUNT)
        return precip_error_new(ENOENT, "the wait PMU has no event %llu", attr->config);
    if (attr->config == RUNQUEUE && attr->sample_period)
        return precip_error_new(EOPNOTSUPP, "the time on the run queue can be counted, but not sampled");
    if (!total_ns(counter, &total))
        return precip_error_new(ENODEV, "the thread has no schedstat file in /proc");
    return NULL;
}

static void start(struct precip_counter *counter, unsigned flags)
{
    (void)flags;
    struct state *state = precip_counter_data(counter);
    total_ns(counter, &state->counted_ns);
    state->polled_ns = now_ns();
}

static void read_counter(struct precip_counter *counter)
{
    struct state *state = precip_counter_data(counter);
    int64_t total;
    /* A sampling counter counts by its hits. The kernel's figures lag, so the total can seem to fall. */
    if (precip_counter_period(counter) || !total_ns(counter, &total) || total < state->counted_ns)
        return;
    precip_counter_add(counter, total - state->counted_ns);
    state->counted_ns = total;
}

/* The file says "running", or ends with the stack pointer and the program counter of a sleeping thread. */
static bool sleeps_at(struct precip_counter *counter, uint64_t *regs)
{
    char line[LINE_SIZE] = "";
    read_proc(counter, "syscall", 0, line, sizeof(line) - 1);
    for (char *at = line; (at = strstr(at, " 0x"));) {
        regs[STACK_POINTER] = regs[PROGRAM_COUNTER];
        regs[PROGRAM_COUNTER] = strtoull(at, &at, 16);
    }
    return regs[PROGRAM_COUNTER];
}

static void poll_counter(struct precip_counter *counter)
{
    static char stack[STACK_SIZE]; /* the engine's lock guards it */
    struct state *state = precip_counter_data(counter);
    uint64_t regs[PROGRAM_COUNTER + 1] = {0};
    int64_t elapsed_ns = now_ns() - state->polled_ns;
    state->polled_ns += elapsed_ns;
    if (!sleeps_at(counter, regs))
        return;
    size_t wanted = precip_counter_attr(counter)->sample_stack_user;
    struct precip_pmu_sample sample = {
        .size = sizeof(sample),
        .misc = PERF_RECORD_MISC_EXACT_IP, /* there is no skid to correct */
        .ip = regs[PROGRAM_COUNTER],
        .regs = regs,
        .reg_count = PROGRAM_COUNTER + 1,
        .stack = stack,
        .stack_size = read_proc(counter, "mem", (off_t)regs[STACK_POINTER], stack, wanted % sizeof(stack)),
    };
    precip_counter_hit(counter, elapsed_ns, &sample);
}

const struct precip_pmu_driver precip_pmu_plugin = {
    .size = sizeof(precip_pmu_plugin),
    .name = "wait",
    .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_SAMPLES | PRECIP_PMU_NANOSECONDS | PRECIP_PMU_WALL_CLOCK |
                    PRECIP_PMU_TASKS_ONLY | PRECIP_PMU_EXCLUDES,
    .formats = (const struct precip_pmu_format[]){{"event", "config:0-7"}, {0}},
    .events =
        (const struct precip_pmu_event[]){
            {"blocked", "event=0", "time asleep, on I/O, locks or timers", "msec", 1e-6},
            {"runqueue", "event=1", "time ready to run, waiting for a CPU", "msec", 1e-6},
            {0},
        },
    .counter_size = sizeof(struct state),
    .event_init = event_init,
    .start = start,
    .read = read_counter,
    .poll = poll_counter,
};
