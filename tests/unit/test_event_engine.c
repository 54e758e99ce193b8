/* What the kernel's software events cannot show: scarce counters, transactions, the registry and throttling. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/memory.h"
#include "events.h"

enum { COUNTERS = 2, PATIENCE_MS = 20000 };

/* Two counters. An event counts the test thread's nanoseconds on a CPU, times its config. */
static struct machine {
    struct precip_pmu *pmu;
    clockid_t clock;
    int claimed;
    bool refuse_commit;
    char log[64]; /* a letter for each call, while there is room */
} machine;

static void note(char letter)
{
    size_t length = strlen(machine.log);
    if (length + 1 < sizeof(machine.log))
        machine.log[length] = letter;
}

static void start_steady(struct precip_counter *counter, __attribute__((unused)) unsigned flags)
{
    *(uint64_t *)precip_counter_data(counter) = precip_clock_ns(machine.clock);
}

static void read_steady(struct precip_counter *counter)
{
    uint64_t *last_ns = precip_counter_data(counter), now_ns = precip_clock_ns(machine.clock);
    precip_counter_add(counter, (now_ns - *last_ns) * precip_counter_attr(counter)->config);
    *last_ns = now_ns;
}

static bool add_steady(struct precip_counter *counter, unsigned flags)
{
    note('a');
    if (machine.claimed == COUNTERS)
        return false;
    machine.claimed++;
    start_steady(counter, flags);
    return true;
}

static void del_steady(struct precip_counter *counter)
{
    note('d');
    read_steady(counter);
    machine.claimed--;
}

static void start_txn(__attribute__((unused)) struct precip_pmu *pmu, enum precip_transaction kind)
{
    note(kind == PRECIP_TXN_ADD ? '(' : '[');
}

static bool commit_txn(__attribute__((unused)) struct precip_pmu *pmu)
{
    note(')');
    return !machine.refuse_commit;
}

static void cancel_txn(__attribute__((unused)) struct precip_pmu *pmu)
{
    note('!');
}

static struct precip_pmu *registered[4];

static struct precip_pmu *add_pmu(struct precip_pmu_driver driver)
{
    size_t slot = 0;
    while (registered[slot])
        slot++;
    driver.size = sizeof(driver);
    driver.event_init = driver.event_init ? driver.event_init : accept_event;
    assert_ok(precip_pmu_register(&driver, &registered[slot]));
    return registered[slot];
}
#define PMU(...) add_pmu((struct precip_pmu_driver){__VA_ARGS__})

static struct perf_event_attr of_pmu(const struct precip_pmu *pmu, struct perf_event_attr attr)
{
    attr.type = precip_pmu_type(pmu);
    return attr;
}
#define ATTR(pmu, ...) of_pmu(pmu, (struct perf_event_attr){__VA_ARGS__})
#define STEADY(...) ATTR(steady_pmu(), .read_format = BOTH_TIMES, __VA_ARGS__)

static struct precip_pmu *steady_pmu(void)
{
    if (!machine.pmu) {
        pthread_getcpuclockid(pthread_self(), &machine.clock);
        machine.pmu = PMU(.name = "steady", .capabilities = PRECIP_PMU_REPORTS_TASKS, .counter_size = sizeof(uint64_t),
                          .add = add_steady, .del = del_steady, .start = start_steady, .read = read_steady,
                          .start_txn = start_txn, .commit_txn = commit_txn, .cancel_txn = cancel_txn);
    }
    return machine.pmu;
}

static struct precip_pmu *software_pmu(unsigned more_capabilities)
{
    return PMU(.name = "soft",
               .capabilities = PRECIP_PMU_SOFTWARE | PRECIP_PMU_SAMPLES | PRECIP_PMU_REPORTS_TASKS | more_capabilities);
}

static int clean_up(void **state)
{
    close_events(state);
    for (size_t i = 0; i < PRECIP_COUNT(registered) && registered[i]; i++)
        assert_ok(precip_pmu_unregister(precip_move(&registered[i])));
    assert_int_equal(machine.claimed, 0);
    machine = (struct machine){0};
    return 0;
}

