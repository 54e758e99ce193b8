#include "perfdata/reader.h"

#include <sys/stat.h>

#include "perfdata/counts.h"
#include "perfdata/relay.h"

/** Inherited counters are read for each thread apart. */
struct counter {
    uint64_t id;
    int64_t tid;
};

/** One pass over the records. */
struct pass {
    struct relay *relay;
    const struct batch *batch;
    size_t next, count; /* in the batch */
    struct spe_sampler *spe;
    const struct perf_event_header *waiting; /* taken from the scanner, but newer than an SPE sample */
    size_t next_member, member_count;        /* of the sample in hand, if it reads counters */
    uint32_t sampling_event;
    PRECIP_MAP(struct {
        struct counter key;
        uint64_t value;
    }) last_counts;
    PRECIP_VEC(uint64_t) joined_chain;
};

struct reader {
    struct record record;
    struct pass pass;
    struct reader_stats stats;
    struct container container;
    struct input input;
};

static void end_pass(struct reader *reader)
{
    relay_free(reader->pass.relay);
    spe_sampler_free(reader->pass.spe);
    precip_map_fini(&reader->pass.last_counts);
    precip_vec_fini(&reader->pass.joined_chain);
    free(reader->stats.events);
}

void reader_rewind(struct reader *reader)
{
    const struct container *container = &reader->container;
    end_pass(reader);
    reader->stats = (struct reader_stats){
        .unknown_features = container->unknown_features,
        .unfinished = container->unfinished,
        .damage = container->damage,
        .skipped_trace = container->skipped_trace,
        .events = precip_alloc(container->recording->events.len, sizeof(struct event_counts)),
    };
    precip_vec_each (file, &reader->input.files)
        reader->stats.bytes_total += file->data.size;
    reader->pass = (struct pass){.relay = relay_new(&reader->input, container, &reader->stats)};
    if (container->spe.present)
        reader->pass.spe = spe_sampler_new(&container->spe, container->recording, reader->input.files.items);
}

static struct precip_error *start(struct reader **opened, struct reader **reader)
{
    PRECIP_TRY(container_read(&(*opened)->container, &(*opened)->input));
    reader_rewind(*opened);
    *reader = precip_move(opened);
    return NULL;
}

struct precip_error *reader_open(const char *path, struct reader **reader)
{
    precip_auto(reader) *opened = precip_new(struct reader);
    PRECIP_TRY(input_open(&opened->input, path));
    return start(&opened, reader);
}

struct precip_error *reader_open_fd(int fd, const char *name, struct reader **reader)
{
    precip_auto(reader) *opened = precip_new(struct reader);
    PRECIP_TRY(input_open_fd(&opened->input, fd, name));
    return start(&opened, reader);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    end_pass(reader);
    container_fini(&reader->container);
    input_fini(&reader->input);
    free(reader);
}

const struct recording *reader_recording(const struct reader *reader)
{
    return reader->container.recording;
}

const struct reader_stats *reader_stats(const struct reader *reader)
{
    return &reader->stats;
}

bool reader_has_ended(const struct reader *reader)
{
    return reader->pass.batch && !reader->pass.count;
}

static bool take_batch(struct reader *reader)
{
    struct pass *pass = &reader->pass;
    if (reader_has_ended(reader))
        return false;
    uint64_t damaged_records = reader->stats.damaged_records;
    pass->batch = relay_next(pass->relay);
    pass->next = 0;
    pass->count = pass->batch->count;
    reader->stats = pass->batch->stats;
    reader->stats.damaged_records = damaged_records;
    return pass->count;
}

static inline void prefetch_record(const struct pass *pass, size_t distance, size_t from, size_t to)
{
    for (size_t at = from; pass->next + distance < pass->count && at < to; at += PRECIP_CACHE_LINE)
        __builtin_prefetch((const char *)pass->batch->records[pass->next + distance] + at);
}

static inline const struct perf_event_header *next_bytes(struct reader *reader)
{
    enum { FAR = 32, FIXED_FIELDS = 2 * PRECIP_CACHE_LINE, USUAL_STACK = 4096 };
    struct pass *pass = &reader->pass;
    if (pass->next == pass->count && !take_batch(reader))
        return NULL;
    /* Another core has written them. Neighbouring records are of much the same size. */
    const struct perf_event_header *bytes = pass->batch->records[pass->next];
    pass->next++;
    if (pass->batch->gists)
        return bytes;
    prefetch_record(pass, FAR, 0, FIXED_FIELDS);
    if (bytes->size >= USUAL_STACK)
        prefetch_record(pass, 0, FIXED_FIELDS, USUAL_STACK);
    return bytes;
}

__attribute__((noinline)) static void join_deferred_frames(struct pass *pass, struct record *record)
{
    struct sample *sample = &record->sample;
    struct precip_bytes frames = relay_deferred_frames(pass->relay, record->tid, sample->chain[sample->chain_len - 1]);
    const uint64_t *user = (const uint64_t *)frames.data;
    pass->joined_chain.len = 0;
    precip_vec_append(&pass->joined_chain, sample->chain, sample->chain_len - 2);
    if (frames.size && *user != PERF_CONTEXT_USER)
        precip_vec_push(&pass->joined_chain, PERF_CONTEXT_USER);
    precip_vec_append(&pass->joined_chain, user, frames.size / WORD);
    sample->chain = pass->joined_chain.items;
    sample->chain_len = pass->joined_chain.len;
}

