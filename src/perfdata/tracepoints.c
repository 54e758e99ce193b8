#include "perfdata/tracepoints.h"

#include <event-parse.h>

/* libtraceevent trusts a sample's own 16-bit offsets and lengths, so it gets a copy with room for the largest. */
enum { PADDED_SIZE = 4 * (UINT16_MAX + 1) };

struct tracepoint {
    uint64_t key;
    struct tep_handle *handle; /* its own, so that a sample can only be printed by the format that was checked */
    size_t fields_size;
};

struct tracepoint_printer {
    PRECIP_MAP(struct tracepoint) parsed;
    struct trace_seq text;
    uint8_t *padded;
};

struct tracepoint_printer *tracepoint_printer_new(void)
{
    return precip_new(struct tracepoint_printer);
}

void tracepoint_printer_free(struct tracepoint_printer *printer)
{
    precip_vec_each (tracepoint, &printer->parsed)
        tep_free(tracepoint->handle);
    precip_map_fini(&printer->parsed);
    if (printer->padded)
        trace_seq_destroy(&printer->text);
    free(printer->padded);
    free(printer);
}

static size_t end_of_fields(const struct tep_format_field *field)
{
    size_t end = 0;
    for (; field; field = field->next)
        end = MAX(end, (size_t)(unsigned)field->offset + (unsigned)field->size);
    return end;
}

static void parse(struct tracepoint *tracepoint, const struct recording *recording)
{
    const struct tracepoint_format *format = recording_find_format(recording, tracepoint->key);
    struct tep_event *event = NULL;
    if (!format || !(tracepoint->handle = tep_alloc()))
        return;
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(tracepoint->handle, recording->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(tracepoint->handle, recording->long_size);
    tep_parse_format(tracepoint->handle, &event, format->text, strlen(format->text), format->system);
    if (event)
        tracepoint->fields_size = MAX(end_of_fields(event->format.common_fields), end_of_fields(event->format.fields));
}

static void print(struct tracepoint_printer *printer, struct tep_handle *handle, struct precip_bytes raw)
{
    if (!printer->padded) {
        printer->padded = precip_alloc(PADDED_SIZE, 1);
        trace_seq_init(&printer->text);
    }
    struct tep_record record = {.data = memcpy(printer->padded, raw.data, raw.size), .size = (int)raw.size};
    trace_seq_reset(&printer->text);
    tep_print_event(handle, &printer->text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&printer->text);
    memset(printer->padded, 0, raw.size);
}

const char *tracepoint_text(const struct recording *recording, const struct record *sample)
{
    struct tracepoint_printer *printer = recording->printer;
    const struct perf_event_attr *attr = &recording->events.items[sample->event].attr;
    if (attr->type != PERF_TYPE_TRACEPOINT)
        return "";
    bool is_new;
    struct tracepoint *tracepoint = precip_map_put(&printer->parsed, attr->config, &is_new);
    if (is_new)
        parse(tracepoint, recording);
    if (!tracepoint->fields_size || tracepoint->fields_size > sample->sample.raw.size)
        return "";
    print(printer, tracepoint->handle, sample->sample.raw);
    return printer->text.buffer ? printer->text.buffer : "";
}
