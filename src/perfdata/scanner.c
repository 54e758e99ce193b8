#include "perfdata/scanner.h"

#include "perfdata/deferred.h"
#include "perfdata/stream.h"
#include "perfdata/swap.h"

enum {
    SLICE_BYTES = 128 << 10,
    /* How far the queue may grow before its oldest records leave, whatever may still come. */
    WINDOW_WITHOUT_ROUNDS = 64 << 20,
    WINDOW_WITH_ROUNDS = 1 << 30,
};

struct source {
    struct stream stream;
    uint64_t newest_ns; /* of the last record that had a time */
};

struct scanner {
    const struct container *container;
    struct reader_stats *stats;
    struct order *order;
    PRECIP_VEC(struct source) sources; /* those that have not ended */
    size_t window_bytes;
    bool has_rounds, is_timed;
    struct deferred_chains deferred;
    const struct perf_event_header *yielded_chain; /* still to be found by the samples before it */
};

struct scanner *scanner_new(const struct input *input, const struct container *container, struct reader_stats *stats)
{
    struct scanner *scanner = precip_new(struct scanner);
    *scanner = (struct scanner){
        .container = container,
        .stats = stats,
        .order = order_new(),
        .window_bytes = WINDOW_WITHOUT_ROUNDS + input->files.len * 4 * ORDER_BLOCK_SIZE,
        .has_rounds = input->files.len == 1,
        /* Where only the samples have a time, sorting them would part them from their mappings. */
        .is_timed = container->recording->events.items->attr.sample_id_all,
    };
    precip_vec_each (file, &input->files) {
        struct stream stream = {
            .file = file, .blocks = scanner->order, .swapped = container->swapped, .inflates = true};
        precip_vec_push(&scanner->sources, (struct source){.stream = stream});
    }
    return scanner;
}

void scanner_free(struct scanner *scanner)
{
    if (!scanner)
        return;
    precip_vec_each (source, &scanner->sources)
        stream_fini(&source->stream);
    precip_vec_fini(&scanner->sources);
    deferred_fini(&scanner->deferred);
    order_free(scanner->order);
    free(scanner);
}

static void queue_record(struct scanner *scanner, struct source *source, struct perf_event_header *bytes)
{
    const struct recording *recording = scanner->container->recording;
    if (source->stream.swapped)
        swap_record(recording, bytes);
    uint64_t time_ns = scanner->is_timed ? recording_time_of(recording, bytes) : 0;
    /* A sample without a time stays behind the record before it, which may be its mapping. */
    if (!time_ns && bytes->type == PERF_RECORD_SAMPLE)
        time_ns = source->newest_ns;
    source->newest_ns = time_ns ?: source->newest_ns;
    if (source->stream.block)
        order_push_in_block(scanner->order, source->stream.block, time_ns, bytes);
    else
        bytes = memcpy(order_push_space(scanner->order, time_ns, bytes->size), bytes, bytes->size);
    if (bytes->type == RECORD_CALLCHAIN_DEFERRED)
        deferred_add(&scanner->deferred, recording, bytes);
}

/** Returns their size. */
static size_t queue_samples(struct scanner *scanner, struct source *source)
{
    const struct recording *recording = scanner->container->recording;
    size_t time_at = recording->events.items->layout.time, count = 0;
    if (!scanner->is_timed || !time_at || recording->layouts_differ)
        return 0;
    struct sample_run run = stream_sample_run(&source->stream);
    size_t available = run.left;
    for (const struct perf_event_header *bytes; (bytes = sample_run_next(&run)); count++) {
        uint64_t time_ns = time_at < bytes->size ? ((const uint64_t *)bytes)[time_at / WORD] : 0;
        source->newest_ns = time_ns && time_ns != UINT64_MAX ? time_ns : source->newest_ns;
        order_push_in_block(scanner->order, run.block, source->newest_ns, bytes);
    }
    stream_skip_run(&source->stream, run);
    scanner->stats->records_by_type[PERF_RECORD_SAMPLE] += count;
    return available - run.left;
}

/** True at the end of a round. */
static bool pass_record(struct scanner *scanner, uint32_t type)
{
    if (record_type_name(type))
        scanner->stats->records_by_type[type]++;
    else
        scanner->stats->unknown_records++;
    if (type != RECORD_FINISHED_ROUND || !scanner->has_rounds)
        return false;
    order_end_round(scanner->order);
    scanner->window_bytes = WINDOW_WITH_ROUNDS;
    return true;
}

static void end_source(struct scanner *scanner, struct source *source)
{
    struct reader_stats *stats = scanner->stats;
    if (!stats->damage)
        stats->damage = source->stream.damage;
    if (!stats->damage && source->stream.skipped_bytes)
        stats->damage = "part of its data is not made of records";
    if (!stats->damage && source->stream.ends_in_record && !stats->unfinished)
        stats->damage = "the data ends in the middle of a record";
    stats->bytes_read += source->stream.file->data.size - source->stream.read_bytes;
    stream_fini(&source->stream);
    *source = scanner->sources.items[--scanner->sources.len];
    if (!scanner->sources.len)
        order_release(scanner->order, UINT64_MAX);
}

/** Queues some more records, from the file that is furthest behind. */
__attribute__((noinline)) static void scan_slice(struct scanner *scanner)
{
    struct source *source = scanner->sources.items;
    precip_vec_each (other, &scanner->sources)
        if (other->newest_ns < source->newest_ns)
            source = other;
    uint64_t read_before = source->stream.read_bytes;
    struct perf_event_header *bytes = NULL;
    for (size_t scanned = 0; scanned < SLICE_BYTES && (bytes = stream_next(&source->stream)); scanned += bytes->size) {
        if (bytes->type && bytes->type < RECORD_KERNEL_END_KNOWN) {
            scanner->stats->records_by_type[bytes->type]++;
            queue_record(scanner, source, bytes);
            scanned += queue_samples(scanner, source);
        } else if (pass_record(scanner, bytes->type)) {
            break;
        }
    }
    scanner->stats->bytes_read += source->stream.read_bytes - read_before;
    if (!bytes)
        end_source(scanner, source);
}

const struct perf_event_header *scanner_next(struct scanner *scanner)
{
    const struct perf_event_header *bytes;
    if (scanner->yielded_chain)
        deferred_remove(&scanner->deferred, scanner->container->recording, precip_move(&scanner->yielded_chain));
    while (!(bytes = order_pop(scanner->order)) && scanner->sources.len) {
        if (order_held_bytes(scanner->order) > scanner->window_bytes && (bytes = order_pop_early(scanner->order)))
            break;
        scan_slice(scanner);
    }
    if (bytes && bytes->type == RECORD_CALLCHAIN_DEFERRED)
        scanner->yielded_chain = bytes;
    return bytes;
}

struct precip_bytes scanner_deferred_frames(struct scanner *scanner, int32_t tid, uint64_t cookie)
{
    for (;; scan_slice(scanner)) {
        struct precip_bytes frames = deferred_frames(&scanner->deferred, (struct deferred_key){tid, cookie});
        if (frames.data || !scanner->sources.len || order_held_bytes(scanner->order) > WINDOW_WITHOUT_ROUNDS)
            return frames;
    }
}

struct order *scanner_order(const struct scanner *scanner)
{
    return scanner->order;
}
