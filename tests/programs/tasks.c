/* tasks MODE COUNT MS: threads and children that each spend MS of CPU time, or touch memory, in known ways. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_THREADS = 1000, STEPS = 50000, PAGES = 1000, SMALL_STACK = 1 << 18 };

static int count;
static double ms;
static char **arguments;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* Nearly all of the loop's time is its division's. */
static inline __attribute__((always_inline)) void divide_for(double duration_ms)
{
    int64_t a = 1, sum = 0, b = 7;
    for (double end = cpu_ms() + duration_ms; cpu_ms() < end;) {
        for (int i = 0; i < STEPS; i++) {
#ifdef __x86_64__
            __asm__ volatile("xor %%rdx,%%rdx; idivq %2; add %%rax,%1; nop; nop; nop"
                             : "+a"(a), "+r"(sum)
                             : "r"(b)
                             : "rdx", "cc");
#else
            __asm__ volatile("sdiv %0, %0, %2; add %1, %1, %0" : "+r"(a), "+r"(sum) : "r"(b));
#endif
            a += 0x1e3779b97f4a7c15;
        }
    }
}

__attribute__((noinline)) static void heavy(void)
{
    divide_for(3 * ms);
}

__attribute__((noinline)) static void spin(void)
{
    divide_for(ms);
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    spin();
    return unused;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void *rest_briefly(void *unused)
{
    usleep(1);
    return unused;
}

static void *work_late(void *unused)
{
    usleep(200000);
    return work(unused);
}

static void *replace_process(void *unused)
{
    execl(arguments[0], arguments[0], "split", "1", arguments[3], NULL);
    return unused;
}

static void *touch_pages(void *unused)
{
    size_t page = getpagesize();
    volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    return unused;
}

static pthread_t start(void *(*job)(void *))
{
    pthread_t thread;
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, SMALL_STACK);
    if (pthread_create(&thread, &attr, job, NULL))
        abort();
    return thread;
}

static void run_together(void *(*job)(void *), int threads)
{
    pthread_t started[MAX_THREADS];
    for (int i = 0; i < threads; i++)
        started[i] = start(job);
    for (int i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
}

static void run_in_child(void *(*job)(void *))
{
    if (!fork()) {
        job(NULL);
        _exit(0);
    }
    wait(NULL);
}

static void split(void)
{
    for (int i = 0; i < count; i++) {
        heavy();
        spin();
    }
}

static void threads(void)
{
    run_together(work, count);
}

static void sleepers(void)
{
    for (int i = 0; i < count; i++)
        start(rest);
    run_together(work_late, 1);
}

static void children(void)
{
    for (int i = 0; i < count; i++)
        run_in_child(work);
}

static void *abandon_child(void *unused)
{
    return fork() ? unused : work_late(unused);
}

static void orphan(void)
{
    int ends[2];
    char byte;
    if (pipe(ends))
        abort();
    run_in_child(abandon_child);
    close(ends[1]);
    exit(read(ends[0], &byte, 1));
}

/* Prints a line when it is under way, and goes on until it is killed. */
static void churn(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    for (;;)
        run_together(work, count);
}

static void thread_exec(void)
{
    start(rest);
    run_together(replace_process, 1);
}

static void *fork_for_ever(void *unused)
{
    for (;;)
        run_in_child(rest_briefly);
    return unused;
}

/* COUNT children are each killed while they start threads and children of their own. */
static void massacre(void)
{
    for (int i = 0; i < count; i++) {
        int status;
        pid_t child = fork();
        if (!child)
            run_together(fork_for_ever, 3);
        usleep(i * 20);
        kill(child, SIGKILL);
        if (waitpid(child, &status, 0) != child || WTERMSIG(status) != SIGKILL)
            exit(1);
    }
}

/* Faults on 1,000 pages in each of COUNT threads and COUNT children, and sleeps COUNT times. */
static void faults(void)
{
    run_together(touch_pages, count);
    for (int i = 0; i < count; i++) {
        run_in_child(touch_pages);
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"split", split},      {"threads", threads}, {"sleepers", sleepers},       {"children", children},
                 {"orphan", orphan},    {"churn", churn},     {"thread-exec", thread_exec}, {"faults", faults},
                 {"massacre", massacre}};
    if (argc != 4)
        return 2;
    arguments = argv;
    count = atoi(argv[2]);
    ms = atof(argv[3]);
    for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (!strcmp(argv[1], modes[i].name)) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
