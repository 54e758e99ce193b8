#include <limits.h>

#include "perfdata/features.h"
#include "perfdata/format.h"
#include "perfdata/swap.h"

enum { BUILD_ID_FIELD = 24 };

struct perf_event_attr attr_take(struct precip_cursor *cursor, uint64_t size)
{
    struct perf_event_attr attr = {0};
    const void *bytes = precip_cursor_take(cursor, size, 1);
    if (bytes)
        memcpy(&attr, bytes, MIN(size, sizeof(attr)));
    if (cursor->swapped)
        swap_attr(&attr);
    return attr;
}

void ids_take(struct precip_cursor ids, struct recording *recording, uint32_t event)
{
    while (ids.left >= WORD && recording->event_of_id.len < RECORDING_MAX_IDS)
        recording_add_id(recording, event, precip_cursor_u64(&ids));
}

/** Points into the section. */
static const char *take_string(struct precip_cursor *cursor)
{
    struct precip_cursor padded = precip_cursor_split(cursor, precip_cursor_u32(cursor));
    return precip_cursor_string(&padded);
}

void build_id_read(struct recording *recording, uint16_t misc, struct precip_cursor body)
{
    precip_cursor_u32(&body); /* the pid of a guest machine */
    const uint8_t *field = precip_cursor_take(&body, BUILD_ID_FIELD, 1);
    const char *path = precip_cursor_string(&body);
    unsigned cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body.failed || cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER)
        return;
    struct build_id id = build_id_from(field, misc & MISC_BUILD_ID_SIZE ? field[BUILD_ID_MAX] : BUILD_ID_MAX);
    /* Without a length, shorter ids were padded with zeroes. */
    while (!(misc & MISC_BUILD_ID_SIZE) && id.size &&
           !memcmp(id.bytes + id.size - sizeof(uint32_t), &(uint32_t){0}, sizeof(uint32_t)))
        id.size -= sizeof(uint32_t);
    if (!id.size)
        return;
    recording_add_build_id(recording, path, &id, cpumode);
    /* perf lists the kernel under its image's path if it had one, but names its mapping as always. */
    if (cpumode == PERF_RECORD_MISC_KERNEL && *path == '/' && !strstr(basename(path), ".ko"))
        recording_add_build_id(recording, KERNEL_NAME, &id, cpumode);
}

static void read_build_ids(struct recording *recording, struct precip_cursor *section)
{
    while (section->left) {
        precip_cursor_u32(section);
        uint16_t misc = precip_cursor_u16(section);
        size_t size = precip_cursor_u16(section);
        build_id_read(recording, misc, precip_cursor_split(section, size - sizeof(struct perf_event_header)));
    }
}

static void read_command_line(struct recording *recording, struct precip_cursor *section)
{
    recording->command_line.len = 0;
    for (uint32_t count = precip_cursor_u32(section); count && section->left; count--)
        precip_vec_push(&recording->command_line, recording_keep(recording, take_string(section)));
}

static void read_event_names(struct recording *recording, struct precip_cursor *section)
{
    uint32_t count = precip_cursor_u32(section), attr_size = precip_cursor_u32(section);
    for (uint32_t i = 0; i < count && !section->failed; i++) {
        precip_cursor_take(section, attr_size, 1);
        uint64_t id_count = precip_cursor_u32(section);
        const char *name = take_string(section);
        struct precip_cursor ids = precip_cursor_split(section, id_count * WORD);
        int event = id_count ? recording_find_id(recording, precip_cursor_u64(&ids)) : -1;
        if (event < 0 && count == recording->events.len)
            event = (int)i;
        if (event >= 0 && !section->failed)
            recording->events.items[event].name = recording_keep(recording, name);
    }
}

static void read_pmu_names(struct recording *recording, struct precip_cursor *section)
{
    precip_automap(struct {
        uint32_t key;
        const char *name;
    }) pmus = {0};
    for (uint32_t count = precip_cursor_u32(section); count && section->left; count--) {
        __auto_type pmu = precip_map_put(&pmus, precip_cursor_u32(section), NULL);
        pmu->name = take_string(section);
    }
    for (uint32_t i = 0; i < recording->events.len; i++) {
        __auto_type pmu = precip_map_find(&pmus, attr_pmu_type(&recording->events.items[i].attr));
        if (pmu && strlen(pmu->name) <= NAME_MAX)
            recording_set_pmu(recording, i, pmu->name);
    }
}

static void read_groups(struct recording *recording, struct precip_cursor *section)
{
    size_t free_from = 0;
    for (uint32_t count = precip_cursor_u32(section); count && !section->failed; count--) {
        take_string(section);
        size_t leader = precip_cursor_u32(section), members = precip_cursor_u32(section);
        section->failed |= leader < free_from || leader + members > recording->events.len;
        for (free_from = leader; !section->failed && free_from < leader + members; free_from++)
            recording_set_leader(recording, free_from, leader);
    }
}

const char **feature_text(struct recording *recording, uint32_t id)
{
    switch (id) {
    case FEATURE_HOSTNAME:
        return &recording->hostname;
    case FEATURE_OS_RELEASE:
        return &recording->os_release;
    case FEATURE_VERSION:
        return &recording->writer_version;
    case FEATURE_ARCH:
        return &recording->arch;
    case FEATURE_CPU_DESCRIPTION:
        return &recording->cpu_description;
    case FEATURE_CPU_ID:
        return &recording->cpu_id;
    default:
        return NULL;
    }
}

bool feature_read(struct recording *recording, uint32_t id, struct precip_cursor section)
{
    const char **text = feature_text(recording, id);
    if (text && section.left)
        *text = recording_keep(recording, take_string(&section));
    switch (id) {
    case FEATURE_TRACING_DATA:
        return tracing_data_read(recording, section);
    case FEATURE_BUILD_ID:
        read_build_ids(recording, &section);
        break;
    case FEATURE_CPU_COUNT:
        recording->cpus_available = precip_cursor_u32(&section);
        recording->cpus_online = precip_cursor_u32(&section);
        break;
    case FEATURE_MEMORY:
        recording->memory_kib = precip_cursor_u64(&section);
        break;
    case FEATURE_COMMAND_LINE:
        read_command_line(recording, &section);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(recording, &section);
        break;
    case FEATURE_PMU_MAPPINGS:
        read_pmu_names(recording, &section);
        break;
    case FEATURE_GROUP_DESC:
        read_groups(recording, &section);
        break;
    case FEATURE_PRECIP:
        recording->corrected = precip_cursor_u64(&section) & PRECIP_FLAG_CORRECTED;
        break;
    default:
        break;
    }
    return !section.failed;
}