static void burn_until_all_ran(struct precip_event **events, size_t count)
{
    for (size_t i = 0, waited_ms = 0; i < count; i++)
        while (count_of(events[i]).running_ns < 20 * PRECIP_NS_PER_MS) {
            assert_true((waited_ms += 10) < PATIENCE_MS);
            burn_ms(10);
        }
}

TEST(six_events_on_two_counters_are_within_two_percent)
{
    struct precip_event *events[6];
    for (size_t i = 0; i < PRECIP_COUNT(events); i++)
        events[i] = open_here(STEADY(.config = i + 1), NULL);
    uint64_t start_ns = precip_clock_ns(machine.clock);
    burn_ms(300);
    burn_until_all_ran(events, PRECIP_COUNT(events));
    double shares = 0;
    for (size_t i = 0; i < PRECIP_COUNT(events); i++) {
        struct precip_count count = count_of(events[i]);
        uint64_t estimate, truth = (precip_clock_ns(machine.clock) - start_ns) * (i + 1);
        assert_true(precip_count_estimate(&count, &estimate));
        assert_in_range(estimate, truth * 98 / 100, truth * 102 / 100);
        assert_true(count.running_ns < count.enabled_ns * 2 / 3);
        shares += (double)count.running_ns / (double)count.enabled_ns;
    }
    assert_true(shares > COUNTERS * 0.75 && shares < COUNTERS * 1.01);
}

TEST(a_large_group_gets_its_turn_whole)
{
    struct precip_event *events[] = {open_here(STEADY(.config = 1), NULL), open_here(STEADY(.disabled = true), NULL),
                                     open_here(STEADY(.config = 1), NULL)};
    struct precip_event *sibling = open_here(STEADY(.config = 1), events[1]);
    assert_ok(precip_event_enable(events[1], PRECIP_EVENT_ONLY));
    burn_until_all_ran(events, PRECIP_COUNT(events));
    assert_ok(precip_event_disable(events[1], PRECIP_EVENT_ONLY));
    assert_int_equal(count_of(sibling).running_ns, count_of(events[1]).running_ns);
    assert_true(count_of(sibling).running_ns < count_of(sibling).enabled_ns);
}

TEST(a_group_that_never_fits_is_not_counted)
{
    struct precip_event *leader = open_here(STEADY(.config = 1, .disabled = true), NULL);
    open_here(STEADY(.config = 1), leader);
    open_here(STEADY(.config = 1), leader);
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    struct precip_event *single = open_here(STEADY(.config = 1), NULL);
    burn_until_all_ran(&single, 1);
    struct precip_count count = count_of(leader);
    assert_true(count.enabled_ns > 0 && !count.value);
    assert_false(precip_count_estimate(&count, &count.value));
}

TEST(a_pinned_group_that_cannot_fit_ends_in_error)
{
    struct precip_event *flexible = open_here(STEADY(.config = 1), NULL);
    struct precip_event *first = open_here(STEADY(.pinned = true), NULL);
    struct precip_event *second = open_here(STEADY(.config = 1, .pinned = true, .disabled = true), NULL);
    open_here(STEADY(.config = 1), second);
    assert_ok(precip_event_enable(second, PRECIP_EVENT_ONLY));
    uint64_t words[8];
    size_t size = sizeof(words);
    assert_ok(precip_event_read_raw(second, words, &size));
    assert_int_equal(size, 0);
    assert_int_equal(count_of(first).running_ns > 0, true);

    close_early(first);
    assert_true(count_of(second).evicted);
    assert_ok(precip_event_enable(second, PRECIP_EVENT_ONLY));
    uint64_t flexible_ns = count_of(flexible).running_ns;
    burn_ms(20);
    struct precip_count count = count_of(second);
    assert_true(!count.evicted && count.value > 0 && count.running_ns == count.enabled_ns);
    assert_int_equal(count_of(flexible).running_ns, flexible_ns);
}

static bool is_running(struct precip_event *event)
{
    precip_engine_lock();
    uint64_t before_ns = count_of(event).running_ns;
    burn_ms(1);
    bool running = count_of(event).running_ns > before_ns;
    precip_engine_unlock();
    return running;
}

