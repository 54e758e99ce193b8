#include "perfdata/relay.h"

#include <pthread.h>

enum { BATCHES = 4, BLOCKS_A_BATCH = 4, WORTH_A_THREAD = 8 << 20 };

struct relay {
    const struct recording *recording;
    struct scanner *scanner;
    struct reader_stats stats;
    struct flag_watch watch;
    bool wants_gists, wants_thread;
    bool threaded;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t filled, taken; /* the last batch taken is still in use */
    bool stopping;
    struct batch batches[BATCHES];
};

static void fill(struct relay *relay, struct batch *batch)
{
    struct order *order = scanner_order(relay->scanner);
    size_t count = 0;
    order_reuse_blocks(order, &batch->blocks);
    order_retire_blocks_to(order, &batch->blocks);
    for (const struct perf_event_header *bytes; count < BATCH_RECORDS && (bytes = scanner_next(relay->scanner));) {
        batch->records[count++] = bytes;
        if (batch->blocks.len >= BLOCKS_A_BATCH || bytes->type == RECORD_CALLCHAIN_DEFERRED)
            break;
    }
    if (relay->wants_gists) {
        batch->gists = batch->gists ?: precip_alloc(BATCH_RECORDS, sizeof(*batch->gists));
        recording_read_gists(relay->recording, relay->watch, batch->records, count, batch->gists);
    }
    batch->count = count;
    batch->stats = relay->stats;
}

static void *run_ahead(void *shared)
{
    struct relay *relay = shared;
    for (bool more = true; more;) {
        struct batch *batch = &relay->batches[relay->filled % BATCHES];
        fill(relay, batch);
        pthread_mutex_lock(&relay->lock);
        relay->filled++;
        pthread_cond_signal(&relay->changed);
        while (!relay->stopping && relay->filled + 1 - relay->taken >= BATCHES)
            pthread_cond_wait(&relay->changed, &relay->lock);
        more = batch->count && !relay->stopping;
        pthread_mutex_unlock(&relay->lock);
    }
    return NULL;
}

/* The reader asks the scanner for such chains, so no other thread may be using it. */
static bool defers_chains(const struct recording *recording)
{
    precip_vec_each (event, &recording->events)
        if (attr_flags(&event->attr) >> ATTR_BIT_DEFER_CALLCHAIN & 1)
            return true;
    return false;
}

struct relay *relay_new(const struct input *input, const struct container *container, const struct reader_stats *stats)
{
    struct relay *relay = precip_new(struct relay);
    relay->recording = container->recording;
    relay->stats = *stats;
    relay->scanner = scanner_new(input, container, &relay->stats);
    relay->wants_thread = stats->bytes_total >= WORTH_A_THREAD && !defers_chains(container->recording);
    pthread_mutex_init(&relay->lock, NULL);
    pthread_cond_init(&relay->changed, NULL);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    if (relay->threaded) {
        pthread_mutex_lock(&relay->lock);
        relay->stopping = true;
        pthread_cond_signal(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        pthread_join(relay->thread, NULL);
    }
    scanner_free(relay->scanner);
    for (size_t i = 0; i < BATCHES; i++) {
        precip_vec_fini(&relay->batches[i].blocks);
        free(relay->batches[i].gists);
    }
    free(relay);
}

void relay_want_gists(struct relay *relay, struct flag_watch watch)
{
    relay->wants_gists = true;
    relay->watch = watch;
}

const struct batch *relay_next(struct relay *relay)
{
    if (relay->wants_thread)
        relay->threaded = !pthread_create(&relay->thread, NULL, run_ahead, relay);
    relay->wants_thread = false;
    if (!relay->threaded) {
        fill(relay, relay->batches);
        return relay->batches;
    }
    pthread_mutex_lock(&relay->lock);
    while (relay->taken == relay->filled)
        pthread_cond_wait(&relay->changed, &relay->lock);
    const struct batch *batch = &relay->batches[relay->taken++ % BATCHES];
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->lock);
    return batch;
}

struct precip_bytes relay_deferred_frames(struct relay *relay, int32_t tid, uint64_t cookie)
{
    return relay->threaded ? (struct precip_bytes){0} : scanner_deferred_frames(relay->scanner, tid, cookie);
}
