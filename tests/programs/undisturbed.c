/* undisturbed MODE: does what a tracer could disturb, and fails with a message if it sees anything unusual. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BIG = 1 << 20, ROUNDS = 40, SIGNALS = 3000 };

static unsigned char sent[BIG], received[BIG];
static volatile sig_atomic_t signals_seen;
static int ends[2];

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void count_signal(int signal)
{
    signals_seen += signal != 0;
}

static void expect(ssize_t result, ssize_t wanted, const char *call)
{
    if (result != wanted)
        err(1, "%s gave %zd, not %zd", call, result, wanted);
}

static void *echo(void *unused)
{
    char byte;
    while (read(ends[1], &byte, 1) == 1)
        expect(write(ends[1], &byte, 1), 1, "write");
    return unused;
}

/* Enters blocking calls all the time, so that ticks meet it on the way in. */
static void waits(void)
{
    pthread_t thread;
    struct epoll_event event = {.events = EPOLLIN};
    int poller = epoll_create1(0);
    char byte = 0;
    epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
    pthread_create(&thread, NULL, echo, NULL);
    while (seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.4) {
        expect(write(ends[0], &byte, 1), 1, "write");
        expect(epoll_wait(poller, &event, 1, 60000), 1, "epoll_wait");
        expect(read(ends[0], &byte, 1), 1, "read");
    }
}

static void *check_stream(void *unused)
{
    for (int i = 0; i < 4 * ROUNDS; i++) {
        expect(recv(ends[1], received, BIG, MSG_WAITALL), BIG, "recv");
        expect(memcmp(received, sent, BIG), 0, "memcmp");
    }
    return unused;
}

static void transfers(void)
{
    pthread_t thread;
    struct iovec parts[] = {{sent, 1000}, {sent, 0}, {sent + 1000, BIG / 2 - 1000}, {sent + BIG / 2, BIG / 2}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    int zero = open("/dev/zero", O_RDONLY);
    for (int i = 0; i < ROUNDS; i++) {
        expect(read(zero, sent, BIG), BIG, "read");
        expect(getrandom(sent, BIG, 0), BIG, "getrandom");
    }
    pthread_create(&thread, NULL, check_stream, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        expect(write(ends[0], sent, BIG), BIG, "write");
        expect(send(ends[0], sent, BIG, 0), BIG, "send");
        expect(writev(ends[0], parts, 4), BIG, "writev");
        expect(sendmsg(ends[0], &message, 0), BIG, "sendmsg");
    }
    pthread_join(thread, NULL);
}

/* Real-time signals queue, so each one must arrive. */
static void signals(void)
{
    signal(SIGRTMIN, count_signal);
    signal(SIGTRAP, count_signal);
    pid_t child = fork();
    if (!child) {
        for (int i = 0; i < SIGNALS; i++)
            while (sigqueue(getppid(), SIGRTMIN, (union sigval){0}))
                usleep(1000);
        _exit(0);
    }
    while (!waitpid(child, NULL, WNOHANG)) {
    }
    raise(SIGTRAP);
    expect(signals_seen, SIGNALS + 1, "the handler");
}

/* An ignored signal neither fails a wait nor keeps it from timing out, and a handled one does fail it. */
static void ignored(void)
{
    struct epoll_event event;
    int poller = epoll_create1(0);
    pid_t child = fork();
    if (!child) {
        for (pid_t parent = getppid(); !kill(parent, SIGWINCH);)
            usleep(10000);
        _exit(0);
    }
    alarm(30);
    double start = seconds(CLOCK_MONOTONIC);
    int timed_out = epoll_wait(poller, &event, 1, 200);
    double waited = seconds(CLOCK_MONOTONIC) - start;
    signal(SIGWINCH, count_signal);
    bool failed = epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR;
    kill(child, SIGKILL);
    expect(timed_out, 0, "epoll_wait");
    expect(waited >= 0.2, true, "the length of the wait");
    expect(failed, true, "epoll_wait with a handler");
}

static void send_ignored_signals(pid_t process)
{
    for (int i = 0; i < SIGNALS / 3; i++) {
        kill(process, SIGCHLD);
        usleep(1100);
    }
    _exit(0);
}

static void *count_failed_waits(void *failures)
{
    struct epoll_event event;
    for (int poller = epoll_create1(0);;)
        *(volatile int *)failures += epoll_wait(poller, &event, 1, 1) < 0;
    return NULL;
}

/* A signal that comes while the first thread is stopped wakes the other one, though the first may then take it. */
static void woken(void)
{
    static int failures;
    pthread_t thread;
    pid_t self = getpid();
    if (!fork())
        send_ignored_signals(self);
    pthread_create(&thread, NULL, count_failed_waits, &failures);
    while (!waitpid(-1, NULL, WNOHANG)) {
        for (volatile int i = 0; i < BIG; i++) {
        }
    }
    expect(failures > 3 ? failures : 0, 0, "the count of failed waits"); /* a narrow race remains */
}

static void jobs(void)
{
    int status;
    clockid_t clock;
    pid_t child = fork();
    if (!child) {
        alarm(100);
        for (;;) {
        }
    }
    clock_getcpuclockid(child, &clock);
    for (int i = 0; i < 3; i++) {
        for (double before = seconds(clock); seconds(clock) < before + 0.02;)
            usleep(1000);
        kill(child, SIGSTOP);
        expect(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status), true, "waiting for the stop");
        double before = seconds(clock);
        usleep(50000);
        expect(seconds(clock) < before + 0.005, true, "staying stopped");
        kill(child, SIGCONT);
        expect(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status), true, "waiting for SIGCONT");
    }
    kill(child, SIGTERM);
    expect(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM, true, "waiting for the end");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"waits", waits},     {"transfers", transfers}, {"signals", signals},
                 {"ignored", ignored}, {"woken", woken},         {"jobs", jobs}};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (!strcmp(argv[1], modes[i].name)) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