TEST(a_cpu_comes_before_its_tasks_and_pinned_before_flexible)
{
    struct precip_event *task_flexible = open_here(STEADY(.config = 1), NULL);
    precip_task_migrate(gettid(), 0);
    struct precip_event *cpu_flexible = open_on(STEADY(.config = 1), -1, 0, NULL);
    assert_true(is_running(task_flexible) && is_running(cpu_flexible));
    struct precip_event *task_pinned = open_here(STEADY(.pinned = true), NULL);
    assert_true(!is_running(task_flexible) && is_running(cpu_flexible) && is_running(task_pinned));
    open_on(STEADY(.pinned = true), -1, 0, NULL);
    assert_true(!is_running(cpu_flexible) && is_running(task_pinned));
    assert_true(is_running(open_on(STEADY(.pinned = true), -1, 0, NULL)));
    assert_true(count_of(task_pinned).evicted);
}

TEST(an_exclusive_group_shares_with_software_only)
{
    struct precip_event *exclusive = open_here(STEADY(.pinned = true, .exclusive = true), NULL);
    struct precip_event *other = open_here(STEADY(.config = 1), NULL);
    struct precip_event *software = open_here(ATTR(software_pmu(0), .read_format = BOTH_TIMES), NULL);
    assert_true(is_running(exclusive) && !is_running(other) && is_running(software));
    /* A hardware member makes the whole group wait. */
    open_here(STEADY(.config = 1), software);
    assert_false(is_running(software));
}

TEST(groups_go_on_and_are_read_in_transactions)
{
    struct perf_event_attr attr =
        ATTR(steady_pmu(), .pinned = true, .disabled = true, .read_format = PERF_FORMAT_GROUP);
    struct precip_event *leader = open_here(attr, NULL);
    open_here(STEADY(.config = 1), leader);
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    count_of(leader);
    assert_ok(precip_event_disable(leader, PRECIP_EVENT_ONLY));
    machine.refuse_commit = true;
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    open_here(STEADY(.config = 1), leader);
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    assert_string_equal(machine.log, "(aa)[)dd(aa)dd!(aaadd!");
}

