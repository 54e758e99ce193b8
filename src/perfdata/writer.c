/*
 * A file is laid out as
 *
 *   header | ids | attrs | feature sections | feature table | data | feature table | final feature sections
 *
 * perf looks for the table right after the data, so each flush writes it there anew and then moves the header on.
 * precip reads an unfinished file by the first table, which never moves.
 */
#include "perfdata/writer.h"

#include <stddef.h>
#include <zstd.h>

#include "base/file.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"
#include "perfdata/format.h"

enum {
    FLUSH_BYTES = 1 << 20,
    /* perf inflates each compressed record into a buffer of this size, with what was left of the one before. */
    INFLATED_ROOM = 256 << 10,
    /* Small enough that even bytes which do not compress fit one record. */
    COMPRESS_STEP = 60 << 10,
};

struct writer {
    int fd;
    struct writer_options options;
    const struct recording *recording;
    struct file_header header;
    pack_buffer table;    /* of the unfinished file */
    pack_buffer pending;  /* records for the next flush */
    pack_buffer unpacked; /* records yet to be compressed */
    ZSTD_CCtx *zstd;
    uint64_t size;
    int error;
    bool round_has_records;
    PRECIP_VEC(struct file_section) aux_records;
    union record_buffer scratch;
};

static struct precip_error *outcome(const struct writer *writer)
{
    errno = writer->error;
    return writer->error ? precip_error_errno("cannot write the recording") : NULL;
}

static void write_at(struct writer *writer, uint64_t offset, const void *bytes, size_t size)
{
    bool positioned = writer->options.pipe || writer->error || lseek(writer->fd, (off_t)offset, SEEK_SET) >= 0;
    if (!writer->error && (!positioned || !precip_write_all(writer->fd, bytes, size)))
        writer->error = errno;
    if (!writer->error)
        writer->size = MAX(writer->size, offset + size);
}

static uint64_t data_end(const struct writer *writer)
{
    return writer->header.data.offset + writer->header.data.size;
}

/** Starts a record that end_record completes. */
static size_t begin_record(pack_buffer *out, uint32_t type)
{
    pack_bytes(out, &(struct perf_event_header){.type = type}, sizeof(struct perf_event_header));
    return out->len - sizeof(struct perf_event_header);
}

/** False, with the record removed, if it is too long. */
static bool end_record(pack_buffer *out, size_t start)
{
    uint16_t size = out->len - start;
    memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
    bool fits = size == out->len - start;
    if (!fits)
        out->len = start;
    return fits;
}

static void compress_unpacked(struct writer *writer)
{
    pack_buffer *out = &writer->pending;
    for (size_t done = 0; done < writer->unpacked.len; done += COMPRESS_STEP) {
        size_t start = begin_record(out, RECORD_COMPRESSED);
        precip_vec_reserve(out, UINT16_MAX);
        ZSTD_inBuffer input = {writer->unpacked.items + done, MIN(writer->unpacked.len - done, COMPRESS_STEP), 0};
        ZSTD_outBuffer output = {out->items + out->len, UINT16_MAX - sizeof(struct perf_event_header), 0};
        if (ZSTD_compressStream2(writer->zstd, &output, &input, ZSTD_e_flush))
            writer->error = ENOMEM;
        out->len += output.pos;
        end_record(out, start);
    }
    writer->unpacked.len = 0;
}

/** Where records go that stay uncompressed. */
static pack_buffer *plain_records(struct writer *writer)
{
    compress_unpacked(writer);
    return &writer->pending;
}

/** Writes `pending`, which ends in a table, so that the old table is the last thing to be overwritten. */
static void write_over_table(struct writer *writer, uint64_t data_size)
{
    size_t overlap = MIN(writer->table.len, writer->pending.len);
    write_at(writer, data_end(writer) + overlap, writer->pending.items + overlap, writer->pending.len - overlap);
    write_at(writer, data_end(writer), writer->pending.items, overlap);
    writer->header.data.size += data_size;
    write_at(writer, 0, &writer->header, sizeof(writer->header));
}

static struct precip_error *flush(struct writer *writer)
{
    size_t size = plain_records(writer)->len;
    if (writer->options.pipe) {
        write_at(writer, writer->size, writer->pending.items, size);
    } else if (size) {
        pack_bytes(&writer->pending, writer->table.items, writer->table.len);
        write_over_table(writer, size);
    }
    writer->pending.len = 0;
    return outcome(writer);
}

static struct precip_error *flush_if_full(struct writer *writer)
{
    writer->round_has_records = true;
    return writer->pending.len + writer->unpacked.len >= FLUSH_BYTES ? flush(writer) : outcome(writer);
}

