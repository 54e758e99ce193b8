#include "record/recorder.h"

#include "base/clock.h"
#include "perfdata/order.h"
#include "record/drain.h"
#include "record/refine.h"
#include "record/session.h"
#include "record/synthesize.h"
#include "record/twins.h"

enum {
    FLUSH_MS = 100,
    /* Children that outlive the command are followed while they work; a daemon among them must not keep us. */
    ORPHAN_IDLE_MS = 200,
    ORPHAN_MAX_MS = 5000,
    ORPHAN_POLL_MS = 10,
};

struct recorder {
    const struct record_options *options;
    struct recorder_sink sink;
    struct session session;
    struct drain *drain;
    struct order *order;
    struct batch *held; /* the last round, some of whose records are still in the queue */
    struct twins twins;
    struct refiner *refiner;
    struct recorder_totals totals;
    uint64_t announced_lost;
    uint64_t newest_ns;                   /* on the records' clock */
    uint64_t enable_at_ns, flushed_at_ns; /* the rest on ours; 0 for not yet or no longer */
    uint64_t orphaned_at_ns, last_busy_at_ns;
    bool ended;
};

struct precip_error *recorder_new(const struct record_options *options, char *const *argv,
                                  const struct recorder_sink *sink, struct recorder **recorder)
{
    precip_auto(recorder) *made = precip_new(struct recorder);
    made->options = options;
    made->sink = *sink;
    PRECIP_TRY(session_open(&made->session, options, argv, sink->aux != NULL));
    made->order = order_new();
    made->refiner = refiner_new(&made->session.plan, made->session.stored);
    twins_init(&made->twins, &made->session.sampler);
    *recorder = precip_move(&made);
    return NULL;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->drain)
        drain_give_back(recorder->drain, recorder->held);
    drain_free(recorder->drain);
    order_free(recorder->order);
    refiner_free(recorder->refiner);
    twins_fini(&recorder->twins);
    session_fini(&recorder->session);
    free(recorder);
}

const struct recording *recorder_recording(const struct recorder *recorder)
{
    return recorder->session.stored;
}

const struct recorder_totals *recorder_totals(const struct recorder *recorder)
{
    return &recorder->totals;
}

const char *recorder_description(const struct recorder *recorder)
{
    return recorder->session.description;
}

bool recorder_has_ended(const struct recorder *recorder)
{
    return recorder->ended;
}

static struct precip_error *deliver(void *context, struct record *record)
{
    struct recorder *recorder = context;
    if (twins_repeat(&recorder->twins, record))
        return NULL;
    if (record->type == PERF_RECORD_SAMPLE)
        recorder->totals.samples++;
    else if (!record->event)
        record->id = 0; /* it may be the dummy's, which the stored recording does not know */
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        recorder->totals.lost += record->lost;
    if (record->type == PERF_RECORD_LOST)
        recorder->announced_lost += record->lost;
    recorder->newest_ns = MAX(recorder->newest_ns, record->time_ns);
    refine(recorder->refiner, record);
    return recorder->sink.record(recorder->sink.context, record);
}

static struct precip_error *deliver_released(struct recorder *recorder)
{
    for (const struct perf_event_header *bytes; (bytes = order_pop(recorder->order));) {
        struct record record;
        if (recording_decode(recorder->session.sampled, bytes, &record))
            PRECIP_TRY(deliver(recorder, &record));
    }
    return NULL;
}

static struct precip_error *deliver_aux(struct recorder *recorder, const struct batch *batch)
{
    const uint8_t *bytes = batch->aux_bytes.items;
    precip_vec_each (chunk, &batch->aux) {
        chunk->data.data = bytes;
        bytes += chunk->data.size;
        recorder->totals.aux_bytes += chunk->data.size;
        PRECIP_TRY(recorder->sink.aux(recorder->sink.context, chunk));
    }
    if (batch->aux.len && !recorder->ended)
        sampler_resume_aux(&recorder->session.sampler);
    return NULL;
}

static struct precip_error *deliver_round(struct recorder *recorder, const struct batch *batch)
{
    for (size_t at = 0; at < batch->records.len;) {
        const struct perf_event_header *bytes = (const void *)&batch->records.items[at];
        order_push(recorder->order, recording_time_of(recorder->session.sampled, bytes), bytes);
        at += bytes->size / sizeof(uint64_t);
    }
    order_end_round(recorder->order);
    PRECIP_TRY(deliver_aux(recorder, batch));
    return deliver_released(recorder);
}

static struct precip_error *flush(struct recorder *recorder)
{
    recorder->flushed_at_ns = precip_now_ns();
    refiner_tick(recorder->refiner);
    return recorder->sink.flush ? recorder->sink.flush(recorder->sink.context) : NULL;
}

