#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

struct job {
    void (*work)(void *context, size_t worker, size_t item);
    void *context;
    size_t count;
    atomic_size_t next_item, next_worker;
};

static void work_off(struct job *job, size_t worker)
{
    for (size_t item; (item = job->next_item++) < job->count;)
        job->work(job->context, worker, item);
}

static void *help(void *shared)
{
    struct job *job = shared;
    work_off(job, ++job->next_worker);
    return NULL;
}

void precip_parallel_for(size_t count, void (*work)(void *context, size_t worker, size_t item), void *context)
{
    struct job job = {work, context, count, 0, 0};
    pthread_t helpers[PRECIP_MAX_WORKERS - 1];
    pthread_attr_t elsewhere;
    cpu_set_t cpus = {0};
    /* A scheduler may leave a new thread on its parent's CPU for longer than the whole job takes. */
    sched_getaffinity(0, sizeof(cpus), &cpus);
    CPU_CLR(sched_getcpu(), &cpus);
    pthread_attr_init(&elsewhere);
    pthread_attr_setaffinity_np(&elsewhere, sizeof(cpus), &cpus);
    int started = 0;
    while (started < MIN(CPU_COUNT(&cpus), PRECIP_MAX_WORKERS - 1) &&
           !pthread_create(&helpers[started], &elsewhere, help, &job))
        started++;
    pthread_attr_destroy(&elsewhere);
    work_off(&job, 0);
    while (started)
        pthread_join(helpers[--started], NULL);
}
