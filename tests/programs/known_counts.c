/*
 * known_counts [wait]: the main thread, two threads, a child and the child's thread each do the same 100 steps. A step
 * calls step(), writes `watched` once and makes one getppid and one lseek call. With `wait` it first prints a line and
 * reads one.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS = 100, NO_SUCH_FD = 900 };

volatile short before, watched, after;

void step(int number);

__attribute__((noinline)) void step(int number)
{
    before = after = 2;
    watched = (short)number;
    syscall(SYS_getppid);
    lseek(NO_SUCH_FD + number % 4, 0, SEEK_SET);
}

static void *take_steps(void *unused)
{
    void (*volatile call)(int) = step;
    for (int number = 0; number < STEPS; number++)
        call(number);
    return unused;
}

static void run_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, take_steps, NULL) || pthread_join(thread, NULL))
        _exit(1);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    if (argc > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
        return 1;
    run_thread();
    pid_t child = fork();
    take_steps(NULL);
    run_thread();
    int status = 0;
    return child < 0 || (child && waitpid(child, &status, 0) < 0) || status;
}
