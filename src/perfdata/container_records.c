/* The records that describe a recording rather than report on it. They are taken in before any other is read. */
#include "perfdata/container.h"
#include "perfdata/features.h"
#include "perfdata/stream.h"

static struct precip_error *read_attr(struct container *container, struct precip_cursor body)
{
    struct precip_cursor peek = body;
    precip_cursor_u32(&peek);
    uint32_t size = precip_cursor_u32(&peek);
    struct perf_event_attr attr = attr_take(&body, size ? size : PERF_ATTR_SIZE_VER0);
    if (body.failed || attr.size % sizeof(uint32_t))
        return precip_error_new(EPROTO, "the description of an event is damaged; record it again");
    return container_add_event(container, &attr, body);
}

static void read_event_update(struct container *container, struct precip_cursor body)
{
    struct recording *recording = container->recording;
    uint64_t kind = precip_cursor_u64(&body);
    int event = recording_find_id(recording, precip_cursor_u64(&body));
    if (kind == EVENT_UPDATE_NAME && event >= 0)
        recording->events.items[event].name = recording_keep(recording, precip_cursor_string(&body));
    if (kind == EVENT_UPDATE_PRECIP && body.left)
        container_keep_feature(container, FEATURE_PRECIP, (struct precip_bytes){body.at, body.left});
}

static void read_time_conversion(struct recording *recording, struct precip_cursor body)
{
    struct time_conversion *conversion = &recording->time_conversion;
    conversion->shift = precip_cursor_u64(&body) % 64;
    conversion->mult = precip_cursor_u64(&body);
    conversion->zero = precip_cursor_u64(&body);
    conversion->cycles = precip_cursor_u64(&body);
    conversion->mask = precip_cursor_u64(&body);
    precip_cursor_u8(&body); /* cap_user_time_zero */
    conversion->is_short = precip_cursor_u8(&body);
}

static void read_feature(struct container *container, struct precip_cursor body)
{
    uint64_t id = precip_cursor_u64(&body);
    /* An empty one ends them, and its id is one past the last that the writer knew. */
    if (body.left || id == FEATURE_BRANCH_STACK)
        container_keep_feature(container, id, (struct precip_bytes){body.at, body.left});
}

static void read_tracing_data(struct container *container, const struct stream *stream)
{
    precip_autofree void *bytes = input_load_section(stream->file, stream->payload);
    if (bytes)
        container_keep_feature(container, FEATURE_TRACING_DATA, (struct precip_bytes){bytes, stream->payload.size});
}

static void read_trace_info(struct container *container, struct precip_cursor body)
{
    uint32_t kind = precip_cursor_u32(&body);
    precip_cursor_u32(&body);
    if (kind == AUXTRACE_ARM_SPE)
        spe_trace_describe(&container->spe, body);
    else
        container->skipped_trace = kind == AUXTRACE_INTEL_PT    ? "Intel PT"
                                   : kind == AUXTRACE_INTEL_BTS ? "Intel BTS"
                                   : kind == AUXTRACE_CORESIGHT ? "CoreSight"
                                                                : "an unknown hardware";
}

static void read_trace_chunk(struct container *container, struct precip_cursor body, struct spe_chunk chunk)
{
    precip_cursor_u64(&body); /* the size */
    chunk.offset = precip_cursor_u64(&body);
    precip_cursor_u64(&body); /* the counter's value when it was copied */
    chunk.area = precip_cursor_u32(&body);
    chunk.tid = (int32_t)precip_cursor_u32(&body);
    chunk.cpu = (int32_t)precip_cursor_u32(&body);
    if (container->spe.present && !body.failed && chunk.section.size)
        precip_vec_push(&container->spe.chunks, chunk);
}

static struct precip_error *read_record(struct container *container, const struct stream *stream,
                                        const struct perf_event_header *record, uint64_t time_ns)
{
    struct precip_cursor body = stream_body(stream, record);
    switch (record->type) {
    case RECORD_ATTR:
        return read_attr(container, body);
    case RECORD_EVENT_UPDATE:
        read_event_update(container, body);
        break;
    case RECORD_FEATURE:
        read_feature(container, body);
        break;
    case RECORD_TRACING_DATA:
        read_tracing_data(container, stream);
        break;
    case RECORD_BUILD_ID:
        build_id_read(container->recording, record->misc, body);
        break;
    case RECORD_TIME_CONV:
        read_time_conversion(container->recording, body);
        break;
    case RECORD_AUXTRACE_INFO:
        read_trace_info(container, body);
        break;
    case RECORD_AUXTRACE:
        read_trace_chunk(container, body, (struct spe_chunk){.section = stream->payload, .time_ns = time_ns});
        break;
    default:
        break;
    }
    return NULL;
}

static bool ends_the_preamble(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2 ||
           type == RECORD_FINISHED_INIT;
}

struct precip_error *container_read_records(struct container *container, const struct input *input, bool is_pipe)
{
    precip_auto(order) *blocks = order_new();
    precip_scoped(stream_fini) struct stream stream = {
        .file = input->files.items, .blocks = blocks, .swapped = container->swapped};
    uint64_t newest_ns = 0;
    for (struct perf_event_header *record; (record = stream_next(&stream));) {
        /* A file has its build ids in a table or in its mappings, so only AUX data is worth looking further for. */
        if (ends_the_preamble(record->type) && !is_pipe && !container->spe.present)
            break;
        if (record->type >= RECORD_USER_START && (is_pipe || record->type != RECORD_ATTR))
            PRECIP_TRY(read_record(container, &stream, record, newest_ns));
        else if (container->spe.present && !container->swapped)
            newest_ns = MAX(newest_ns, recording_time_of(container->recording, record));
    }
    return NULL;
}
