/*
 * One suite, run twice: on the kernel's page-fault event, and on an in-process PMU that is told of the same faults.
 * The kernel also sees the few faults of the test itself, so counts are compared within SLACK.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/memory.h"
#include "events.h"

enum { BATCH = 400, SLACK = BATCH / 3, NO_SUCH_PID = INT32_MAX, WORD = sizeof(uint64_t) };

static struct precip_pmu *engine_pmu; /* NULL while the kernel is tested */

static struct perf_event_attr faults(struct perf_event_attr attr)
{
    attr.type = engine_pmu ? precip_pmu_type(engine_pmu) : PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.exclude_kernel = true;
    return attr;
}
#define FAULTS(...) faults((struct perf_event_attr){__VA_ARGS__})

static void report_fault(pid_t pid, pid_t tid, uint64_t address)
{
    struct precip_pmu_sample sample = {.size = sizeof(sample), .pid = pid, .tid = tid, .ip = 1, .addr = address};
    if (engine_pmu)
        precip_pmu_hit(engine_pmu, PERF_COUNT_SW_PAGE_FAULTS, 1, &sample);
}

/* Returns the first address. A sanitizer's checks would fault too. */
__attribute__((no_sanitize("address"))) static uint64_t cause(size_t count)
{
    size_t page = getpagesize();
    char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (volatile char *at = memory; at < memory + count * page; at += page) {
        *at = 1;
        report_fault(0, 0, (uintptr_t)at);
    }
    munmap(memory, count * page);
    return (uintptr_t)memory;
}

#define assert_batches(value, batches)                                                                                 \
    assert_in_range(value, (batches)*BATCH, (batches)*BATCH + ((batches) ? SLACK : 0))

struct thread {
    pthread_t handle;
    pid_t parent, tid;
    unsigned descendants;
    pthread_barrier_t *meeting; /* where it waits twice after its work, if not NULL */
};

static void start_thread(struct thread *thread);

/* A join returns before the kernel has finished with the thread's events. */
static void join_thread(struct thread *thread)
{
    pthread_join(thread->handle, NULL);
    while (!tgkill(getpid(), thread->tid, 0))
        sched_yield();
}

static void *run_thread(void *given)
{
    struct thread *thread = given;
    thread->tid = gettid();
    precip_task_fork(thread->parent, getpid(), thread->tid);
    cause(BATCH);
    if (thread->descendants) {
        struct thread child = {.descendants = thread->descendants - 1};
        start_thread(&child);
        join_thread(&child);
    }
    for (int i = 0; thread->meeting && i < 2; i++)
        pthread_barrier_wait(thread->meeting);
    precip_task_exit(thread->tid);
    return NULL;
}

static void start_thread(struct thread *thread)
{
    thread->parent = gettid();
    pthread_create(&thread->handle, NULL, run_thread, thread);
}

static pid_t run_threads(unsigned generations)
{
    struct thread thread = {.descendants = generations - 1};
    start_thread(&thread);
    join_thread(&thread);
    return thread.tid;
}

TEST(counts_only_while_enabled)
{
    struct precip_event *at_once = open_here(FAULTS(0), NULL), *later = open_here(FAULTS(.disabled = true), NULL);
    cause(BATCH);
    assert_batches(count_of(later).value, 0);
    assert_ok(precip_event_enable(later, PRECIP_EVENT_ONLY));
    cause(BATCH);
    assert_ok(precip_event_disable(later, PRECIP_EVENT_ONLY));
    cause(BATCH);
    assert_batches(count_of(later).value, 1);
    assert_batches(count_of(at_once).value, 3);
}

