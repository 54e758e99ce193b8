/*
 * relay SLEEPERS MS: among sleeping threads, short-lived ones each work for MS of CPU time. In one line of them each
 * starts the next; in the other the main thread does.
 */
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

static void *run_leg(void *unused)
{
    prctl(PR_SET_NAME, "runner");
    for (struct timespec used = {0}; used.tv_nsec < ms * 1000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void *run_and_pass_on(void *unused)
{
    run_leg(unused);
    prctl(PR_SET_NAME, "passer");
    start(run_and_pass_on);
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
    start(run_and_pass_on);
    puts("ready");
    fflush(stdout);
    for (pthread_t thread; !pthread_create(&thread, NULL, run_leg, NULL);)
        pthread_join(thread, NULL);
    return 1;
}
