#include "perfdata/recording.h"

#include "perfdata/format.h"
#include "perfdata/tracepoints.h"

struct recording *recording_new(void)
{
    struct recording *recording = precip_new(struct recording);
    recording->arch = recording->hostname = recording->os_release = recording->writer_version = "";
    recording->cpu_description = recording->cpu_id = "";
    recording->long_size = sizeof(long);
    recording->printer = tracepoint_printer_new();
    recording->big_endian = __BYTE_ORDER == __BIG_ENDIAN;
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    precip_vec_each (event, &recording->events)
        precip_vec_fini(&event->ids);
    precip_vec_fini(&recording->events);
    precip_vec_fini(&recording->command_line);
    precip_map_fini(&recording->formats);
    precip_vec_fini(&recording->build_ids);
    precip_vec_fini(&recording->features);
    precip_map_fini(&recording->event_of_id);
    precip_index_fini(&recording->build_id_index);
    tracepoint_printer_free(recording->printer);
    precip_arena_fini(&recording->arena);
    free(recording);
}

const char *recording_keep(struct recording *recording, const char *text)
{
    return text && *text ? precip_arena_copy(&recording->arena, text, strlen(text)) : "";
}

/** The offset of a one-word field if the samples have it, and then `size` moves past it. */
static uint8_t place_field(uint64_t sample_type, uint64_t field, uint8_t *size)
{
    if (!(sample_type & field))
        return 0;
    *size += WORD;
    return *size - WORD;
}

static uint8_t size_of_fields(uint64_t fields)
{
    return WORD * __builtin_popcountll(fields);
}

static struct sample_layout layout_of(const struct perf_event_attr *attr)
{
    uint64_t type = attr->sample_type;
    struct sample_layout layout = {
        .user_reg_count = __builtin_popcountll(attr->sample_regs_user),
        .intr_reg_count = __builtin_popcountll(attr->sample_regs_intr),
        .branch_counters = attr->branch_sample_type & BRANCH_SAMPLE_COUNTERS,
    };
    uint8_t size = sizeof(struct perf_event_header);
    uint8_t identifier = place_field(type, PERF_SAMPLE_IDENTIFIER, &size);
    layout.ip = place_field(type, PERF_SAMPLE_IP, &size);
    layout.tid = place_field(type, PERF_SAMPLE_TID, &size);
    layout.time = place_field(type, PERF_SAMPLE_TIME, &size);
    layout.addr = place_field(type, PERF_SAMPLE_ADDR, &size);
    uint8_t id = place_field(type, PERF_SAMPLE_ID, &size);
    place_field(type, PERF_SAMPLE_STREAM_ID, &size);
    layout.cpu = place_field(type, PERF_SAMPLE_CPU, &size);
    layout.period = place_field(type, PERF_SAMPLE_PERIOD, &size);
    layout.id = identifier ? identifier : id;
    layout.fixed_size = size;
    if (attr->sample_id_all) {
        uint64_t from_id = type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
        layout.trailer_size = size_of_fields(from_id | (type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)));
        layout.trailer_id = identifier ? WORD : id ? size_of_fields(from_id) : 0;
    }
    return layout;
}

bool recording_event_is_spe(const struct recording_event *event)
{
    return !strncmp(event->pmu, "arm_spe", strlen("arm_spe"));
}

static void lay_out(struct recording *recording, struct recording_event *event)
{
    const uint64_t decoded = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_BRANCH_STACK;
    event->layout = layout_of(&event->attr);
    event->layout.is_ibs_op = !strcmp(event->pmu, "ibs_op") && event->attr.sample_type & PERF_SAMPLE_RAW;
    event->sample_fields = event->attr.sample_type;
    if (event->layout.is_ibs_op || recording_event_is_spe(event))
        event->sample_fields |= decoded | (event->sample_fields & PERF_SAMPLE_WEIGHT ? 0 : PERF_SAMPLE_WEIGHT_STRUCT);
    if (recording_event_is_spe(event))
        event->sample_fields |=
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    recording->layouts_differ |= event->layout.time != recording->events.items->layout.time;
}

void recording_set_attr(struct recording *recording, uint32_t event, const struct perf_event_attr *attr)
{
    struct recording_event *changed = &recording->events.items[event];
    uint8_t time_offset = changed->layout.time;
    changed->attr = *attr;
    lay_out(recording, changed);
    recording->layouts_differ |= changed->layout.time != time_offset;
}

void recording_set_pmu(struct recording *recording, uint32_t event, const char *pmu)
{
    recording->events.items[event].pmu = recording_keep(recording, pmu);
    lay_out(recording, &recording->events.items[event]);
}