TEST(times_follow_the_task_and_survive_a_reset)
{
    struct precip_event *event = open_here(FAULTS(.disabled = true, .read_format = BOTH_TIMES), NULL);
    burn_ms(2);
    assert_int_equal(count_of(event).enabled_ns, 0);
    uint64_t start_ns = precip_now_ns(), sleep_ns = 30 * PRECIP_NS_PER_MS;
    assert_ok(precip_event_enable(event, PRECIP_EVENT_ONLY));
    cause(BATCH);
    burn_ms(10);
    nanosleep(&(struct timespec){.tv_nsec = (long)sleep_ns}, NULL);
    assert_ok(precip_event_disable(event, PRECIP_EVENT_ONLY));
    struct precip_count count = count_of(event);
    assert_in_range(count.enabled_ns, 9 * PRECIP_NS_PER_MS, precip_now_ns() - start_ns - sleep_ns / 2);
    assert_int_equal(count.running_ns, count.enabled_ns);
    assert_ok(precip_event_reset(event, PRECIP_EVENT_ONLY));
    assert_int_equal(count_of(event).value, 0);
    assert_int_equal(count_of(event).enabled_ns, count.enabled_ns);
}

TEST(siblings_follow_their_leader)
{
    struct precip_event *leader = open_here(FAULTS(.disabled = true), NULL);
    struct precip_event *on = open_here(FAULTS(.read_format = BOTH_TIMES), leader);
    struct precip_event *off = open_here(FAULTS(.disabled = true), leader);
    cause(BATCH);
    assert_int_equal(count_of(on).enabled_ns, 0);
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    cause(BATCH);
    assert_batches(count_of(on).value, 1);
    assert_batches(count_of(off).value, 0);
    assert_ok(precip_event_disable(on, PRECIP_WHOLE_GROUP));
    assert_ok(precip_event_reset(off, PRECIP_WHOLE_GROUP));
    cause(BATCH);
    assert_batches(count_of(leader).value + count_of(on).value, 0);
    assert_ok(precip_event_enable(off, PRECIP_EVENT_ONLY));
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    cause(BATCH);
    assert_batches(count_of(off).value, 1);
    assert_batches(count_of(on).value, 0);
}

TEST(siblings_outlive_their_leader)
{
    struct precip_event *leader = open_here(FAULTS(0), NULL);
    struct precip_event *first = open_here(FAULTS(.read_format = PERF_FORMAT_GROUP), leader);
    open_here(FAULTS(0), leader);
    cause(BATCH);
    close_early(leader);
    struct precip_count counts[3];
    size_t length = PRECIP_COUNT(counts);
    assert_ok(precip_event_read_group(first, counts, &length));
    assert_int_equal(length, 1);
    assert_batches(count_of(first).value, 1);
}

static void check_read_format(uint64_t format)
{
    struct precip_event *leader = open_here(FAULTS(.read_format = format), NULL);
    cause(BATCH);
    struct precip_event *sibling = open_here(FAULTS(.read_format = format), leader);
    assert_ok(precip_event_disable(leader, PRECIP_EVENT_ONLY));
    bool grouped = format & PERF_FORMAT_GROUP;
    size_t times = __builtin_popcountll(format & BOTH_TIMES);
    size_t each = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    uint64_t words[16];
    size_t size = sizeof(words);
    assert_ok(precip_event_read_raw(leader, words, &size));
    assert_int_equal(size, WORD * (grouped ? 1 + times + 2 * each : times + each));
    assert_batches(words[grouped ? 1 + times : 0], 1);
    size -= WORD;
    assert_fails(precip_event_read_raw(leader, words, &size), ENOSPC);

    struct precip_count count = count_of(leader);
    assert_batches(count.value, 1);
    assert_int_equal(count.enabled_ns > 0, !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED));
    assert_int_equal(count.running_ns > 0, !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING));
    assert_int_equal(count.lost, 0);
    assert_true(count_of(sibling).value < SLACK);
    assert_int_equal(count_of(sibling).id, format & PERF_FORMAT_ID ? precip_event_id(sibling) : 0);
    close_events(NULL);
}

TEST(reads_in_every_format)
{
    for (uint64_t format = 0; format < PERF_FORMAT_LOST << 1; format++)
        check_read_format(format);
}