TEST(capabilities_decide_the_errno)
{
    struct precip_pmu *plain = PMU(.name = "plain", .capabilities = PRECIP_PMU_EXCLUSIVE | PRECIP_PMU_TASKS_ONLY);
    struct precip_pmu *uncore = PMU(.name = "uncore", .capabilities = PRECIP_PMU_SYSTEM_WIDE);
    assert_int_equal(open_result(ATTR(plain, .sample_period = 1), 0, -1, NULL), EOPNOTSUPP);
    assert_int_equal(open_result(ATTR(plain, .exclude_kernel = true), 0, -1, NULL), EINVAL);
    assert_int_equal(open_result(ATTR(plain, 0), -1, 0, NULL), EINVAL);
    assert_int_equal(open_result(ATTR(uncore, 0), 0, -1, NULL), EINVAL);
    assert_int_equal(open_result(ATTR(uncore, 0), -1, 0, NULL), 0);
    struct precip_event *only = open_here(ATTR(plain, 0), NULL);
    assert_int_equal(open_result(ATTR(plain, 0), 0, -1, NULL), EBUSY);
    assert_int_equal(open_result(STEADY(.config = 1), 0, -1, only), EINVAL);
    assert_int_equal(open_result((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, 0, -1, only), EINVAL);
}

TEST(registers_by_name_and_type)
{
    enum { FIXED = 4242 };
    struct precip_pmu *fixed = PMU(.name = "fixed", .type = FIXED), *one = PMU(.name = "one"),
                      *two = PMU(.name = "two");
    struct precip_pmu_driver again = {.size = sizeof(again), .name = "one", .event_init = accept_event};
    assert_ptr_equal(precip_pmu_find("two"), two);
    assert_ptr_equal(precip_pmu_find_type(FIXED), fixed);
    assert_int_not_equal(precip_pmu_type(one), precip_pmu_type(two));
    assert_fails(precip_pmu_register(&again, NULL), EEXIST);
    again.name = "other";
    again.type = FIXED;
    assert_fails(precip_pmu_register(&again, NULL), EEXIST);
    again.size = offsetof(struct precip_pmu_driver, event_init);
    assert_fails(precip_pmu_register(&again, NULL), EINVAL);
    open_here(ATTR(one, 0), NULL);
    assert_fails(precip_pmu_unregister(one), EBUSY);
}

static struct precip_error *forward_to_config(struct precip_counter *counter)
{
    precip_counter_attr(counter)->type = precip_counter_attr(counter)->config;
    return precip_error_new(ENOENT, "not mine");
}

static struct precip_error *decline(__attribute__((unused)) struct precip_counter *counter)
{
    return precip_error_new(ENOENT, "not mine");
}

TEST(lookup_forwards_and_falls_through)
{
    struct precip_pmu *forwarder = PMU(.name = "forwarder", .event_init = forward_to_config);
    uint32_t steady = precip_pmu_type(steady_pmu());
    assert_int_equal(precip_event_attr(open_here(ATTR(forwarder, .config = steady), NULL))->type, steady);
    assert_int_equal(open_result(ATTR(forwarder, .config = precip_pmu_type(forwarder)), 0, -1, NULL), ENOENT);

    struct perf_event_attr stranger = {.type = 0x7fff, .exclude_kernel = true};
    if (open_result(stranger, 0, -1, NULL) != ENOENT)
        skip_because("perf_event_open is denied");
    PMU(.name = "declines", .capabilities = PRECIP_PMU_OTHER_TYPES, .event_init = decline);
    assert_int_equal(open_result(stranger, 0, -1, NULL), ENOENT);
    PMU(.name = "accepts", .capabilities = PRECIP_PMU_OTHER_TYPES | PRECIP_PMU_EXCLUDES);
    assert_int_equal(open_result(stranger, 0, -1, NULL), 0);
}

static struct precip_counter *last_counter;

static struct precip_error *remember_counter(struct precip_counter *counter)
{
    last_counter = counter;
    return NULL;
}

static struct precip_event *open_sampler(struct perf_event_attr attr, unsigned capabilities)
{
    capabilities |= PRECIP_PMU_SOFTWARE | PRECIP_PMU_SAMPLES | PRECIP_PMU_REPORTS_TASKS;
    return open_here(of_pmu(PMU(.name = "sampler", .capabilities = capabilities, .event_init = remember_counter), attr),
                     NULL);
}
#define SAMPLER(...) open_sampler((struct perf_event_attr){__VA_ARGS__}, 0)

TEST(too_many_overflows_are_throttled_until_the_next_tick)
{
    struct precip_ring *ring = map_pages(SAMPLER(.sample_period = 1), 16);
    for (unsigned tries = 0; precip_counter_overflow(last_counter, NULL); tries++) {
        assert_true(tries < 10000000);
        count_records(ring, PERF_RECORD_SAMPLE);
    }
    for (unsigned waited_ms = 0; !precip_counter_overflow(last_counter, NULL); waited_ms++) {
        assert_true(waited_ms < PATIENCE_MS);
        usleep(1000);
    }
    assert_non_null(next_body(ring, PERF_RECORD_THROTTLE));
    assert_int_equal(precip_ring_next(ring)->type, PERF_RECORD_UNTHROTTLE);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), 1);
}

TEST(the_period_settles_at_the_frequency)
{
    enum { FREQUENCY = 1000, BURN_MS = 300 };
    struct precip_ring *ring =
        map_pages(SAMPLER(.sample_freq = FREQUENCY, .freq = true, .sample_type = PERF_SAMPLE_PERIOD), 16);
    uint64_t start_ns = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID), last_ns = start_ns, weight = 0;
    while (last_ns - start_ns < BURN_MS * PRECIP_NS_PER_MS) {
        uint64_t now_ns = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        precip_counter_hit(last_counter, now_ns - last_ns, NULL);
        last_ns = now_ns;
    }
    size_t samples = 0;
    for (const uint64_t *body; (body = next_body(ring, PERF_RECORD_SAMPLE)); samples++)
        weight += *body;
    assert_in_range(samples, BURN_MS / 2, BURN_MS * 3);
    assert_in_range(weight, (last_ns - start_ns) * 9 / 10, last_ns - start_ns);
}

TEST(a_clock_turns_its_frequency_into_a_period)
{
    open_sampler((struct perf_event_attr){.sample_freq = 4000, .freq = true}, PRECIP_PMU_NANOSECONDS);
    assert_int_equal(precip_counter_period(last_counter), 250000);
}

