#include "perfdata/container.h"

#include <stddef.h>

#include "perfdata/event_names.h"
#include "perfdata/features.h"
#include "perfdata/swap.h"

void container_fini(struct container *container)
{
    recording_free(container->recording);
    spe_trace_fini(&container->spe);
}

static struct precip_cursor cursor_over(const struct container *container, const void *bytes, size_t size)
{
    return (struct precip_cursor){bytes, bytes ? size : 0, container->swapped, false};
}

static struct file_section take_section(struct precip_cursor *cursor)
{
    uint64_t offset = precip_cursor_u64(cursor);
    return (struct file_section){offset, precip_cursor_u64(cursor)};
}

struct precip_error *container_add_event(struct container *container, const struct perf_event_attr *attr,
                                         struct precip_cursor ids)
{
    struct recording *recording = container->recording;
    if (recording->events.len == RECORDING_MAX_EVENTS)
        return precip_error_new(E2BIG, "it has more than the %d events that precip reads", RECORDING_MAX_EVENTS);
    recording_add_event(recording, attr, "", "", NULL, 0);
    ids_take(ids, recording, recording->events.len - 1);
    return NULL;
}

static struct precip_error *read_attrs(struct container *container, const struct input_file *file,
                                       const struct file_header *header)
{
    precip_autofree void *table = input_load_section(file, header->attrs);
    if (!table || header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section))
        return precip_error_new(EPROTO, "its list of events is damaged or cut off; record it again");
    struct precip_cursor entries = cursor_over(container, table, header->attrs.size);
    for (uint64_t id_room = MIN(file->size, (uint64_t)RECORDING_MAX_IDS * WORD); entries.left >= header->attr_size;) {
        struct perf_event_attr attr = attr_take(&entries, header->attr_size - sizeof(struct file_section));
        struct file_section section = take_section(&entries);
        precip_autofree void *ids = section.size <= id_room ? input_load_section(file, section) : NULL;
        if (ids)
            id_room -= section.size;
        else if (section.size)
            container->damage = "the ids of an event are damaged";
        PRECIP_TRY(container_add_event(container, &attr, cursor_over(container, ids, section.size)));
    }
    return NULL;
}

void container_keep_feature(struct container *container, uint64_t id, struct precip_bytes section)
{
    struct recording *recording = container->recording;
    if (id >= FEATURE_BITS || !feature_name(id)) {
        container->unknown_features++;
    } else if (!recording_feature(recording, id)) {
        section.data = precip_arena_copy(&recording->arena, section.data, section.size);
        precip_vec_push(&recording->features, (struct recorded_feature){id, section});
    }
}

static void load_features(struct container *container, const struct input_file *file, const struct file_header *header)
{
    struct file_section table[FEATURE_BITS];
    struct file_section where = {header->data.offset + header->data.size, 0};
    for (size_t i = 0; i < PRECIP_COUNT(header->features); i++)
        where.size += __builtin_popcountll(header->features[i]) * sizeof(*table);
    /* While precip records, the table after the data is overwritten again and again. */
    if (header_has_feature(header, FEATURE_PRECIP_UNFINISHED))
        where.offset = header->data.offset - where.size;
    struct precip_cursor entries = cursor_over(container, input_read(file, where, table) ? table : NULL, where.size);
    uint64_t room = MIN(file->size, INPUT_MAX_SECTION);
    for (unsigned id = 0; id < FEATURE_BITS; id++) {
        if (!header_has_feature(header, id))
            continue;
        struct file_section section = take_section(&entries);
        if (!feature_name(id))
            section = (struct file_section){0};
        precip_autofree void *bytes = entries.failed || section.size > room ? NULL : input_load_section(file, section);
        if (bytes) {
            room -= section.size;
            container_keep_feature(container, id, (struct precip_bytes){bytes, section.size});
        } else if (!container->damage) {
            container->damage = "part of the file's description is missing";
        }
    }
}

/** A 32-bit machine of the other byte order keeps the feature bits in half words. Every perf writes a host name. */
static void mend_feature_bits(struct file_header *header)
{
    if (!header_has_feature(header, FEATURE_HOSTNAME) && header_has_feature(header, FEATURE_HOSTNAME + 32))
        for (size_t i = 0; i < PRECIP_COUNT(header->features); i++)
            header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static struct precip_error *read_file_form(struct container *container, struct input_file *file,
                                           struct file_header *header)
{
    if (header->size < offsetof(struct file_header, features) || header->size > file->size ||
        header->data.offset < header->size || header->data.offset > file->size)
        return precip_error_new(EPROTO, "its header is damaged or cut off; record it again");
    if (header->size < sizeof(*header))
        memset(header->features, 0, sizeof(header->features));
    if (container->swapped)
        mend_feature_bits(header);
    PRECIP_TRY(read_attrs(container, file, header));

    uint64_t available = file->size - header->data.offset;
    container->unfinished = !header->data.size || header_has_feature(header, FEATURE_PRECIP_UNFINISHED);
    file->data =
        (struct file_section){header->data.offset, header->data.size ? MIN(header->data.size, available) : available};
    if (header->data.size > available)
        container->damage = "the file is cut short";
    if (header->data.size)
        load_features(container, file, header);
    return NULL;
}

static void take_in_features(struct container *container)
{
    precip_vec_each (feature, &container->recording->features) {
        struct precip_cursor section = cursor_over(container, feature->bytes.data, feature->bytes.size);
        /* Some releases of perf wrote malformed build-id tables. */
        if (!feature_read(container->recording, feature->id, section) && feature->id != FEATURE_BUILD_ID &&
            !container->damage)
            container->damage = "part of the file's description is damaged";
    }
}

static struct precip_error *read_description(struct container *container, struct input *input,
                                             struct file_header *header)
{
    struct input_file *file = input->files.items;
    bool is_pipe = header->size == PIPE_HEADER_SIZE && file->size >= PIPE_HEADER_SIZE;
    if (is_pipe)
        file->data = (struct file_section){PIPE_HEADER_SIZE, file->size - PIPE_HEADER_SIZE};
    else
        PRECIP_TRY(read_file_form(container, file, header));
    PRECIP_TRY(container_read_records(container, input, is_pipe));
    if (!container->recording->events.len)
        return precip_error_new(EPROTO, "it describes no events; the recording may have failed at its start");
    if (input->files.len == 1 && recording_feature(container->recording, FEATURE_DIR_FORMAT))
        return precip_error_new(
            EPROTO, "it is one part of a recording made with --threads; name the folder, with its data.N files");
    take_in_features(container);
    spe_trace_adopt(&container->spe, container->recording);
    event_names_complete(container->recording);
    return NULL;
}

struct precip_error *container_read(struct container *container, struct input *input)
{
    struct file_header header = {0};
    ssize_t size = input_read_start(input->files.items, &header, sizeof(header));
    if (size < 0)
        return precip_error_errno("cannot read %s", input->name);
    PRECIP_TRY(input_check_magic(input->name, &header, size));
    container->swapped = header.magic != FILE_MAGIC;
    if (container->swapped)
        swap_words(&header, sizeof(header) / WORD);
    container->recording = recording_new();
    container->recording->big_endian = container->swapped != (__BYTE_ORDER == __BIG_ENDIAN);
    container->recording->written_ns = input->written_ns;
    struct precip_error *error = read_description(container, input, &header);
    return error ? precip_error_wrap(error, "cannot read %s", input->name) : NULL;
}
