/* Two threads count, each in a field of its own: in one cache line, or with PADDED in two. With SAME, in one field. */
#include <pthread.h>
#include <time.h>

#ifdef PADDED
#define APART _Alignas(64)
#else
#define APART
#endif

static _Alignas(64) struct statistics {
    volatile long produced;
    APART volatile long consumed;
} statistics;

static int has_run_enough(void)
{
    struct timespec used;
    return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) || used.tv_sec || used.tv_nsec > 150000000;
}

static void *produce(void *argument)
{
    struct statistics *shared = argument;
    while (!has_run_enough())
        for (int i = 0; i < 100000; i++)
            shared->produced++;
    return NULL;
}

static void *consume(void *argument)
{
#ifdef SAME
    return produce(argument);
#else
    struct statistics *shared = argument;
    while (!has_run_enough())
        for (int i = 0; i < 100000; i++)
            shared->consumed++;
    return NULL;
#endif
}

int main(void)
{
    pthread_t producer, consumer;
    return pthread_create(&producer, NULL, produce, &statistics) ||
           pthread_create(&consumer, NULL, consume, &statistics) || pthread_join(producer, NULL) ||
           pthread_join(consumer, NULL);
}
