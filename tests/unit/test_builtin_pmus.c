/* The tracer and proc PMUs on a child process. Where the kernel's task-clock is allowed, it takes the same tests. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "event/procfs.h"
#include "events.h"
#include "pmu/builtin.h"
#include "pmu/tracer/machine.h"
#include "record/access.h"

#define WORK_NS (40 * PRECIP_NS_PER_MS)
#define PERIOD_NS PRECIP_NS_PER_MS
#define MARK UINT64_C(0x1122334455667788)
enum { RING_PAGES = 64, STACK_BYTES = 64, MAX_EVENTS = 4 };

static struct precip_pmu *pmu; /* NULL for the kernel */
static struct precip_event *events[MAX_EVENTS];
static pid_t child;
static int channel;

#ifdef __x86_64__
enum { MARKED_REG = PERF_REG_X86_BX };
#define SPIN_WITH_MARK "mov %0, %%rbx; push %%rbx; 1: jmp 1b"
#else
enum { MARKED_REG = PERF_REG_ARM64_X19 };
#define SPIN_WITH_MARK "mov x19, %0; str x19, [sp, #-16]!; 1: b 1b"
#endif

/* Works for a while at each 'w', and at 's' spins for good with the mark in a register and on top of its stack. */
static _Noreturn void obey(int orders)
{
    for (char order; read(orders, &order, 1) == 1;) {
        if (order == 's')
            __asm__ volatile(SPIN_WITH_MARK : : "r"(MARK));
        for (uint64_t end_ns = precip_clock_ns(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;
             precip_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
            for (volatile int i = 0; i < 100000; i++) {
            }
        if (write(orders, &order, 1) != 1)
            break;
    }
    _exit(0);
}

static int start_child(__attribute__((unused)) void **state)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    if (!(child = fork())) {
        close(ends[0]);
        obey(ends[1]);
    }
    close(ends[1]);
    channel = ends[0];
    return 0;
}

static void close_all(void)
{
    for (size_t i = 0; i < MAX_EVENTS; i++)
        precip_event_close(precip_move(&events[i]));
}

static int end_child(__attribute__((unused)) void **state)
{
    close_all();
    close(channel);
    if (child) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return 0;
}

static void work(void)
{
    char done;
    assert_int_equal(write(channel, "w", 1), 1);
    assert_int_equal(read(channel, &done, 1), 1);
}

static struct precip_event *open_clock(struct perf_event_attr attr, struct precip_event *leader)
{
    struct precip_event **place = events;
    while (*place)
        place++;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_TASK_CLOCK;
    attr.read_format |= BOTH_TIMES;
    attr.exclude_kernel = !pmu;
    struct precip_open_options options = {.size = sizeof(options), .leader = leader, .driver = pmu};
    struct precip_error *error = precip_event_open(&attr, child, PRECIP_ANY_CPU, &options, place);
    if (access_is_refusal(precip_error_code(error))) {
        precip_error_free(error);
        skip_because("this PMU is denied here");
    }
    assert_ok(error);
    return *place;
}
#define OPEN_CLOCK(leader, ...) open_clock((struct perf_event_attr){__VA_ARGS__}, (leader))

/* The kernel's clock includes time that a hypervisor stole, so only the lower bound is tight. */
#define assert_works(value, works) assert_in_range(value, (works)*WORK_NS * 3 / 4, (works)*WORK_NS * 7 / 4)

TEST(counts_only_while_enabled)
{
    struct precip_event *at_once = OPEN_CLOCK(NULL, 0), *later = OPEN_CLOCK(NULL, .disabled = true);
    work();
    assert_works(count_of(later).value, 0);
    assert_ok(precip_event_enable(later, PRECIP_EVENT_ONLY));
    work();
    assert_ok(precip_event_disable(later, PRECIP_EVENT_ONLY));
    work();
    assert_works(count_of(later).value, 1);
    assert_works(count_of(at_once).value, 3);
    assert_int_equal(count_of(later).enabled_ns, count_of(later).running_ns);
}

TEST(siblings_follow_their_leader_and_a_reset_zeroes)
{
    struct precip_event *leader = OPEN_CLOCK(NULL, .disabled = true), *sibling = OPEN_CLOCK(leader, 0);
    work();
    assert_works(count_of(sibling).value, 0);
    assert_ok(precip_event_enable(leader, PRECIP_EVENT_ONLY));
    work();
    assert_ok(precip_event_reset(leader, PRECIP_WHOLE_GROUP));
    work();
    assert_works(count_of(sibling).value, 1);
}

TEST(the_parent_still_gets_the_status_of_a_killed_child)
{
    struct precip_event *event = OPEN_CLOCK(NULL, .inherit = true);
    precip_autoclose int pidfd = syscall(SYS_pidfd_open, child, 0);
    int status;
    work();
    kill(child, SIGKILL);
    assert_int_equal(TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, -1)), 1);
    assert_works(count_of(event).value, 1);
    assert_int_equal(waitpid(child, &status, 0), child);
    child = 0;
    assert_int_equal(WTERMSIG(status), SIGKILL);
}

