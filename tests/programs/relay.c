/* relay SLEEPERS MS: among sleeping threads, one at a time works for MS of CPU time, starts the next, and ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static long ms;
static pthread_attr_t small_and_detached;

static void start(void *(*job)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, &small_and_detached, job, NULL))
        abort();
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void *run(void *unused)
{
    prctl(PR_SET_NAME, "runner");
    for (struct timespec used = {0}; used.tv_nsec < ms * 1000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    start(run);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    ms = atol(argv[2]);
    pthread_attr_init(&small_and_detached);
    pthread_attr_setstacksize(&small_and_detached, 1 << 18);
    pthread_attr_setdetachstate(&small_and_detached, PTHREAD_CREATE_DETACHED);
    for (int i = 0; i < atoi(argv[1]); i++)
        start(rest);
    start(run);
    puts("ready");
    fflush(stdout);
    pause();
}
