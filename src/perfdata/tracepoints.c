#include "perfdata/tracepoints.h"

#include <event-parse.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* libtraceevent trusts a sample's own 16-bit offsets and lengths, so it gets a copy with room for the largest. */
enum { PADDED_SIZE = 4 * (UINT16_MAX + 1) };

struct tracepoint {
    uint64_t key;
    struct tep_handle *handle; /* its own, so that a sample can only be printed by the format that was checked */
    size_t fields_size;
    bool damaged;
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

static bool can_print(const struct tracepoint *tracepoint, struct precip_bytes raw)
{
    return tracepoint->fields_size && tracepoint->fields_size <= raw.size;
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

/*
 * libtraceevent can crash or loop on a damaged format, so a child process tries each one first: on the sample in hand,
 * and on one of zeroes, which finds a division by a field.
 */
static bool survives_trial(struct tracepoint *tracepoint, const struct recording *recording, struct precip_bytes raw)
{
    enum { TRIAL_SECONDS = 2, TYPE_SIZE = 2 };
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        close(STDERR_FILENO);
        alarm(TRIAL_SECONDS);
        parse(tracepoint, recording);
        if (can_print(tracepoint, raw)) {
            uint8_t *zeroes = memcpy(precip_alloc(raw.size, 1), raw.data, MIN(raw.size, TYPE_SIZE));
            print(recording->printer, tracepoint->handle, raw);
            print(recording->printer, tracepoint->handle, (struct precip_bytes){zeroes, raw.size});
        }
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return !status;
}

const char *tracepoint_text(const struct recording *recording, const struct record *sample, struct kernel_namer namer)
{
    struct tracepoint_printer *printer = recording->printer;
    const struct perf_event_attr *attr = &recording->events.items[sample->event].attr;
    if (attr->type != PERF_TYPE_TRACEPOINT || !sample->sample.raw.size)
        return "";
    bool is_new;
    struct tracepoint *tracepoint = precip_map_put(&printer->parsed, attr->config, &is_new);
    if (is_new)
        tracepoint->damaged = !survives_trial(tracepoint, recording, sample->sample.raw);
    if (tracepoint->damaged)
        return "[the format of this tracepoint cannot be printed]";
    if (is_new)
        parse(tracepoint, recording);
    if (!can_print(tracepoint, sample->sample.raw))
        return "";
    tep_set_function_resolver(tracepoint->handle, namer.name, namer.context);
    print(printer, tracepoint->handle, sample->sample.raw);
    return printer->text.buffer ? printer->text.buffer : "";
}