TEST(refuses_bad_attrs)
{
    const struct perf_event_attr invalid[] = {
        {.sample_type = UINT64_C(1) << 60},
        {.read_format = 1 << 20},
        {.sample_period = UINT64_C(1) << 63},
        {.sample_freq = INT32_MAX, .freq = true},
        {.sample_type = PERF_SAMPLE_REGS_USER},
        {.sample_type = PERF_SAMPLE_STACK_USER, .sample_stack_user = 12},
        {.sample_type = PERF_SAMPLE_STACK_USER, .sample_stack_user = 1 << 16},
        {.sample_type = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT},
        {.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_USER},
        {.sample_type = PERF_SAMPLE_READ, .inherit = true},
        {.inherit_thread = true},
        {.remove_on_exec = true, .enable_on_exec = true},
        {.sigtrap = true},
        {.use_clockid = true, .clockid = CLOCK_THREAD_CPUTIME_ID},
    };
    for (size_t i = 0; i < PRECIP_COUNT(invalid); i++)
        if (open_result(faults(invalid[i]), 0, -1, NULL) != EINVAL)
            fail_msg("attr %zu was not refused with EINVAL", i);
    assert_int_equal(open_result(FAULTS(.size = 8), 0, -1, NULL), E2BIG);
    assert_int_equal(open_result(FAULTS(.size = PERF_ATTR_SIZE_VER0), 0, -1, NULL), 0);
    struct perf_event_attr unknown = FAULTS(0);
    unknown.config = 999;
    assert_int_equal(open_result(unknown, 0, -1, NULL), ENOENT);
}

TEST(refuses_bad_targets_and_groups)
{
    struct precip_event *leader = open_here(FAULTS(0), NULL), *sibling = open_here(FAULTS(0), leader);
    assert_int_equal(open_result(FAULTS(0), -1, -1, NULL), EINVAL);
    assert_int_equal(open_result(FAULTS(0), 0, 1 << 20, NULL), EINVAL);
    assert_int_equal(open_result(FAULTS(0), NO_SUCH_PID, -1, NULL), ESRCH);
    assert_int_equal(open_result(FAULTS(0), 0, -1, sibling), EINVAL);
    assert_int_equal(open_result(FAULTS(0), 0, 0, leader), EINVAL);
    assert_int_equal(open_result(FAULTS(.pinned = true), 0, -1, leader), EINVAL);
    assert_int_equal(open_result(FAULTS(.exclusive = true), 0, -1, leader), EINVAL);
    assert_int_equal(open_result(FAULTS(.inherit = true), 0, -1, leader), EINVAL);
    assert_int_equal(open_result(FAULTS(.use_clockid = true, .clockid = CLOCK_BOOTTIME), 0, -1, leader), EINVAL);
}

TEST(refuses_bad_controls)
{
    struct precip_event *counting = open_here(FAULTS(0), NULL), *sampling = open_here(FAULTS(.sample_period = 1), NULL);
    struct precip_event *inherited = open_here(FAULTS(.sample_period = 1, .inherit = true), NULL);
    struct precip_event *backward = open_here(FAULTS(.sample_period = 1, .write_backward = true), NULL);
    assert_fails(precip_event_refresh(counting, 1), EINVAL);
    assert_fails(precip_event_refresh(inherited, 1), EINVAL);
    assert_fails(precip_event_set_period(counting, 1), EINVAL);
    assert_fails(precip_event_set_period(sampling, 0), EINVAL);
    assert_fails(precip_event_set_period(sampling, UINT64_C(1) << 63), EINVAL);
    assert_fails(precip_event_set_filter(sampling, "x"), EINVAL);
    assert_fails(precip_event_pause_output(sampling, true), EINVAL);
    assert_fails(precip_event_set_output(counting, sampling), EINVAL);
    map_pages(sampling, 1);
    map_pages(counting, 1);
    assert_fails(precip_event_set_output(counting, sampling), EINVAL);
    assert_fails(precip_event_set_output(backward, sampling), EINVAL);
    assert_fails(
        precip_event_map(backward, &(struct precip_map_options){sizeof(struct precip_map_options), .pages = 3}, NULL),
        EINVAL);
}