static struct precip_error *deliver_batches(struct recorder *recorder)
{
    struct precip_error *error = NULL;
    uint64_t delivered = recorder->totals.samples + recorder->totals.aux_bytes;
    for (struct batch *batch = drain_take(recorder->drain), *next; batch; batch = next) {
        next = batch->next;
        error = error ?: deliver_round(recorder, batch);
        drain_give_back(recorder->drain, recorder->held);
        recorder->held = batch;
        if (!error && precip_now_ns() - recorder->flushed_at_ns >= FLUSH_MS * PRECIP_NS_PER_MS)
            error = flush(recorder);
    }
    if (delivered != recorder->totals.samples + recorder->totals.aux_bytes)
        recorder->last_busy_at_ns = precip_now_ns();
    return error;
}

struct precip_error *recorder_start(struct recorder *recorder)
{
    struct session *session = &recorder->session;
    const struct record_options *options = recorder->options;
    const struct record_visitor visitor = {deliver, recorder};
    PRECIP_TRY(drain_start(&session->sampler, session->sampled, recorder->refiner, &recorder->drain));
    /* What is mapped from now on is reported, so nothing can fall between that and the look at /proc. */
    PRECIP_TRY(sampler_enable(&session->sampler, SAMPLER_TRACKER | (options->delay_ms ? 0 : SAMPLER_EVENTS)));
    if (session->context.kernel.samples_kernel)
        PRECIP_TRY(synthesize_kernel(&visitor));
    PRECIP_TRY(synthesize_targets(&visitor, session->targets, options->extra_fields & PERF_SAMPLE_ADDR));
    PRECIP_TRY(flush(recorder));
    PRECIP_TRY(session_launch(session));
    if (options->delay_ms)
        recorder->enable_at_ns = precip_now_ns() + options->delay_ms * PRECIP_NS_PER_MS;
    return NULL;
}

static bool orphans_are_at_work(struct recorder *recorder)
{
    const struct targets *targets = recorder->session.targets;
    if (targets->signal || targets->kind != TARGET_COMMAND || !targets->inherit)
        return false;
    uint64_t now_ns = precip_now_ns();
    if (!recorder->orphaned_at_ns) {
        recorder->orphaned_at_ns = recorder->last_busy_at_ns = now_ns;
        session_note_exit(&recorder->session);
    }
    return sampler_has_tasks(&recorder->session.sampler) &&
           now_ns - recorder->last_busy_at_ns < ORPHAN_IDLE_MS * PRECIP_NS_PER_MS &&
           now_ns - recorder->orphaned_at_ns < ORPHAN_MAX_MS * PRECIP_NS_PER_MS;
}

static int sooner(int timeout_ms, uint64_t other_ms)
{
    return timeout_ms >= 0 && (uint64_t)timeout_ms < other_ms ? timeout_ms : (int)MIN(other_ms, INT32_MAX);
}

struct precip_error *recorder_step(struct recorder *recorder, int timeout_ms)
{
    struct targets *targets = recorder->session.targets;
    uint64_t now_ns = precip_now_ns();
    if (recorder->enable_at_ns > now_ns) {
        timeout_ms = sooner(timeout_ms, howmany(recorder->enable_at_ns - now_ns, PRECIP_NS_PER_MS));
    } else if (recorder->enable_at_ns) {
        recorder->enable_at_ns = 0;
        PRECIP_TRY(sampler_enable(&recorder->session.sampler, SAMPLER_EVENTS));
    }
    if (recorder->orphaned_at_ns)
        targets_wait_for_signal(targets, sooner(timeout_ms, ORPHAN_POLL_MS), drain_fd(recorder->drain));
    bool targets_ended = targets_wait(targets, timeout_ms, drain_fd(recorder->drain));
    PRECIP_TRY(deliver_batches(recorder));
    recorder->ended = targets_ended && !orphans_are_at_work(recorder);
    return NULL;
}

struct precip_error *recorder_stop(struct recorder *recorder)
{
    recorder->ended = true;
    sampler_disable(&recorder->session.sampler);
    drain_stop(recorder->drain);
    PRECIP_TRY(deliver_batches(recorder));
    order_release(recorder->order, UINT64_MAX);
    PRECIP_TRY(deliver_released(recorder));
    /* The kernel announces a loss with the next record that fits, so never the last one. */
    uint64_t lost = drain_ended_full(recorder->drain) ? sampler_lost(&recorder->session.sampler) : 0;
    if (lost <= recorder->announced_lost)
        return NULL;
    return deliver(recorder, &(struct record){.type = PERF_RECORD_LOST,
                                              .time_ns = recorder->newest_ns,
                                              .lost = lost - recorder->announced_lost});
}

int recorder_finish(struct recorder *recorder, bool let_finish)
{
    struct targets *targets = recorder->session.targets;
    drain_stop(recorder->drain);
    sampler_fini(&recorder->session.sampler);
    refiner_finish(recorder->refiner);
    if (let_finish && targets->kind == TARGET_COMMAND)
        targets_wait(targets, -1, -1);
    return targets_finish(targets);
}
