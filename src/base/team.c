#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/memory.h"

struct precip_team {
    pthread_t helpers[PRECIP_MAX_WORKERS - 1];
    int helper_count;
    int home;       /* the CPU that the helpers keep away from; negative before they start */
    cpu_set_t cpus; /* that the process may use */
    pthread_mutex_t lock;
    pthread_cond_t has_job, is_done;
    struct precip_job job;
    bool is_open, is_ending;
    size_t workers;     /* that have taken a number */
    atomic_size_t busy; /* helpers within the job */
    atomic_size_t next_item;
};

struct precip_team *precip_team_new(void)
{
    struct precip_team *team = precip_new(struct precip_team);
    team->home = -1;
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->has_job, NULL);
    pthread_cond_init(&team->is_done, NULL);
    return team;
}

void precip_team_free(struct precip_team *team)
{
    pthread_mutex_lock(&team->lock);
    team->is_ending = true;
    pthread_cond_broadcast(&team->has_job);
    pthread_mutex_unlock(&team->lock);
    while (team->helper_count)
        pthread_join(team->helpers[--team->helper_count], NULL);
    free(team);
}

static void work_off(struct precip_team *team, size_t worker)
{
    const struct precip_job job = team->job;
    for (size_t first; (first = atomic_fetch_add(&team->next_item, job.grain)) < job.count;)
        job.work(job.context, worker, first, MIN(first + job.grain, job.count));
}

static void *help(void *shared)
{
    struct precip_team *team = shared;
    pthread_mutex_lock(&team->lock);
    size_t worker = ++team->workers;
    while (!team->is_ending) {
        if (!team->is_open) {
            pthread_cond_wait(&team->has_job, &team->lock);
            continue;
        }
        team->busy++;
        pthread_mutex_unlock(&team->lock);
        work_off(team, worker);
        pthread_mutex_lock(&team->lock);
        team->is_open = false;
        team->busy--;
        pthread_cond_signal(&team->is_done);
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

/* A scheduler may leave a woken thread on its waker's CPU for longer than the whole job takes. */
static void place_helpers(struct precip_team *team)
{
    int cpu = sched_getcpu();
    bool is_first = team->home < 0;
    if (cpu == team->home || (is_first && sched_getaffinity(0, sizeof(team->cpus), &team->cpus)))
        return;
    team->home = cpu;
    cpu_set_t others = team->cpus;
    CPU_CLR(cpu, &others);
    for (int i = 0; i < team->helper_count; i++)
        pthread_setaffinity_np(team->helpers[i], sizeof(others), &others);
    pthread_attr_t elsewhere;
    pthread_attr_init(&elsewhere);
    pthread_attr_setaffinity_np(&elsewhere, sizeof(others), &others);
    while (is_first && team->helper_count < MIN(CPU_COUNT(&others), PRECIP_MAX_WORKERS - 1) &&
           !pthread_create(&team->helpers[team->helper_count], &elsewhere, help, team))
        team->helper_count++;
    pthread_attr_destroy(&elsewhere);
}

/* A helper that woke too late is not waited for. The others are nearly done, and going to sleep takes longer. */
static void close_job(struct precip_team *team)
{
    enum { SPINS = 1 << 18 };
    for (int spin = 0; spin < SPINS && team->busy; spin++)
        continue;
    pthread_mutex_lock(&team->lock);
    team->is_open = false;
    while (team->busy)
        pthread_cond_wait(&team->is_done, &team->lock);
    pthread_mutex_unlock(&team->lock);
}

void precip_team_run(struct precip_team *team, struct precip_job job)
{
    enum { WORTH_SHARING = 4 };
    if (job.count < WORTH_SHARING * job.grain) {
        job.work(job.context, 0, 0, job.count);
        return;
    }
    place_helpers(team);
    pthread_mutex_lock(&team->lock);
    team->job = job;
    team->next_item = 0;
    team->is_open = true;
    pthread_mutex_unlock(&team->lock);
    pthread_cond_broadcast(&team->has_job);
    work_off(team, 0);
    close_job(team);
}