TEST(sums_live_and_exited_children)
{
    run_threads(2); /* so that their stacks are mapped */
    struct precip_event *own = open_here(FAULTS(0), NULL);
    struct precip_event *all = open_here(FAULTS(.inherit = true, .read_format = PERF_FORMAT_GROUP), NULL);
    struct precip_event *sibling = open_here(FAULTS(.inherit = true, .read_format = PERF_FORMAT_GROUP), all);
    run_threads(2);
    pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, NULL, 2);
    struct thread live = {.meeting = &meeting};
    start_thread(&live);
    pthread_barrier_wait(&meeting);
    uint64_t total = count_of(all).value, of_sibling = count_of(sibling).value;
    assert_ok(precip_event_reset(all, PRECIP_EVENT_ONLY));
    uint64_t after_reset = count_of(all).value;
    pthread_barrier_wait(&meeting);
    join_thread(&live);
    assert_true(count_of(own).value < SLACK);
    assert_in_range(total, 3 * BATCH, 4 * BATCH - 1);
    assert_in_range(of_sibling, 3 * BATCH, 4 * BATCH - 1);
    assert_in_range(after_reset, 2 * BATCH, 3 * BATCH - 1);
}

TEST(children_inherit_being_disabled)
{
    struct precip_event *event = open_here(FAULTS(.inherit = true, .disabled = true, .read_format = BOTH_TIMES), NULL);
    run_threads(1);
    assert_int_equal(count_of(event).value, 0);
    assert_int_equal(count_of(event).enabled_ns, 0);
}

/* Returns the descriptor whose closing lets the child exec. */
static int fork_waiting_child(pid_t *child)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    if (!(*child = fork())) {
        close(ends[1]);
        if (!read(ends[0], &(char){0}, 1))
            execlp("true", "true", NULL);
        _exit(1);
    }
    close(ends[0]);
    return ends[1];
}

TEST(exec_enables_and_exit_hangs_up)
{
    pid_t child;
    int gate = fork_waiting_child(&child);
    struct precip_event *by_exec = open_on(FAULTS(.disabled = true, .enable_on_exec = true), child, -1, NULL);
    struct precip_event *never = open_on(FAULTS(.disabled = true), child, -1, NULL);
    map_pages(by_exec, 1);
    report_fault(child, child, 0);
    assert_int_equal(count_of(by_exec).value, 0);
    assert_int_equal(poll_now(by_exec), 0);
    close(gate);
    precip_task_exec(child, child);
    report_fault(child, child, 0);
    waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    precip_task_exit(child);
    waitpid(child, NULL, 0);
    assert_true(count_of(by_exec).value > 0);
    assert_int_equal(count_of(never).value, 0);
    assert_true(poll_now(by_exec) & POLLHUP);
}

static void stay_on_this_cpu(cpu_set_t *before)
{
    cpu_set_t one = {0};
    sched_getaffinity(0, sizeof(*before), before);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
}

TEST(is_enabled_but_not_running_on_another_cpu)
{
    cpu_set_t before;
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
        skip_because("there is only one CPU");
    stay_on_this_cpu(&before);
    struct precip_event *here = open_on(FAULTS(0), 0, sched_getcpu(), NULL);
    struct precip_event *elsewhere = open_on(FAULTS(.read_format = BOTH_TIMES), 0, !sched_getcpu(), NULL);
    cause(BATCH);
    struct precip_count count = count_of(elsewhere);
    sched_setaffinity(0, sizeof(before), &before);
    assert_batches(count_of(here).value, 1);
    assert_true(count.enabled_ns > 0 && !count.running_ns && !count.value);
    assert_false(precip_count_estimate(&count, &count.value));
}

TEST(copies_write_to_the_original_ring)
{
    cpu_set_t before;
    stay_on_this_cpu(&before);
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    struct perf_event_attr attr =
        FAULTS(.sample_period = BATCH / 2, .sample_type = fields, .inherit = true, .inherit_stat = true, .task = true);
    struct precip_event *event = open_on(attr, 0, engine_pmu ? -1 : sched_getcpu(), NULL);
    struct precip_ring *ring = map_pages(event, 1);
    pid_t tid = run_threads(1);
    sched_setaffinity(0, sizeof(before), &before);
    size_t seen[PERF_RECORD_MAX] = {0};
    for (const struct perf_event_header *record; (record = precip_ring_next(ring));) {
        const uint32_t *ids = (const uint32_t *)(record + 1);
        bool about_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
        seen[record->type] += ids[0] == (uint32_t)getpid() && ids[about_task ? 2 : 1] == (uint32_t)tid;
        if (record->type == PERF_RECORD_SAMPLE)
            assert_int_equal(((const uint64_t *)ids)[1], precip_event_id(event));
    }
    assert_in_range(seen[PERF_RECORD_SAMPLE], 1, 2);
    assert_int_equal(seen[PERF_RECORD_FORK], 1);
    assert_int_equal(seen[PERF_RECORD_EXIT], 1);
    /* Some kernels leave this one out. */
    assert_in_range(seen[PERF_RECORD_READ], engine_pmu != NULL, 1);
}