/** The features that depend on how the file is written, and then the recording's. */
static bool write_feature(const struct writer *writer, uint32_t id, pack_buffer *out)
{
    switch (id) {
    case FEATURE_AUXTRACE:
        if (!writer->aux_records.len)
            return false;
        pack_u64(out, writer->aux_records.len);
        pack_bytes(out, writer->aux_records.items, writer->aux_records.len * sizeof(struct file_section));
        return true;
    case FEATURE_COMPRESSED:
        if (writer->zstd) {
            uint32_t version = 0, ratio = 0;
            uint32_t words[] = {version, COMPRESSION_ZSTD, writer->options.zstd_level, ratio, INFLATED_ROOM};
            pack_bytes(out, words, sizeof(words));
        }
        return writer->zstd;
    default:
        return feature_write(writer->recording, id, out);
    }
}

/** Packs the sections, and a table for them that counts from their start. Sets the header's bits to match. */
static void pack_features(struct writer *writer, bool finished, pack_buffer *sections, pack_buffer *table)
{
    memset(writer->header.features, 0, sizeof(writer->header.features));
    for (uint32_t id = 0; id < FEATURE_BITS; id++) {
        size_t start = sections->len;
        if (id == FEATURE_PRECIP_UNFINISHED ? finished : !write_feature(writer, id, sections))
            continue;
        header_set_feature(&writer->header, id);
        pack_bytes(table, &(struct file_section){start, sections->len - start}, sizeof(struct file_section));
    }
}

static void move_table(pack_buffer *table, uint64_t sections_offset)
{
    for (size_t i = 0; i < table->len / sizeof(struct file_section); i++)
        ((struct file_section *)table->items)[i].offset += sections_offset;
}

static void start_file(struct writer *writer)
{
    precip_scoped(precip_vec_fini) pack_buffer start = {0};
    precip_vec_extend(&start, sizeof(writer->header));
    precip_vec_each (event, &writer->recording->events)
        pack_bytes(&start, event->ids.items, event->ids.len * WORD);
    struct file_section ids = {sizeof(writer->header), 0}, attrs = {start.len, 0};
    precip_vec_each (event, &writer->recording->events) {
        ids = (struct file_section){ids.offset + ids.size, event->ids.len * WORD};
        attr_write(&event->attr, &start);
        pack_bytes(&start, &ids, sizeof(ids));
    }
    attrs.size = start.len - attrs.offset;
    writer->header = (struct file_header){.magic = FILE_MAGIC,
                                          .size = sizeof(writer->header),
                                          .attr_size = WRITTEN_ATTR_SIZE + sizeof(ids),
                                          .attrs = attrs};
    pack_features(writer, false, &start, &writer->table);
    pack_pad(&start, 0, WORD);
    pack_bytes(&start, writer->table.items, writer->table.len);
    writer->header.data.offset = start.len;
    memcpy(start.items, &writer->header, sizeof(writer->header));
    write_at(writer, 0, start.items, start.len);
}

static void pack_tracing_record(const struct recording *recording, pack_buffer *out)
{
    precip_scoped(precip_vec_fini) pack_buffer payload = {0};
    if (!feature_write(recording, FEATURE_TRACING_DATA, &payload))
        return;
    pack_pad(&payload, 0, WORD);
    size_t start = begin_record(out, RECORD_TRACING_DATA);
    pack_u32(out, payload.len);
    pack_u32(out, 0);
    end_record(out, start);
    pack_bytes(out, payload.items, payload.len);
}

static void pack_feature_record(const struct writer *writer, uint32_t id, pack_buffer *out)
{
    size_t start = begin_record(out, RECORD_FEATURE);
    pack_u64(out, id);
    if (!write_feature(writer, id, out)) {
        out->len = start;
        return;
    }
    pack_pad(out, start, WORD);
    end_record(out, start);
}

/** perf refuses a feature record that it does not know, but passes over an update of a kind that it does not know. */
static void pack_flags_record(const struct recording *recording, pack_buffer *out)
{
    size_t start = begin_record(out, RECORD_EVENT_UPDATE);
    pack_u64(out, EVENT_UPDATE_PRECIP);
    pack_u64(out, recording->events.items->ids.len ? recording->events.items->ids.items[0] : 0);
    feature_write(recording, FEATURE_PRECIP, out);
    end_record(out, start);
}

static struct precip_error *start_pipe(struct writer *writer)
{
    pack_buffer *out = &writer->pending;
    pack_u64(out, FILE_MAGIC);
    pack_u64(out, PIPE_HEADER_SIZE);
    precip_vec_each (event, &writer->recording->events) {
        size_t start = begin_record(out, RECORD_ATTR);
        attr_write(&event->attr, out);
        pack_bytes(out, event->ids.items, event->ids.len * WORD);
        if (!end_record(out, start))
            return precip_error_new(E2BIG, "%s is open on too many threads and CPUs for a stream; write to a file",
                                    event->name);
    }
    /* perf marks the last feature with an id that differs by version, and needs no mark. */
    for (uint32_t id = FEATURE_HOSTNAME; id < FEATURE_END_IN_PERF_6_1; id++)
        pack_feature_record(writer, id, out);
    pack_tracing_record(writer->recording, out);
    if (writer->recording->corrected)
        pack_flags_record(writer->recording, out);
    precip_vec_each (entry, &writer->recording->build_ids)
        build_id_write(entry, RECORD_BUILD_ID, out);
    return NULL;
}