TEST(lays_out_stacks_and_registers)
{
    uint64_t fields = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
                      PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
    struct precip_ring *ring =
        map_pages(SAMPLER(.sample_period = 1, .sample_type = fields, .sample_regs_user = 0x25, .sample_stack_user = 16,
                          .sample_max_stack = 2, .branch_sample_type = PERF_SAMPLE_BRANCH_ANY),
                  1);
    const uint64_t words[] = {11, 12, 13};
    struct precip_pmu_sample sample = {
        .size = sizeof(sample),
        .weight = 99,
        .regs = words,
        .reg_count = 3,
        .stack = words,
        .stack_size = sizeof(words),
        .callchain = words,
        .callchain_length = 3,
        .raw = "\1",
        .raw_size = 1,
        .branches = &(struct perf_branch_entry){.from = 5, .to = 6},
        .branch_count = 1,
    };
    assert_true(precip_counter_overflow(last_counter, &sample));
    const uint64_t expected[] = {3,
                                 PERF_CONTEXT_USER,
                                 11,
                                 12,
                                 UINT64_C(1) << 32 | 4,
                                 1,
                                 5,
                                 6,
                                 0,
                                 PERF_SAMPLE_REGS_ABI_64,
                                 11,
                                 13,
                                 0,
                                 16,
                                 11,
                                 12,
                                 16,
                                 99};
    const struct perf_event_header *record = precip_ring_next(ring);
    assert_int_equal(record->size, sizeof(*record) + sizeof(expected));
    assert_memory_equal(record + 1, expected, sizeof(expected));
}

TEST(an_oversized_sample_is_cut_or_lost)
{
    static const char bytes[2 * UINT16_MAX];
    struct precip_event *event = SAMPLER(.sample_period = 1, .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER,
                                         .sample_stack_user = 65528, .read_format = PERF_FORMAT_LOST);
    struct precip_ring *ring = map_pages(event, 32);
    struct precip_pmu_sample sample = {
        .size = sizeof(sample), .stack = bytes, .stack_size = sizeof(bytes), .raw = bytes};
    precip_counter_overflow(last_counter, &sample);
    sample.raw_size = sizeof(bytes);
    precip_counter_overflow(last_counter, &sample);
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), 1);
    assert_int_equal(count_of(event).lost, 1);
}

TEST(writes_names_and_mappings_where_asked)
{
    struct precip_event *event =
        SAMPLER(.comm = true, .mmap2 = true, .sample_id_all = true, .sample_type = PERF_SAMPLE_IDENTIFIER);
    struct precip_ring *ring = map_pages(event, 1);
    struct precip_task_mapping mapping = {.size = sizeof(mapping), .start = 7, .prot = PROT_READ, .path = "/data"};
    precip_task_comm(gettid(), "8 bytes.", true);
    precip_task_mmap(gettid(), &mapping);
    mapping.prot = PROT_EXEC;
    mapping.path = "";
    precip_task_mmap(gettid(), &mapping);
    const uint64_t *name = next_body(ring, PERF_RECORD_COMM);
    assert_string_equal((const char *)(name + 1), "8 bytes.");
    assert_int_equal(name[3], precip_event_id(event));
    const uint64_t *code = next_body(ring, PERF_RECORD_MMAP2);
    assert_int_equal(code[1], 7);
    assert_string_equal((const char *)(code + 8), "//anon");
    assert_null(precip_ring_next(ring));
}

TEST(exec_by_a_thread_keeps_its_counters)
{
    enum { PROCESS = INT32_MAX - 3, THREAD };
    struct precip_pmu *pmu = software_pmu(0);
    struct precip_event *all = open_here(ATTR(pmu, .inherit = true), NULL);
    struct precip_event *threads = open_here(ATTR(pmu, .inherit = true, .inherit_thread = true), NULL);
    struct precip_event *until_exec = open_here(ATTR(pmu, .inherit = true, .remove_on_exec = true), NULL);
    struct precip_pmu_sample in_process = {.size = sizeof(in_process), .tid = PROCESS};
    precip_task_fork(gettid(), PROCESS, PROCESS);
    precip_task_fork(gettid(), PROCESS, PROCESS);
    precip_task_fork(PROCESS, PROCESS, THREAD);
    precip_pmu_hit(pmu, 0, 1, &in_process);
    precip_task_exec(PROCESS, THREAD);
    precip_pmu_hit(pmu, 0, 10, &in_process);
    assert_int_equal(count_of(all).value, 11);
    assert_int_equal(count_of(threads).value, 0);
    assert_int_equal(count_of(until_exec).value, 1);
}

