#include "record/drain.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/slice.h"
#include "perfdata/encode.h"

enum {
    /* A file must be opened while its process lives, if it is deleted or in a container, so mappings cannot wait. */
    BUSY_POLL_MS = 3,
    IDLE_POLL_MS = 24,
    MAX_BATCH_AGE_MS = 120,
    FULL_BATCH_BYTES = 512 << 10,
    WAITING_BYTES = 192 << 20,
    WAITING_BYTES_PER_RING = 4 << 20,
    SMALL_STACK_BYTES = 1024,
    SPARE_BATCHES = 3,
    MAX_WAKEUPS = 64,
};

struct drain {
    const struct sampler *sampler;
    const struct recording *recording;
    struct refiner *refiner;
    union record_buffer encoded;
    bool *was_full; /* for each ring, when it last held anything */
    int epoll_fd, stop_fd, ready_fd;
    int calm_fd;        /* as `epoll_fd`, but without the rings of samples */
    bool found_samples; /* by the last pass */
    pthread_t thread;
    bool running;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_room;
    struct batch *ready, **ready_end, *spare;
    size_t waiting_bytes, spare_count;
    bool stopping;
};

static size_t batch_bytes(const struct batch *batch)
{
    return batch->records.len * sizeof(uint64_t) + batch->aux_bytes.len;
}

static void free_batches(struct batch *batch)
{
    while (batch) {
        precip_autofree struct batch *freed = batch;
        batch = freed->next;
        precip_vec_fini(&freed->records);
        precip_vec_fini(&freed->aux_bytes);
        precip_vec_fini(&freed->aux);
    }
}

/* A stack lies in its sample as: size, that many bytes, the number of them that are valid. */
static size_t stack_room(struct precip_bytes stack)
{
    return stack.data ? ((const uint64_t *)stack.data)[-1] : 0;
}

static void copy_trimmed(struct batch *batch, const struct perf_event_header *bytes, struct precip_bytes stack)
{
    const uint64_t *words = (const uint64_t *)bytes, *stack_words = (const uint64_t *)stack.data;
    size_t start = batch->records.len, before = stack_words - words;
    size_t room = stack_room(stack) / sizeof(uint64_t), used = MAX(howmany(stack.size, sizeof(uint64_t)), 1);
    precip_vec_append(&batch->records, words, before + used);
    precip_vec_append(&batch->records, stack_words + room, bytes->size / sizeof(uint64_t) - before - room);

    struct perf_event_header header = *bytes;
    header.size = (batch->records.len - start) * sizeof(uint64_t);
    memcpy(&batch->records.items[start], &header, sizeof(header));
    batch->records.items[start + before - 1] = used * sizeof(uint64_t);
}

static void copy_aux(const struct drain *drain, const struct sampler_ring *ring, struct batch *batch)
{
    struct precip_aux_data data;
    if (!precip_ring_aux_peek(ring->ring, &data))
        return;
    for (size_t part = 0; part < PRECIP_COUNT(data.parts); part++)
        precip_vec_append(&batch->aux_bytes, data.parts[part], data.sizes[part]);
    precip_vec_push(&batch->aux, (struct aux_chunk){.data.size = data.sizes[0] + data.sizes[1],
                                                    .offset = data.offset,
                                                    .index = ring - drain->sampler->rings.items,
                                                    .tid = -1,
                                                    .cpu = ring->key.cpu});
    precip_ring_aux_consume(ring->ring, &data);
}

static void copy_whole(struct batch *batch, const struct perf_event_header *bytes)
{
    precip_vec_append(&batch->records, bytes, bytes->size / sizeof(uint64_t));
}

/* Unwinding a stack where it lies touches far less memory than copying it does. */
static void take_record(struct drain *drain, const struct perf_event_header *bytes, struct batch *batch)
{
    struct record record;
    if (bytes->type != PERF_RECORD_SAMPLE || bytes->size <= SMALL_STACK_BYTES ||
        !recording_decode(drain->recording, bytes, &record) || stack_room(record.sample.stack) <= SMALL_STACK_BYTES) {
        copy_whole(batch, bytes);
        return;
    }
    struct precip_bytes stack = record.sample.stack;
    if (refine_early(drain->refiner, &record) && record_encode(drain->recording, &record, &drain->encoded))
        copy_whole(batch, &drain->encoded.header);
    else
        copy_trimmed(batch, bytes, stack);
}