static uint64_t count_batch(struct precip_event *event, size_t faults_to_cause)
{
    assert_ok(precip_event_reset(event, PRECIP_EVENT_ONLY));
    assert_ok(precip_event_enable(event, PRECIP_EVENT_ONLY));
    for (size_t done = 0; done < faults_to_cause; done += BATCH)
        cause(MIN(BATCH, faults_to_cause - done));
    assert_ok(precip_event_disable(event, PRECIP_EVENT_ONLY));
    return count_of(event).value;
}

TEST(samples_once_a_period)
{
    struct precip_event *event = open_here(FAULTS(.sample_period = 10, .disabled = true), NULL);
    struct precip_ring *ring = map_pages(event, 1);
    uint64_t count = count_batch(event, BATCH);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), count / 10);
    assert_ok(precip_event_set_period(event, 50));
    count = count_batch(event, BATCH);
    assert_in_range(count_records(ring, PERF_RECORD_SAMPLE), count / 50, count / 50 + 1);
}

TEST(lays_out_a_sample)
{
    uint64_t fields = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                      PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ |
                      PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT;
    struct precip_event *event = open_here(FAULTS(.sample_period = 1, .sample_type = fields, .use_clockid = true,
                                                  .clockid = CLOCK_MONOTONIC, .read_format = PERF_FORMAT_ID),
                                           NULL);
    struct precip_ring *ring = map_pages(event, 4);
    uint64_t start_ns = precip_now_ns(), address = cause(1), id = precip_event_id(event), position = 0;
    const uint64_t *body;
    do
        position++;
    while ((body = next_body(ring, PERF_RECORD_SAMPLE)) && body[4] != address);
    if (!body) {
        fail_msg("the fault was not sampled");
        return;
    }
    const struct perf_event_header *header = (const struct perf_event_header *)body - 1;
    assert_int_equal(header->misc & PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_USER);
    assert_in_range(body[3], start_ns, precip_now_ns());
    uint64_t task = (uint64_t)gettid() << 32 | getpid(), empty_raw = 4;
    uint64_t expected[] = {id, body[1], task, body[3], address, id, id, body[7], 1, body[9], id, empty_raw, 0};
    assert_int_equal(header->size, sizeof(*header) + sizeof(expected));
    assert_memory_equal(body, expected, sizeof(expected));
    assert_in_range(body[9], position, position + SLACK);
}

TEST(refreshes_add_up_and_run_out)
{
    struct precip_event *event = open_here(FAULTS(.sample_period = 20, .disabled = true), NULL);
    struct precip_ring *ring = map_pages(event, 1);
    assert_ok(precip_event_refresh(event, 2));
    assert_ok(precip_event_refresh(event, 1));
    cause(BATCH);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), 3);
    assert_in_range(count_of(event).value, 3 * 20, 4 * 20 - 1);
    assert_ok(precip_event_refresh(event, 1));
    cause(BATCH);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), 1);
}

TEST(weights_add_up_in_frequency_mode)
{
    struct precip_event *event =
        open_here(FAULTS(.sample_freq = 2000, .freq = true, .sample_type = PERF_SAMPLE_PERIOD, .disabled = true), NULL);
    struct precip_ring *ring = map_pages(event, 32);
    uint64_t count = count_batch(event, 50 * BATCH), weight = 0, samples = 0, longest = 0;
    for (const uint64_t *body; (body = next_body(ring, PERF_RECORD_SAMPLE)); samples++) {
        if (!samples)
            assert_int_equal(*body, 1);
        weight += *body;
        longest = MAX(longest, *body);
    }
    assert_in_range(samples, 2, count / 4);
    assert_in_range(weight + 2 * longest, count / 2, count + 4 * longest);
}