void recording_add_event(struct recording *recording, const struct perf_event_attr *attr, const char *name,
                         const char *pmu, const uint64_t *ids, size_t id_count)
{
    uint32_t index = recording->events.len;
    precip_vec_push(&recording->events,
                    (struct recording_event){.attr = *attr, .name = recording_keep(recording, name), .leader = index});
    recording_set_pmu(recording, index, pmu);
    for (size_t i = 0; i < id_count; i++)
        recording_add_id(recording, index, ids[i]);
}

void recording_set_leader(struct recording *recording, uint32_t event, uint32_t leader)
{
    struct recording_event *events = recording->events.items;
    events[event].leader = leader;
    /* The leader's branch records carry counters if any member asks for them. */
    events[leader].layout.branch_counters |= events[event].layout.branch_counters;
}

void recording_add_id(struct recording *recording, uint32_t event, uint64_t id)
{
    bool is_new;
    __auto_type entry = precip_map_put(&recording->event_of_id, id, &is_new);
    if (is_new || entry->event != event)
        precip_vec_push(&recording->events.items[event].ids, id);
    entry->event = event;
}

int recording_find_id(const struct recording *recording, uint64_t id)
{
    __auto_type entry = precip_map_find(&recording->event_of_id, id);
    return entry ? (int)entry->event : -1;
}

const struct build_id *recording_build_id(const struct recording *recording, const char *path)
{
    precip_index_each (i, &recording->build_id_index, precip_hash(path, strlen(path)))
        if (!strcmp(recording->build_ids.items[i].path, path))
            return &recording->build_ids.items[i].id;
    return NULL;
}

void recording_add_build_id(struct recording *recording, const char *path, const struct build_id *id, unsigned cpumode)
{
    if (recording_build_id(recording, path))
        return;
    precip_index_add(&recording->build_id_index, precip_hash(path, strlen(path)), recording->build_ids.len);
    precip_vec_push(&recording->build_ids, (struct recorded_build_id){recording_keep(recording, path), *id, cpumode});
}

void recording_add_format(struct recording *recording, const char *system, const char *text, size_t length)
{
    const char *kept = precip_arena_copy(&recording->arena, text, length);
    const char *line = strstr(kept, "\nID: ");
    uint64_t id = line ? strtoull(line + strlen("\nID: "), NULL, 10) : 0;
    *precip_map_put(&recording->formats, id, NULL) = (struct tracepoint_format){id, system, kept};
}

const struct tracepoint_format *recording_find_format(const struct recording *recording, uint64_t id)
{
    return precip_map_find(&recording->formats, id);
}

const struct precip_bytes *recording_feature(const struct recording *recording, uint32_t id)
{
    precip_vec_each (feature, &recording->features)
        if (feature->id == id)
            return &feature->bytes;
    return NULL;
}

static void clone_machine(struct recording *copy, const struct recording *recording)
{
    copy->arch = recording_keep(copy, recording->arch);
    copy->hostname = recording_keep(copy, recording->hostname);
    copy->os_release = recording_keep(copy, recording->os_release);
    copy->cpu_description = recording_keep(copy, recording->cpu_description);
    copy->cpu_id = recording_keep(copy, recording->cpu_id);
    copy->cpus_online = recording->cpus_online;
    copy->cpus_available = recording->cpus_available;
    copy->memory_kib = recording->memory_kib;
    copy->time_conversion = recording->time_conversion;
    copy->long_size = recording->long_size;
    copy->big_endian = recording->big_endian;
}

struct recording *recording_clone(const struct recording *recording)
{
    struct recording *copy = recording_new();
    clone_machine(copy, recording);
    copy->writer_version = recording_keep(copy, recording->writer_version);
    copy->corrected = recording->corrected;
    precip_vec_each (event, &recording->events)
        recording_add_event(copy, &event->attr, event->name, event->pmu, event->ids.items, event->ids.len);
    for (size_t i = 0; i < recording->events.len; i++)
        recording_set_leader(copy, i, recording->events.items[i].leader);
    precip_vec_each (word, &recording->command_line)
        precip_vec_push(&copy->command_line, recording_keep(copy, *word));
    precip_vec_each (format, &recording->formats)
        recording_add_format(copy, recording_keep(copy, format->system), format->text, strlen(format->text));
    precip_vec_each (entry, &recording->build_ids)
        recording_add_build_id(copy, entry->path, &entry->id, entry->cpumode);
    precip_vec_each (feature, &recording->features) {
        const uint8_t *bytes = precip_arena_copy(&copy->arena, feature->bytes.data, feature->bytes.size);
        precip_vec_push(&copy->features, (struct recorded_feature){feature->id, {bytes, feature->bytes.size}});
    }
    return copy;
}