/** What perf needs before it decodes SPE data: the clock, and AUXTRACE_INFO in its first version. */
static void describe_aux(const struct recording *recording, pack_buffer *out)
{
    const struct recording_event *spe = NULL;
    precip_vec_each (event, &recording->events)
        spe = !spe && recording_event_is_spe(event) ? event : spe;
    if (!spe)
        return;
    const struct time_conversion *clock = &recording->time_conversion;
    size_t start = begin_record(out, RECORD_TIME_CONV);
    pack_bytes(out, (uint64_t[]){clock->shift, clock->mult, clock->zero, clock->cycles, clock->mask}, 5 * WORD);
    pack_bytes(out, (uint8_t[WORD]){clock->mult != 0, clock->is_short}, WORD);
    end_record(out, start);
    start = begin_record(out, RECORD_AUXTRACE_INFO);
    pack_u32(out, AUXTRACE_ARM_SPE);
    pack_u32(out, 0);
    pack_u64(out, spe->attr.type);
    pack_u64(out, !!(spe->attr.sample_type & PERF_SAMPLE_CPU));
    end_record(out, start);
}

struct precip_error *writer_open(int fd, const struct recording *recording, const struct writer_options *options,
                                 struct writer **writer)
{
    precip_auto(writer) *opened = precip_new(struct writer);
    opened->fd = fd;
    opened->options = *options;
    opened->recording = recording;
    if (options->zstd_level) {
        if (!(opened->zstd = ZSTD_createCCtx()))
            precip_out_of_memory();
        ZSTD_CCtx_setParameter(opened->zstd, ZSTD_c_compressionLevel, options->zstd_level);
    }
    if (options->pipe)
        PRECIP_TRY(start_pipe(opened));
    else
        start_file(opened);
    if (!options->aux_is_decoded)
        describe_aux(recording, &opened->pending);
    /* perf takes a file without data for a broken one. */
    end_record(&opened->pending, begin_record(&opened->pending, RECORD_FINISHED_ROUND));
    PRECIP_TRY(flush(opened));
    *writer = precip_move(&opened);
    return NULL;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    precip_vec_fini(&writer->table);
    precip_vec_fini(&writer->pending);
    precip_vec_fini(&writer->unpacked);
    precip_vec_fini(&writer->aux_records);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

struct precip_error *writer_put_record(struct writer *writer, const struct record *record)
{
    if (!record_encode(writer->recording, record, &writer->scratch))
        return precip_error_new(E2BIG, "a record is longer than the 64 KiB that perf.data allows");
    pack_bytes(writer->zstd ? &writer->unpacked : &writer->pending, &writer->scratch, writer->scratch.header.size);
    return flush_if_full(writer);
}

struct precip_error *writer_put_aux(struct writer *writer, const struct aux_chunk *chunk)
{
    pack_buffer *out = plain_records(writer);
    struct auxtrace_record record = {
        .header = {.type = RECORD_AUXTRACE, .size = sizeof(record)},
        .size = roundup(chunk->data.size, WORD),
        .offset = chunk->offset,
        .index = chunk->index,
        .tid = chunk->tid,
        .cpu = chunk->cpu,
    };
    precip_vec_push(&writer->aux_records, (struct file_section){data_end(writer) + out->len, sizeof(record)});
    pack_bytes(out, &record, sizeof(record));
    pack_bytes(out, chunk->data.data, chunk->data.size);
    precip_vec_extend(out, record.size - chunk->data.size);
    return flush_if_full(writer);
}

struct precip_error *writer_end_round(struct writer *writer)
{
    if (writer->round_has_records) {
        pack_buffer *out = plain_records(writer);
        end_record(out, begin_record(out, RECORD_FINISHED_ROUND));
    }
    writer->round_has_records = false;
    return flush(writer);
}

struct precip_error *writer_finish(struct writer *writer)
{
    PRECIP_TRY(writer_end_round(writer));
    if (writer->options.pipe)
        return NULL;
    precip_scoped(precip_vec_fini) pack_buffer sections = {0};
    pack_features(writer, true, &sections, &writer->pending);
    move_table(&writer->pending, data_end(writer) + writer->pending.len);
    pack_bytes(&writer->pending, sections.items, sections.len);
    write_over_table(writer, 0);
    writer->pending.len = 0;
    return outcome(writer);
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->size;
}
