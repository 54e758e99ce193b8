/* Periods, frequencies, throttling and refreshes. */
#include "event/engine.h"

enum {
    OVERFLOWS_PER_TICK = (PRECIP_MAX_SAMPLE_RATE + PRECIP_TICK_HZ - 1) / PRECIP_TICK_HZ,
    SMOOTHING = 8, /* the period moves this fraction of the way to its target */
};

void precip_sampling_reset(struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    counter->sampling.period = attr->freq && attr->sample_freq ? 1 : attr->sample_period;
}

static void restart(struct precip_counter *counter, uint64_t period)
{
    bool was_running = counter->running;
    counter->running = false;
    if (was_running)
        precip_driver_of(counter)->stop(counter, PRECIP_EF_UPDATE);
    counter->sampling.period = period;
    counter->sampling.progress = 0;
    if (was_running)
        precip_driver_of(counter)->start(counter, PRECIP_EF_RELOAD);
    counter->running = was_running;
}

void precip_sampling_set_period(struct precip_counter *counter, uint64_t period)
{
    precip_sampling_unthrottle(counter);
    restart(counter, precip_attr_of(counter)->freq ? counter->sampling.period : period);
}

/* Moves the period towards the one that would have given the frequency, had `events` come evenly in `elapsed_ns`. */
static void follow_frequency(struct precip_counter *counter, uint64_t events, uint64_t elapsed_ns)
{
    struct precip_sampling *sampling = &counter->sampling;
    __uint128_t exact = (__uint128_t)events * PRECIP_NS_PER_S / elapsed_ns / precip_attr_of(counter)->sample_freq;
    uint64_t target = MIN(exact, INT64_MAX), old = sampling->period;
    uint64_t period = target > old ? old + howmany(target - old, SMOOTHING) : old - howmany(old - target, SMOOTHING);
    period = MAX(period, 1);
    if ((old - MIN(sampling->progress, old)) / SMOOTHING > period)
        restart(counter, period);
    sampling->period = period;
}

static void write_throttle(struct precip_counter *counter, uint32_t type)
{
    uint64_t body[] = {precip_event_time(counter), counter->event->handle.id, counter->id};
    precip_write_record(counter, &(struct precip_notice_record){type, .body = body, .body_size = sizeof(body)});
}

static void throttle_if_too_fast(struct precip_counter *counter, uint64_t now_ns)
{
    struct precip_sampling *sampling = &counter->sampling;
    if (sampling->tick != now_ns / PRECIP_TICK_NS)
        sampling->overflows = 0;
    sampling->tick = now_ns / PRECIP_TICK_NS;
    if (++sampling->overflows < OVERFLOWS_PER_TICK || !counter->running || precip_ticker_start())
        return;
    write_throttle(counter, PERF_RECORD_THROTTLE);
    sampling->throttled = true;
    counter->running = false;
    precip_driver_of(counter)->stop(counter, PRECIP_EF_UPDATE);
}

void precip_sampling_unthrottle(struct precip_counter *counter)
{
    if (!counter->sampling.throttled)
        return;
    counter->sampling.throttled = false;
    counter->sampling.overflows = 0;
    write_throttle(counter, PERF_RECORD_UNTHROTTLE);
    precip_driver_of(counter)->start(counter, 0);
    counter->running = true;
}

bool precip_sampling_needs_ticks(const struct precip_counter *counter)
{
    return counter->sampling.throttled ||
           (counter->sampling.period && (precip_attr_of(counter)->freq || precip_driver_of(counter)->poll));
}

void precip_sampling_tick(struct precip_counter *counter)
{
    struct precip_sampling *sampling = &counter->sampling;
    precip_sampling_unthrottle(counter);
    if (counter->running && sampling->period && precip_driver_of(counter)->poll)
        precip_driver_of(counter)->poll(counter);
    if (!counter->running || !sampling->period || !precip_attr_of(counter)->freq)
        return;
    precip_counter_update(counter);
    struct precip_tally now = counter->tally, before = sampling->at_tick;
    if (now.value > before.value && now.running_ns > before.running_ns)
        follow_frequency(counter, now.value - before.value, now.running_ns - before.running_ns);
    sampling->at_tick = now;
}