#define SAMPLE_EVERY_FAULT .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR, .disabled = true
enum { ADDRESS_SAMPLE_BYTES = 2 * WORD };

TEST(a_full_ring_drops_the_new_and_says_so)
{
    struct precip_event *event = open_here(FAULTS(SAMPLE_EVERY_FAULT, .read_format = PERF_FORMAT_LOST), NULL);
    struct precip_ring *ring = map_pages(event, 1);
    size_t capacity = (getpagesize() - 1) / ADDRESS_SAMPLE_BYTES;
    uint64_t lost = count_batch(event, capacity + BATCH) - capacity;
    assert_int_equal(count_of(event).lost, lost);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), capacity);
    uint64_t count = count_batch(event, 10);
    const uint64_t *notice = next_body(ring, PERF_RECORD_LOST);
    assert_non_null(notice);
    assert_memory_equal(notice, ((uint64_t[]){precip_event_id(event), lost}), 2 * WORD);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), count);
}

TEST(a_paused_ring_loses_records)
{
    struct precip_event *event = open_here(FAULTS(SAMPLE_EVERY_FAULT), NULL);
    struct precip_ring *ring = map_pages(event, 1);
    assert_ok(precip_event_pause_output(event, true));
    uint64_t lost = count_batch(event, 10);
    assert_null(precip_ring_next(ring));
    assert_ok(precip_event_pause_output(event, false));
    count_batch(event, 1);
    const uint64_t *notice = next_body(ring, PERF_RECORD_LOST);
    assert_non_null(notice);
    assert_int_equal(notice[1], lost);
}

TEST(an_overwriting_ring_keeps_the_newest)
{
    struct precip_event *event = open_here(FAULTS(SAMPLE_EVERY_FAULT, .write_backward = true), NULL);
    struct precip_map_options options = {.size = sizeof(options), .pages = 1, .overwrite = true};
    struct precip_ring *ring;
    size_t page = getpagesize(), capacity = page / ADDRESS_SAMPLE_BYTES, in_order = 0;
    assert_ok(precip_event_map(event, &options, &ring));
    assert_ok(precip_event_enable(event, PRECIP_EVENT_ONLY));
    uint64_t expected = cause(2 * capacity) + (2 * capacity - 1) * page;
    assert_ok(precip_event_disable(event, PRECIP_EVENT_ONLY));
    for (const uint64_t *body; (body = next_body(ring, PERF_RECORD_SAMPLE));)
        in_order += *body == expected - in_order * page;
    assert_in_range(in_order, capacity - SLACK / 2, capacity);
    assert_null(precip_ring_next(ring));
    uint64_t count = count_batch(event, 5);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), count);
}

TEST(events_share_a_ring)
{
    struct perf_event_attr attr = FAULTS(.sample_period = 10, .sample_type = PERF_SAMPLE_IDENTIFIER, .disabled = true);
    struct precip_event *owner = open_here(attr, NULL), *guest = open_here(attr, NULL);
    struct precip_ring *ring = map_pages(owner, 1);
    assert_ok(precip_event_set_output(guest, owner));
    uint64_t of_owner = count_batch(owner, BATCH) / 10, of_guest = count_batch(guest, BATCH / 2) / 10;
    for (const uint64_t *body; (body = next_body(ring, PERF_RECORD_SAMPLE));) {
        of_owner -= *body == precip_event_id(owner);
        of_guest -= *body == precip_event_id(guest);
    }
    assert_true(!of_owner && !of_guest);
    close_early(owner);
    assert_batches(count_batch(guest, BATCH), 1);
}

static void check_wakeup(struct perf_event_attr attr, size_t samples_needed)
{
    struct precip_event *event = open_here(attr, NULL);
    struct precip_ring *ring = map_pages(event, 1);
    count_batch(event, samples_needed / 2);
    assert_int_equal(poll_now(event), 0);
    count_batch(event, samples_needed / 2 + 2);
    assert_int_equal(poll_now(event), POLLIN);
    count_records(ring, PERF_RECORD_SAMPLE);
    assert_int_equal(poll_now(event), 0);
}

