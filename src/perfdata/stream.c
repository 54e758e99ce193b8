#include "perfdata/stream.h"

#include <zstd.h>

enum {
    RECORD_ROOM = UINT16_MAX + 1,
    TYPES_RESERVED = 256, /* for each writer, known or yet to come */
    /* Real recordings shrink a few hundredfold at most. */
    INFLATE_MAX_RATIO = 4096,
    INFLATE_ALLOWANCE = 16 << 20,
};

/** All the compressed records of a file are one zstd stream, and a record inside may span several. */
struct inflater {
    ZSTD_DCtx *context;
    ZSTD_inBuffer input;
    bool active;
    uint64_t taken, made;
    struct window window;
    uint8_t compressed[RECORD_ROOM];
};

void stream_fini(struct stream *stream)
{
    order_put_block(stream->blocks, stream->plain.block);
    if (stream->inflater) {
        order_put_block(stream->blocks, stream->inflater->window.block);
        ZSTD_freeDCtx(stream->inflater->context);
    }
    free(stream->inflater);
    free(stream->realigned);
}

/** Leaves room for at least one more record, in a new block if need be. */
static void make_room(struct stream *stream, struct window *window)
{
    if (window->block && window->at + RECORD_ROOM <= ORDER_BLOCK_SIZE)
        return;
    uint8_t *block = order_get_block(stream->blocks);
    size_t left = window->filled - window->at;
    if (window->block)
        memcpy(block, window->block + window->at, left);
    order_put_block(stream->blocks, window->block);
    *window = (struct window){block, 0, left, window->astray};
}

static bool is_plausible(struct perf_event_header header)
{
    bool has_type = header.type < TYPES_RESERVED || header.type - RECORD_SIMPLEPERF_START < TYPES_RESERVED;
    return header.size >= sizeof(header) && has_type;
}

/** Some fifty bits of a sample's header are known, which is enough to find the way again after damage. */
static bool starts_sample(struct perf_event_header header)
{
    unsigned mode = header.misc & ~PERF_RECORD_MISC_EXACT_IP;
    return header.type == PERF_RECORD_SAMPLE && (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_KERNEL) &&
           header.size && header.size % WORD == 0;
}

/** The next header, in native order, after any bytes that are no record. False if the window ends before one. */
static bool find_header(struct stream *stream, struct window *window, struct perf_event_header *header)
{
    for (; window->filled - window->at >= sizeof(*header); window->at++) {
        memcpy(header, window->block + window->at, sizeof(*header));
        if (stream->swapped)
            *header =
                (struct perf_event_header){bswap_32(header->type), bswap_16(header->misc), bswap_16(header->size)};
        window->astray = window->astray ? !starts_sample(*header) : !is_plausible(*header);
        if (!window->astray)
            return true;
        stream->skipped_bytes++;
    }
    return false;
}

/** The next record if the window has all of it. */
static struct perf_event_header *cut_record(struct stream *stream, struct window *window)
{
    struct perf_event_header header;
    if (stream->damage || !find_header(stream, window, &header) || header.size > window->filled - window->at)
        return NULL;
    uint8_t *start = window->block + window->at;
    if (stream->swapped)
        memcpy(start, &header, sizeof(header));
    stream->block = window->at % WORD ? NULL : window->block;
    window->at += header.size;
    if (stream->block)
        return (struct perf_event_header *)start;
    if (!stream->realigned)
        stream->realigned = precip_alloc(RECORD_ROOM, 1);
    return memcpy(stream->realigned, start, header.size);
}

static bool read_more(struct stream *stream)
{
    struct window *window = &stream->plain;
    struct file_section data = stream->file->data;
    if (stream->damage || stream->read_bytes >= data.size)
        return false;
    make_room(stream, window);
    size_t wanted = MIN(ORDER_BLOCK_SIZE - window->filled, data.size - stream->read_bytes);
    ssize_t got = TEMP_FAILURE_RETRY(
        pread(stream->file->fd, window->block + window->filled, wanted, (off_t)(data.offset + stream->read_bytes)));
    if (got <= 0) {
        stream->damage = got ? "the file could not be read to its end" : "the file shrank while it was read";
        return false;
    }
    window->filled += got;
    stream->read_bytes += got;
    return true;
}

struct precip_cursor stream_body(const struct stream *stream, const struct perf_event_header *record)
{
    return (struct precip_cursor){(const uint8_t *)(record + 1), record->size - sizeof(*record), stream->swapped,
                                  false};
}