/** Makes the sample in hand that of the next member which has counted something since it was last read. */
static bool next_member(struct reader *reader)
{
    const struct recording *recording = reader->container.recording;
    struct pass *pass = &reader->pass;
    struct record *record = &reader->record;
    const struct perf_event_attr *attr = &recording->events.items[pass->sampling_event].attr;
    struct counts_layout layout = counts_layout_of(attr->read_format);
    while (pass->next_member < pass->member_count) {
        const uint64_t *words =
            (const uint64_t *)record->sample.counts.data + layout.first + layout.stride * pass->next_member++;
        int event = recording_find_id(recording, words[layout.id]);
        if (event < 0)
            continue;
        struct counter counter = {words[layout.id], attr->inherit ? record->tid : 0};
        __auto_type last = precip_map_put(&pass->last_counts, counter, NULL);
        /* A count that went down is that of a new thread with an old tid. */
        record->sample.period = *words >= last->value ? *words - last->value : *words;
        last->value = *words;
        if (!record->sample.period)
            continue;
        record->id = counter.id;
        record->event = event;
        record->derived = record->event != pass->sampling_event;
        reader->stats.events[event].derived_samples += record->derived;
        return true;
    }
    return false;
}

__attribute__((noinline)) static bool start_members(struct reader *reader)
{
    struct pass *pass = &reader->pass;
    const struct record *record = &reader->record;
    struct counts_layout layout =
        counts_layout_of(reader->container.recording->events.items[record->event].attr.read_format);
    if (!layout.id)
        return true;
    pass->sampling_event = record->event;
    pass->next_member = 0;
    pass->member_count = (record->sample.counts.size / WORD - layout.first) / layout.stride;
    return next_member(reader);
}

/** False if the record yields nothing. */
static inline bool take_record(struct reader *reader, const struct perf_event_header *bytes)
{
    struct record *record = &reader->record;
    if (!recording_decode(reader->container.recording, bytes, record)) {
        reader->stats.damaged_records++;
        return false;
    }
    if (record->type != PERF_RECORD_SAMPLE)
        return record->type != RECORD_CALLCHAIN_DEFERRED;
    const struct sample *sample = &record->sample;
    struct event_counts *counts = &reader->stats.events[record->event];
    counts->samples++;
    counts->exact_samples += !!(record->misc & PERF_RECORD_MISC_EXACT_IP);
    if (sample_chain_is_deferred(sample))
        join_deferred_frames(&reader->pass, record);
    return !sample->counts.size || start_members(reader);
}

__attribute__((noinline)) static const struct record *next_with_spe(struct reader *reader)
{
    struct pass *pass = &reader->pass;
    do {
        if (!pass->waiting)
            pass->waiting = next_bytes(reader);
        uint64_t time_ns = pass->waiting ? recording_time_of(reader->container.recording, pass->waiting) : UINT64_MAX;
        if (spe_sampler_next(pass->spe, time_ns, &reader->record)) {
            reader->stats.events[reader->record.event].derived_samples++;
            return &reader->record;
        }
        if (!pass->waiting)
            return NULL;
    } while (!take_record(reader, precip_move(&pass->waiting)));
    spe_sampler_follow(pass->spe, &reader->record);
    return &reader->record;
}

const struct record *reader_next(struct reader *reader)
{
    if (reader->pass.next_member < reader->pass.member_count && next_member(reader))
        return &reader->record;
    if (reader->pass.spe)
        return next_with_spe(reader);
    for (const struct perf_event_header *bytes; (bytes = next_bytes(reader));)
        if (take_record(reader, bytes))
            return &reader->record;
    return NULL;
}

void reader_want_gists(struct reader *reader, struct flag_watch watch)
{
    if (!reader->pass.spe)
        relay_want_gists(reader->pass.relay, watch);
}

struct gists reader_gists(const struct reader *reader, size_t most)
{
    const struct pass *pass = &reader->pass;
    if (!pass->count || !pass->batch->gists || pass->next_member < pass->member_count)
        return (struct gists){0};
    return (struct gists){pass->batch->gists + pass->next, MIN(most, pass->count - pass->next)};
}

void reader_prefetch(const struct reader *reader, size_t distance)
{
    enum { WITH_REGISTERS = 4 * PRECIP_CACHE_LINE };
    prefetch_record(&reader->pass, distance, 0, WITH_REGISTERS);
}

const struct record *reader_peek(struct reader *reader, size_t distance)
{
    recording_decode(reader->container.recording, reader->pass.batch->records[reader->pass.next + distance],
                     &reader->record);
    return &reader->record;
}

void reader_skip_gists(struct reader *reader, size_t count)
{
    reader->pass.next += count;
}

void reader_skip_to_end(struct reader *reader)
{
    while (reader_next(reader))
        continue;
}

bool reader_reads_file(const struct reader *reader, const char *path)
{
    struct stat named, opened;
    if (stat(path, &named))
        return false;
    precip_vec_each (file, &reader->input.files)
        if (!fstat(file->fd, &opened) && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
            return true;
    return false;
}

uint64_t reader_guess_ip(const struct reader *reader, size_t distance)
{
    const struct pass *pass = &reader->pass;
    if (pass->next + distance >= pass->count || pass->batch->gists)
        return 0;
    const struct perf_event_header *bytes = pass->batch->records[pass->next + distance];
    size_t offset = reader->container.recording->events.items[reader->record.event].layout.ip;
    return bytes->size >= offset + WORD ? *(const uint64_t *)((const char *)bytes + offset) : 0;
}
