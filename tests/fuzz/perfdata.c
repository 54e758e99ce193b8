/* Any bytes as a perf.data: reads it twice, looks at all that each record points to, and encodes the record again. */
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "perfdata/reader.h"
#include "support/target.h"

static uint64_t hash_text(const char *text)
{
    return precip_hash(text, strlen(text));
}

static uint64_t hash_sample(const struct sample *sample)
{
    return precip_hash(sample->chain, sample->chain_len * WORD) ^ precip_hash(sample->stack.data, sample->stack.size) ^
           precip_hash(sample->user_regs.values, __builtin_popcountll(sample->user_regs.mask) * WORD) ^
           precip_hash(sample->intr_regs.values, __builtin_popcountll(sample->intr_regs.mask) * WORD) ^ sample->ip;
}

/* Where a record has a gist, that must be the gist of what decoding it gives. */
static void check_gist(const struct recording *recording, const struct record *record)
{
    const struct flag_watch watch = {.reg = 1 << 9, .flags = 1};
    struct gist quick;
    recording_read_gists(recording, watch, &record->bytes, 1, &quick);
    if (quick.evidence == EVIDENCE_UNREAD)
        return;
    struct gist full = gist_of(record, watch);
    if (record->type != PERF_RECORD_SAMPLE || quick.ip != full.ip || quick.pid != full.pid || quick.tid != full.tid ||
        quick.kind != full.kind || quick.evidence != full.evidence || quick.period != record->sample.period)
        abort();
}

static uint64_t read_through(struct reader *reader)
{
    static union record_buffer buffer;
    const struct recording *recording = reader_recording(reader);
    uint64_t hash = 0;
    precip_vec_each (event, &recording->events)
        hash ^= hash_text(event->name) ^ hash_text(event->pmu) ^ hash_text(recording->events.items[event->leader].name);
    for (const struct record *record; (record = reader_next(reader));) {
        hash = precip_hash_mix(hash, record->type == PERF_RECORD_SAMPLE ? hash_sample(&record->sample) : record->type);
        if (record->bytes)
            check_gist(recording, record);
        if (record_encode(recording, record, &buffer))
            hash = precip_hash_mix(hash, precip_hash(&buffer, buffer.header.size));
    }
    return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    precip_autoclose int fd = memfd_create("perf.data", MFD_CLOEXEC);
    precip_auto(reader) *reader = NULL;
    if (!precip_write_all(fd, data, size))
        abort();
    precip_auto(precip_error) *error = reader_open_fd(fd, "the input", &reader);
    if (error)
        return 0;
    uint64_t first = read_through(reader);
    reader_rewind(reader);
    if (read_through(reader) != first)
        abort();
    return 0;
}
