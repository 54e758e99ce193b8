#include "perfdata/features.h"
#include "perfdata/format.h"

void attr_write(const struct perf_event_attr *attr, pack_buffer *out)
{
    struct perf_event_attr written = *attr;
    written.size = WRITTEN_ATTR_SIZE;
    pack_bytes(out, &written, WRITTEN_ATTR_SIZE);
}

static bool write_string(const char *text, pack_buffer *out)
{
    pack_u32(out, roundup(strlen(text) + 1, STRING_ALIGN));
    size_t start = out->len;
    pack_text(out, text);
    pack_pad(out, start, STRING_ALIGN);
    return *text;
}

void build_id_write(const struct recorded_build_id *entry, uint32_t record_type, pack_buffer *out)
{
    size_t start = out->len;
    precip_vec_extend(out, sizeof(struct perf_event_header));
    pack_u32(out, UINT32_MAX); /* the host */
    pack_bytes(out, entry->id.bytes, BUILD_ID_MAX);
    pack_bytes(out, (uint8_t[sizeof(uint32_t)]){entry->id.size}, sizeof(uint32_t));
    pack_text(out, entry->path);
    pack_pad(out, start, WORD);
    struct perf_event_header header = {record_type, entry->cpumode | MISC_BUILD_ID_SIZE, out->len - start};
    memcpy(out->items + start, &header, sizeof(header));
}

static bool write_command_line(const struct recording *recording, pack_buffer *out)
{
    pack_u32(out, recording->command_line.len);
    precip_vec_each (word, &recording->command_line)
        write_string(*word, out);
    return recording->command_line.len;
}

static bool write_event_names(const struct recording *recording, pack_buffer *out)
{
    pack_u32(out, recording->events.len);
    pack_u32(out, WRITTEN_ATTR_SIZE);
    precip_vec_each (event, &recording->events) {
        attr_write(&event->attr, out);
        pack_u32(out, event->ids.len);
        write_string(event->name, out);
        pack_bytes(out, event->ids.items, event->ids.len * WORD);
    }
    return true;
}

static bool write_pmu_names(const struct recording *recording, pack_buffer *out)
{
    precip_automap(struct {
        uint32_t key;
        const char *name;
    }) pmus = {0};
    precip_vec_each (event, &recording->events)
        if (*event->pmu)
            precip_map_put(&pmus, attr_pmu_type(&event->attr), NULL)->name = event->pmu;
    pack_u32(out, pmus.len);
    precip_vec_each (pmu, &pmus) {
        pack_u32(out, pmu->key);
        write_string(pmu->name, out);
    }
    return pmus.len;
}

static bool write_groups(const struct recording *recording, pack_buffer *out)
{
    size_t count_at = out->len;
    uint32_t count = 0;
    pack_u32(out, count);
    for (uint32_t leader = 0, end; leader < recording->events.len; leader = end) {
        for (end = leader + 1; end < recording->events.len && recording->events.items[end].leader == leader;)
            end++;
        if (end == leader + 1)
            continue;
        write_string("{anon_group}", out);
        pack_u32(out, leader);
        pack_u32(out, end - leader);
        count++;
    }
    memcpy(out->items + count_at, &count, sizeof(count));
    return count;
}

static bool has_branch_stacks(const struct recording *recording)
{
    precip_vec_each (event, &recording->events)
        if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
            return true;
    return false;
}

static bool copy_feature(const struct recording *recording, uint32_t id, pack_buffer *out)
{
    const struct precip_bytes *kept = recording_feature(recording, id);
    bool is_about_the_file = id == FEATURE_AUXTRACE || id == FEATURE_DIR_FORMAT || id == FEATURE_COMPRESSED;
    if (!kept || is_about_the_file || id >= FEATURE_END_IN_PERF_6_1 || recording_is_swapped(recording))
        return false;
    pack_bytes(out, kept->data, kept->size);
    return true;
}

static bool write_section(const struct recording *recording, uint32_t id, pack_buffer *out)
{
    const char **text = feature_text((struct recording *)recording, id);
    if (text)
        return write_string(*text, out);
    switch (id) {
    case FEATURE_TRACING_DATA:
        return tracing_data_write(recording, out);
    case FEATURE_BUILD_ID:
        precip_vec_each (entry, &recording->build_ids)
            build_id_write(entry, 0, out);
        return recording->build_ids.len;
    case FEATURE_CPU_COUNT:
        pack_u32(out, MAX(recording->cpus_available, recording->cpus_online));
        pack_u32(out, recording->cpus_online);
        return recording->cpus_online;
    case FEATURE_MEMORY:
        pack_u64(out, recording->memory_kib);
        return recording->memory_kib;
    case FEATURE_COMMAND_LINE:
        return write_command_line(recording, out);
    case FEATURE_EVENT_DESC:
        return write_event_names(recording, out);
    case FEATURE_BRANCH_STACK:
        return has_branch_stacks(recording);
    case FEATURE_PMU_MAPPINGS:
        return copy_feature(recording, id, out) || write_pmu_names(recording, out);
    case FEATURE_GROUP_DESC:
        return write_groups(recording, out);
    case FEATURE_PRECIP:
        pack_u64(out, (uint64_t)PRECIP_FORMAT_VERSION << 32 | (recording->corrected ? PRECIP_FLAG_CORRECTED : 0));
        return true;
    default:
        return copy_feature(recording, id, out);
    }
}

bool feature_write(const struct recording *recording, uint32_t id, pack_buffer *out)
{
    size_t start = out->len;
    bool written = write_section(recording, id, out);
    if (!written)
        out->len = start;
    return written;
}
