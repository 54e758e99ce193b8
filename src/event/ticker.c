/* The engine's one thread, which stands in for the kernel's tick. */
#include <pthread.h>
#include <signal.h>

#include "event/engine.h"

/* Looking at many tasks is slow, so the looks are spaced to take a small share of one CPU. */
enum { TICKS_BETWEEN_LOOKS = 2, PAUSE_PER_LOOK_TIME = 20 };

static bool started;

bool precip_context_needs_ticks(struct precip_context *context)
{
    precip_each_counter (counter, context)
        if (!precip_pmu_can(counter->event->pmu, PRECIP_PMU_SOFTWARE) || precip_sampling_needs_ticks(counter))
            return true;
    return precip_watch_applies(context);
}

/* False once nothing needs it. */
static bool tick(uint64_t *next_look_ns)
{
    PRECIP_LOCKED();
    uint64_t now_ns = precip_now_ns();
    if (now_ns >= *next_look_ns) {
        uint64_t cost_ns = -precip_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        precip_watch_tasks();
        cost_ns += precip_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        *next_look_ns = now_ns + MAX(TICKS_BETWEEN_LOOKS * PRECIP_TICK_NS, PAUSE_PER_LOOK_TIME * cost_ns);
    }
    bool needed = false;
    precip_each_context (context) {
        precip_each_counter (counter, context)
            precip_sampling_tick(counter);
        precip_rotate(context);
        needed |= precip_context_needs_ticks(context);
    }
    return started = needed;
}

static void *run(__attribute__((unused)) void *unused)
{
    uint64_t next_look_ns = 0;
    pthread_setname_np(pthread_self(), "precip-tick");
    do
        nanosleep(&(struct timespec){.tv_nsec = PRECIP_TICK_NS}, NULL);
    while (tick(&next_look_ns));
    return NULL;
}

int precip_ticker_start(void)
{
    if (started)
        return 0;
    /* The program's signals are for its own threads. */
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    started = !code;
    return code ? code : pthread_detach(thread);
}