/* Copies of the stack lie too far apart for the processor to fetch the next by itself. They are all of one size. */
static void prefetch_next(const struct perf_event_header *bytes)
{
    enum { FIELDS_BYTES = 4 * PRECIP_CACHE_LINE };
    uintptr_t next = (uintptr_t)bytes + bytes->size;
    for (size_t at = 0; at <= FIELDS_BYTES; at += PRECIP_CACHE_LINE)
        __builtin_prefetch((const void *)(next + at));
    __builtin_prefetch((const void *)(next + bytes->size - sizeof(uint64_t)));
}

/* True if a mapping was among the records. */
static bool pass_over_rings(struct drain *drain, struct batch *batch)
{
    bool saw_mapping = drain->found_samples = false;
    precip_vec_each (ring, &drain->sampler->rings) {
        size_t found = 0;
        for (const struct perf_event_header *bytes; (bytes = precip_ring_next(ring->ring));) {
            saw_mapping |= bytes->type == PERF_RECORD_MMAP2;
            found += bytes->size;
            prefetch_next(bytes);
            take_record(drain, bytes, batch);
        }
        drain->found_samples |= found && ring->has_samples;
        if (found)
            drain->was_full[ring - drain->sampler->rings.items] = found > ring->bytes / 2;
        if (ring->has_aux)
            copy_aux(drain, ring, batch);
    }
    return saw_mapping;
}

/* Returns the batch to fill next. */
static struct batch *hand_over(struct drain *drain, struct batch *batch)
{
    pthread_mutex_lock(&drain->lock);
    *drain->ready_end = batch;
    drain->ready_end = &batch->next;
    drain->waiting_bytes += batch_bytes(batch);
    struct batch *spare = drain->spare;
    if (spare) {
        drain->spare = precip_move(&spare->next);
        drain->spare_count--;
    }
    pthread_mutex_unlock(&drain->lock);
    return spare ?: precip_new(struct batch);
}

/* False when it is time to stop. */
static bool wait_for_room(struct drain *drain)
{
    size_t most = WAITING_BYTES + drain->sampler->rings.len * WAITING_BYTES_PER_RING;
    pthread_mutex_lock(&drain->lock);
    while (drain->waiting_bytes > most && !drain->stopping)
        pthread_cond_wait(&drain->has_room, &drain->lock);
    bool goes_on = !drain->stopping;
    pthread_mutex_unlock(&drain->lock);
    return goes_on;
}

/* With every CPU busy, a thread that wakes may wait for milliseconds. Only root can have real-time priority. */
static void ask_to_run_promptly(void)
{
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = 1}))
        precip_ask_for_short_slices();
}

/* Each wakeup costs a busy program as much as several samples do, and every ring would cause its own. */
static void wait_for_records(const struct drain *drain, int poll_ms)
{
    struct epoll_event wakeups[MAX_WAKEUPS];
    int pause_ms = drain->found_samples ? (int)drain->sampler->plan->safe_pause_ms : 0;
    epoll_wait(pause_ms ? drain->calm_fd : drain->epoll_fd, wakeups, MAX_WAKEUPS, MIN(poll_ms, pause_ms ?: poll_ms));
}