static void *hit_once(void *pmu)
{
    precip_pmu_hit(pmu, 0, 1, NULL);
    return NULL;
}

TEST(a_short_thread_inherits_at_its_first_hit)
{
    struct precip_pmu *pmu = PMU(.name = "hits", .capabilities = PRECIP_PMU_SOFTWARE, .event_init = accept_event);
    struct precip_event *event = open_here((struct perf_event_attr){.type = precip_pmu_type(pmu), .inherit = 1}, NULL);
    for (int i = 0; i < 10; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, hit_once, pmu), 0);
        pthread_join(thread, NULL);
    }
    assert_int_equal(count_of(event).value, 10);
}

static struct precip_error *count_tasks(struct precip_counter *counter)
{
    precip_counter_add(counter, 1);
    return NULL;
}

static pid_t fork_sleeper(void)
{
    pid_t child = fork();
    if (!child)
        _exit(sleep(PATIENCE_MS / 1000));
    return child;
}

static void end_child(pid_t child)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

TEST(finds_unreported_children_and_exits_in_proc)
{
    if (access("/proc/thread-self/children", R_OK))
        skip_because("this kernel does not list children");
    struct precip_pmu *pmu = PMU(.name = "tasks", .capabilities = PRECIP_PMU_SOFTWARE, .event_init = count_tasks);
    pid_t older = fork_sleeper();
    struct precip_event *tree = open_here(ATTR(pmu, .inherit = true), NULL),
                        *of_older = open_on(ATTR(pmu, 0), older, -1, NULL);
    pid_t younger = fork_sleeper();
    for (unsigned waited_ms = 0; count_of(tree).value < 2 && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    end_child(older);
    end_child(younger);
    struct pollfd polled = {precip_event_fd(of_older), POLLIN, 0};
    assert_int_equal(poll(&polled, 1, PATIENCE_MS), 1);
    assert_true(polled.revents & POLLHUP);
    assert_int_equal(count_of(tree).value, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(six_events_on_two_counters_are_within_two_percent, clean_up),
        cmocka_unit_test_teardown(a_large_group_gets_its_turn_whole, clean_up),
        cmocka_unit_test_teardown(a_group_that_never_fits_is_not_counted, clean_up),
        cmocka_unit_test_teardown(a_pinned_group_that_cannot_fit_ends_in_error, clean_up),
        cmocka_unit_test_teardown(a_cpu_comes_before_its_tasks_and_pinned_before_flexible, clean_up),
        cmocka_unit_test_teardown(an_exclusive_group_shares_with_software_only, clean_up),
        cmocka_unit_test_teardown(groups_go_on_and_are_read_in_transactions, clean_up),
        cmocka_unit_test_teardown(capabilities_decide_the_errno, clean_up),
        cmocka_unit_test_teardown(registers_by_name_and_type, clean_up),
        cmocka_unit_test_teardown(lookup_forwards_and_falls_through, clean_up),
        cmocka_unit_test_teardown(too_many_overflows_are_throttled_until_the_next_tick, clean_up),
        cmocka_unit_test_teardown(the_period_settles_at_the_frequency, clean_up),
        cmocka_unit_test_teardown(a_clock_turns_its_frequency_into_a_period, clean_up),
        cmocka_unit_test_teardown(lays_out_stacks_and_registers, clean_up),
        cmocka_unit_test_teardown(an_oversized_sample_is_cut_or_lost, clean_up),
        cmocka_unit_test_teardown(writes_names_and_mappings_where_asked, clean_up),
        cmocka_unit_test_teardown(exec_by_a_thread_keeps_its_counters, clean_up),
        cmocka_unit_test_teardown(a_short_thread_inherits_at_its_first_hit, clean_up),
        cmocka_unit_test_teardown(finds_unreported_children_and_exits_in_proc, clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