TEST(samples_hold_the_registers_and_the_stack)
{
    struct precip_event *event = OPEN_CLOCK(NULL, .disabled = true, .sample_period = PERIOD_NS, .wakeup_events = 1,
                                            .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                            .sample_regs_user = 1 << MARKED_REG, .sample_stack_user = STACK_BYTES);
    struct precip_ring *ring = map_pages(event, RING_PAGES);
    assert_int_equal(write(channel, "s", 1), 1);
    while (precip_process_cpu_ns(child) < WORK_NS)
        usleep(1000);
    assert_ok(precip_event_enable(event, PRECIP_EVENT_ONLY));
    assert_int_equal(poll(&(struct pollfd){.fd = precip_event_fd(event), .events = POLLIN}, 1, -1), 1);
    const uint64_t *body = next_body(ring, PERF_RECORD_SAMPLE);
    const uint64_t expected[] = {PERF_SAMPLE_REGS_ABI_64, MARK, STACK_BYTES, MARK};
    assert_non_null(body);
    assert_memory_equal(body, expected, sizeof(expected));
}

TEST(each_event_samples_at_its_own_period)
{
    struct precip_ring *often = map_pages(OPEN_CLOCK(NULL, .sample_period = 2 * PERIOD_NS), RING_PAGES);
    struct precip_ring *seldom = map_pages(OPEN_CLOCK(NULL, .sample_period = 5 * PERIOD_NS), RING_PAGES);
    for (int i = 0; i < 3; i++)
        work();
    assert_works(count_records(often, PERF_RECORD_SAMPLE) * 2 * PERIOD_NS, 3);
    assert_works(count_records(seldom, PERF_RECORD_SAMPLE) * 5 * PERIOD_NS, 3);
}

TEST(refreshes_run_out)
{
    struct precip_event *event = OPEN_CLOCK(NULL, .disabled = true, .sample_period = PERIOD_NS);
    struct precip_ring *ring = map_pages(event, RING_PAGES);
    assert_ok(precip_event_refresh(event, 3));
    work();
    work();
    assert_int_equal(count_records(ring, PERF_RECORD_SAMPLE), 3);
}

TEST(closing_lets_the_child_go)
{
    for (int i = 0; i < 3; i++) {
        OPEN_CLOCK(NULL, .sample_period = PERIOD_NS);
        work();
        close_all();
        assert_int_equal(precip_procfs_status(child, "TracerPid:", 10), 0);
    }
}

TEST(any_name_survives_the_stat_file)
{
    const char letters[] = "a) (R\n1";
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        char name[PRECIP_COMM_SIZE] = "";
        struct precip_task_stat stat;
        for (size_t at = seeded_random(&seed) % sizeof(name); at--;)
            name[at] = letters[seeded_random(&seed) % strlen(letters)];
        prctl(PR_SET_NAME, name);
        assert_true(precip_procfs_stat(-1, getpid(), &stat));
        assert_string_equal(stat.comm, name);
        assert_int_equal(stat.state, 'R');
        assert_int_equal(stat.parent, getppid());
    }
}

#define ON_CHILD(test) cmocka_unit_test_setup_teardown(test, start_child, end_child)

int main(void)
{
    const struct CMUnitTest parsing[] = {cmocka_unit_test(any_name_survives_the_stat_file)};
    const struct CMUnitTest counting[] = {
        ON_CHILD(counts_only_while_enabled),
        ON_CHILD(siblings_follow_their_leader_and_a_reset_zeroes),
        ON_CHILD(the_parent_still_gets_the_status_of_a_killed_child),
    };
    const struct CMUnitTest sampling[] = {
        ON_CHILD(samples_hold_the_registers_and_the_stack),
        ON_CHILD(each_event_samples_at_its_own_period),
        ON_CHILD(refreshes_run_out),
        ON_CHILD(closing_lets_the_child_go),
    };
    int failed = cmocka_run_group_tests_name("procfs", parsing, NULL, NULL);
    failed += cmocka_run_group_tests_name("kernel counting", counting, NULL, NULL);
    failed += cmocka_run_group_tests_name("kernel sampling", sampling, NULL, NULL);
    pmu = precip_builtin_pmu(&precip_tracer_driver);
    failed += cmocka_run_group_tests_name("tracer counting", counting, NULL, NULL);
    failed += cmocka_run_group_tests_name("tracer sampling", sampling, NULL, NULL);
    pmu = precip_builtin_pmu(&precip_proc_driver);
    return failed + cmocka_run_group_tests_name("proc counting", counting, NULL, NULL);
}