TEST(wakes_by_samples_bytes_or_half_a_ring)
{
    check_wakeup(FAULTS(SAMPLE_EVERY_FAULT, .wakeup_events = 40), 40);
    check_wakeup(FAULTS(SAMPLE_EVERY_FAULT, .watermark = true, .wakeup_watermark = 60 * ADDRESS_SAMPLE_BYTES), 60);
    check_wakeup(FAULTS(SAMPLE_EVERY_FAULT), getpagesize() / 2 / ADDRESS_SAMPLE_BYTES);
}

TEST(reading_oneself_falls_back_to_a_read)
{
    struct precip_event *event = open_here(FAULTS(0), NULL);
    struct precip_count count;
    map_pages(event, 0);
    cause(BATCH);
    assert_ok(precip_event_read_self(event, &count));
    assert_batches(count.value, 1);
}

static struct precip_error *accept_faults(struct precip_counter *counter)
{
    return precip_counter_attr(counter)->config == PERF_COUNT_SW_PAGE_FAULTS ? NULL : precip_error_new(ENOENT, "no");
}

static int use_engine(__attribute__((unused)) void **state)
{
    static const struct precip_pmu_driver driver = {
        .size = sizeof(driver),
        .name = "faults",
        .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_SAMPLES | PRECIP_PMU_EXCLUDES | PRECIP_PMU_REPORTS_TASKS,
        .event_init = accept_faults,
    };
    assert_ok(precip_pmu_register(&driver, &engine_pmu));
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(counts_only_while_enabled, close_events),
        cmocka_unit_test_teardown(times_follow_the_task_and_survive_a_reset, close_events),
        cmocka_unit_test_teardown(siblings_follow_their_leader, close_events),
        cmocka_unit_test_teardown(siblings_outlive_their_leader, close_events),
        cmocka_unit_test_teardown(reads_in_every_format, close_events),
        cmocka_unit_test_teardown(refuses_bad_attrs, close_events),
        cmocka_unit_test_teardown(refuses_bad_targets_and_groups, close_events),
        cmocka_unit_test_teardown(refuses_bad_controls, close_events),
        cmocka_unit_test_teardown(sums_live_and_exited_children, close_events),
        cmocka_unit_test_teardown(children_inherit_being_disabled, close_events),
        cmocka_unit_test_teardown(exec_enables_and_exit_hangs_up, close_events),
        cmocka_unit_test_teardown(is_enabled_but_not_running_on_another_cpu, close_events),
        cmocka_unit_test_teardown(copies_write_to_the_original_ring, close_events),
        cmocka_unit_test_teardown(samples_once_a_period, close_events),
        cmocka_unit_test_teardown(lays_out_a_sample, close_events),
        cmocka_unit_test_teardown(refreshes_add_up_and_run_out, close_events),
        cmocka_unit_test_teardown(weights_add_up_in_frequency_mode, close_events),
        cmocka_unit_test_teardown(a_full_ring_drops_the_new_and_says_so, close_events),
        cmocka_unit_test_teardown(a_paused_ring_loses_records, close_events),
        cmocka_unit_test_teardown(an_overwriting_ring_keeps_the_newest, close_events),
        cmocka_unit_test_teardown(events_share_a_ring, close_events),
        cmocka_unit_test_teardown(wakes_by_samples_bytes_or_half_a_ring, close_events),
        cmocka_unit_test_teardown(reading_oneself_falls_back_to_a_read, close_events),
    };
    int failed = 0, denied = open_result(FAULTS(.read_format = PERF_FORMAT_LOST), 0, -1, NULL);
    if (denied)
        print_message("skipped the kernel's half: perf_event_open is denied, or older than Linux 6.0\n");
    else
        failed = cmocka_run_group_tests_name("kernel", tests, NULL, NULL);
    return failed + cmocka_run_group_tests_name("engine", tests, use_engine, NULL);
}