static void use_refresh(struct precip_counter *counter)
{
    struct precip_engine_event *event = counter->event;
    if (!event->refreshes || --event->refreshes)
        return;
    precip_counter_switch(counter, false);
    if (event->output)
        precip_output_wake(event->output);
}

static void overflow(struct precip_counter *counter, const struct precip_pmu_sample *sample, bool may_throttle)
{
    struct precip_sampling *sampling = &counter->sampling;
    bool by_frequency = precip_attr_of(counter)->freq;
    uint64_t now_ns = by_frequency || may_throttle ? precip_now_ns() : 0;
    precip_write_sample(counter, sample);
    if (by_frequency) {
        uint64_t elapsed_ns = now_ns - sampling->last_overflow_ns;
        sampling->last_overflow_ns = now_ns;
        if (elapsed_ns && elapsed_ns < 2 * PRECIP_TICK_NS)
            follow_frequency(counter, sample->period, elapsed_ns);
    }
    use_refresh(counter);
    if (may_throttle)
        throttle_if_too_fast(counter, now_ns);
}

bool precip_counter_overflow(struct precip_counter *counter, const struct precip_pmu_sample *sample)
{
    struct precip_pmu_sample given = precip_sized(struct precip_pmu_sample, sample);
    PRECIP_LOCKED();
    if (!given.period)
        given.period = counter->sampling.period;
    if (counter->running && counter->sampling.period)
        overflow(counter, &given, true);
    return counter->running;
}

/* Like the kernel's software events, a hit may always take one sample; only further ones can be throttled. */
static void hit(struct precip_counter *counter, uint64_t events, struct precip_pmu_sample *sample)
{
    struct precip_sampling *sampling = &counter->sampling;
    if (!counter->running)
        return;
    counter->tally.value += events;
    sampling->progress += events;
    if (!sampling->period || sampling->progress < sampling->period)
        return;
    uint64_t due = sampling->progress / sampling->period;
    sampling->progress %= sampling->period;
    bool one_for_all = precip_attr_of(counter)->sample_type & PERF_SAMPLE_PERIOD;
    sample->period = sampling->period * (one_for_all ? due : 1);
    for (uint64_t taken = 0; taken < (one_for_all ? 1 : due) && counter->running; taken++)
        overflow(counter, sample, taken > 0);
}

void precip_counter_hit(struct precip_counter *counter, uint64_t events, const struct precip_pmu_sample *sample)
{
    struct precip_pmu_sample given = precip_sized(struct precip_pmu_sample, sample);
    PRECIP_LOCKED();
    hit(counter, events, &given);
}

static void hit_context(struct precip_context *context, const struct precip_pmu *pmu, uint64_t config, uint64_t events,
                        struct precip_pmu_sample *sample)
{
    if (!context)
        return;
    precip_each_counter (counter, context)
        if (counter->event->pmu == pmu && precip_attr_of(counter)->config == config)
            hit(counter, events, sample);
}

void precip_pmu_hit(struct precip_pmu *pmu, uint64_t config, uint64_t events, const struct precip_pmu_sample *sample)
{
    struct precip_pmu_sample given = precip_sized(struct precip_pmu_sample, sample);
    PRECIP_LOCKED();
    if (!pmu->events)
        return;
    if (!given.tid) {
        given.pid = getpid();
        given.tid = gettid();
    }
    if (!precip_context_of_task(given.tid))
        precip_watch_meet(given.pid, given.tid);
    hit_context(precip_context_of_task(given.tid), pmu, config, events, &given);
    hit_context(precip_context_of_cpu((int)given.cpu), pmu, config, events, &given);
}

void precip_counter_lose(struct precip_counter *counter, uint64_t samples)
{
    PRECIP_LOCKED();
    precip_write_record(counter, &(struct precip_notice_record){PERF_RECORD_LOST_SAMPLES, .body = &samples,
                                                                .body_size = sizeof(samples)});
}