static void *run(void *context)
{
    struct drain *drain = context;
    struct batch *batch = precip_new(struct batch);
    uint64_t handed_ns = precip_now_ns();
    ask_to_run_promptly();
    bool saw_mapping = false;
    for (int poll_ms = BUSY_POLL_MS; wait_for_room(drain);) {
        wait_for_records(drain, poll_ms);
        saw_mapping |= pass_over_rings(drain, batch);
        poll_ms = saw_mapping ? BUSY_POLL_MS : MIN(2 * poll_ms, IDLE_POLL_MS);
        uint64_t now_ns = precip_now_ns();
        if (!saw_mapping && batch_bytes(batch) < FULL_BATCH_BYTES &&
            now_ns - handed_ns < MAX_BATCH_AGE_MS * PRECIP_NS_PER_MS)
            continue;
        /* Records are in order only once the next round is there, so a short one follows at once. */
        batch = hand_over(drain, batch);
        saw_mapping = pass_over_rings(drain, batch);
        batch = hand_over(drain, batch);
        eventfd_write(drain->ready_fd, 1);
        handed_ns = now_ns;
    }
    pass_over_rings(drain, batch);
    free_batches(hand_over(drain, batch));
    return NULL;
}

/* Edge-triggered, since a ring whose first thread has ended reports that for ever while others still write to it. */
static bool watch(const struct drain *drain, int fd, bool when_calm)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    return !epoll_ctl(drain->epoll_fd, EPOLL_CTL_ADD, fd, &edge) &&
           (!when_calm || !epoll_ctl(drain->calm_fd, EPOLL_CTL_ADD, fd, &edge));
}

struct precip_error *drain_start(const struct sampler *sampler, const struct recording *recording,
                                 struct refiner *refiner, struct drain **drain)
{
    struct drain *made = *drain = precip_new(struct drain);
    *made = (struct drain){.sampler = sampler,
                           .recording = recording,
                           .refiner = refiner,
                           .was_full = precip_alloc(sampler->rings.len, sizeof(bool)),
                           .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                           .calm_fd = epoll_create1(EPOLL_CLOEXEC),
                           .stop_fd = eventfd(0, EFD_CLOEXEC),
                           .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .has_room = PTHREAD_COND_INITIALIZER,
                           .ready_end = &made->ready};
    bool watching = made->epoll_fd >= 0 && made->calm_fd >= 0 && made->stop_fd >= 0 && made->ready_fd >= 0 &&
                    watch(made, made->stop_fd, true);
    precip_vec_each (ring, &sampler->rings)
        watching = watching && watch(made, precip_event_fd(ring->owner), !ring->has_samples);
    made->running = watching && !(errno = pthread_create(&made->thread, NULL, run, made));
    return made->running ? NULL : precip_error_errno("cannot watch the ring buffers");
}

void drain_stop(struct drain *drain)
{
    if (!drain->running)
        return;
    pthread_mutex_lock(&drain->lock);
    drain->stopping = true;
    pthread_cond_signal(&drain->has_room);
    pthread_mutex_unlock(&drain->lock);
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->running = false;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    drain_stop(drain);
    free_batches(drain->ready);
    free_batches(drain->spare);
    precip_cleanup_fd(&drain->epoll_fd);
    precip_cleanup_fd(&drain->calm_fd);
    precip_cleanup_fd(&drain->stop_fd);
    precip_cleanup_fd(&drain->ready_fd);
    free(drain->was_full);
    free(drain);
}

bool drain_ended_full(const struct drain *drain)
{
    return memchr(drain->was_full, true, drain->sampler->rings.len);
}

int drain_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

struct batch *drain_take(struct drain *drain)
{
    eventfd_t ignored;
    eventfd_read(drain->ready_fd, &ignored);
    pthread_mutex_lock(&drain->lock);
    struct batch *batches = precip_move(&drain->ready);
    drain->ready_end = &drain->ready;
    pthread_mutex_unlock(&drain->lock);
    return batches;
}

void drain_give_back(struct drain *drain, struct batch *batch)
{
    if (!batch)
        return;
    size_t bytes = batch_bytes(batch);
    batch->records.len = batch->aux_bytes.len = batch->aux.len = 0;
    batch->next = NULL;
    pthread_mutex_lock(&drain->lock);
    drain->waiting_bytes -= bytes;
    if (drain->spare_count < SPARE_BATCHES) {
        batch->next = drain->spare;
        drain->spare = precip_move(&batch);
        drain->spare_count++;
    }
    pthread_cond_signal(&drain->has_room);
    pthread_mutex_unlock(&drain->lock);
    free_batches(batch);
}