static void start_inflating(struct stream *stream, const struct perf_event_header *record)
{
    if (!stream->inflater) {
        stream->inflater = precip_new(struct inflater);
        if (!(stream->inflater->context = ZSTD_createDCtx()))
            precip_out_of_memory();
    }
    struct inflater *inflater = stream->inflater;
    struct precip_cursor body = stream_body(stream, record);
    if (record->type == RECORD_COMPRESSED2) {
        uint64_t size = precip_cursor_u64(&body);
        body = precip_cursor_split(&body, size);
    }
    if (body.failed) {
        stream->damage = "a compressed record has an impossible size";
        return;
    }
    /* A copy, since records inside may need the buffer in which this one was realigned. */
    inflater->input = (ZSTD_inBuffer){memcpy(inflater->compressed, body.at, body.left), body.left, 0};
    inflater->taken += body.left;
    inflater->active = true;
}

static bool inflate_more(struct stream *stream)
{
    struct inflater *inflater = stream->inflater;
    struct window *window = &inflater->window;
    make_room(stream, window);
    ZSTD_outBuffer output = {window->block + window->filled, ORDER_BLOCK_SIZE - window->filled, 0};
    if (ZSTD_isError(ZSTD_decompressStream(inflater->context, &output, &inflater->input)))
        stream->damage = "the compressed data is corrupt";
    window->filled += output.pos;
    inflater->made += output.pos;
    if (inflater->made > INFLATE_ALLOWANCE + INFLATE_MAX_RATIO * inflater->taken)
        stream->damage = "the compressed data grows past the limit of 4096 times its size";
    inflater->active = output.pos == output.size || inflater->input.pos < inflater->input.size;
    return !stream->damage;
}

static struct perf_event_header *next_inflated(struct stream *stream)
{
    struct perf_event_header *record;
    while (!(record = cut_record(stream, &stream->inflater->window)))
        if (stream->damage || !stream->inflater->active || !inflate_more(stream))
            break;
    return record;
}

static uint64_t payload_size(const struct stream *stream, const struct perf_event_header *record)
{
    struct precip_cursor body = stream_body(stream, record);
    if (record->type == RECORD_AUXTRACE)
        return precip_cursor_u64(&body);
    if (record->type == RECORD_TRACING_DATA)
        return precip_cursor_u32(&body);
    return record->type >= RECORD_SIMPLEPERF_START ? (uint64_t)record->misc << 16 : 0;
}

static void skip_payload(struct stream *stream, uint64_t size)
{
    struct window *window = &stream->plain;
    struct file_section data = stream->file->data;
    size_t buffered = window->filled - window->at;
    uint64_t position = stream->read_bytes - buffered;
    stream->ends_in_record = size > data.size - position;
    size = MIN(size, data.size - position);
    stream->payload = (struct file_section){data.offset + position, size};
    window->at += MIN(size, buffered);
    stream->read_bytes += size - MIN(size, buffered);
}

static struct perf_event_header *next_plain(struct stream *stream)
{
    struct perf_event_header *record;
    while (!(record = cut_record(stream, &stream->plain)))
        if (!read_more(stream)) {
            stream->ends_in_record |= stream->plain.at < stream->plain.filled;
            return NULL;
        }
    if (record->type >= RECORD_USER_START)
        skip_payload(stream, payload_size(stream, record));
    return record;
}

struct perf_event_header *stream_next(struct stream *stream)
{
    for (;;) {
        struct perf_event_header *record = stream->inflater ? next_inflated(stream) : NULL;
        if (record)
            return record;
        record = next_plain(stream);
        if (!record || !stream->inflates || (record->type != RECORD_COMPRESSED && record->type != RECORD_COMPRESSED2))
            return record;
        start_inflating(stream, record);
    }
}

/** Once there is compressed data, what was inflated comes before whatever follows in the file. */
static struct window *current_window(struct stream *stream)
{
    return stream->inflater ? &stream->inflater->window : &stream->plain;
}

struct sample_run stream_sample_run(struct stream *stream)
{
    const struct window *window = current_window(stream);
    if (!window->block || window->at % WORD || stream->swapped)
        return (struct sample_run){0};
    return (struct sample_run){window->block, window->block + window->at, window->filled - window->at};
}

void stream_skip_run(struct stream *stream, struct sample_run run)
{
    if (run.block)
        current_window(stream)->at = run.at - (const uint8_t *)run.block;
}
