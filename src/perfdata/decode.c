/* From a record's bytes to a struct record. Samples take the shortest path, since a file is mostly samples. */
#include "perfdata/counts.h"
#include "perfdata/format.h"
#include "perfdata/gist.h"
#include "perfdata/ibs.h"

#define FIELDS_AFTER_STACK                                                                                             \
    (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR |                \
     PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

static uint64_t word_at(const struct perf_event_header *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof(word));
    return word;
}

static int32_t half_word_at(const struct perf_event_header *bytes, size_t offset)
{
    int32_t half;
    memcpy(&half, (const char *)bytes + offset, sizeof(half));
    return half;
}

static uint64_t take_if(struct precip_cursor *cursor, uint64_t present)
{
    return present ? precip_cursor_u64(cursor) : 0;
}

__attribute__((noinline)) static int find_event(const struct recording *recording,
                                                const struct perf_event_header *bytes)
{
    /* The id lies at the same place for all events, and 0 stands for the first. */
    const struct sample_layout *layout = &recording->events.items->layout;
    if (bytes->type == PERF_RECORD_SAMPLE) {
        uint64_t id = layout->id && layout->id + WORD <= bytes->size ? word_at(bytes, layout->id) : 0;
        return id ? recording_find_id(recording, id) : 0;
    }
    if (!layout->trailer_id || bytes->size < sizeof(*bytes) + layout->trailer_id)
        return 0;
    int event = recording_find_id(recording, word_at(bytes, bytes->size - layout->trailer_id));
    return MAX(event, 0);
}

int recording_event_of(const struct recording *recording, const struct perf_event_header *bytes)
{
    return recording->events.len <= 1 ? (int)recording->events.len - 1 : find_event(recording, bytes);
}

uint64_t recording_time_of(const struct recording *recording, const struct perf_event_header *bytes)
{
    bool is_sample = bytes->type == PERF_RECORD_SAMPLE;
    int index = is_sample && !recording->layouts_differ ? 0 : recording_event_of(recording, bytes);
    if (index < 0 || !recording->events.len || bytes->type >= RECORD_USER_START)
        return 0;
    const struct sample_layout *layout = &recording->events.items[index].layout;
    size_t offset = layout->time;
    if (!offset)
        return 0;
    if (!is_sample) {
        if (!layout->trailer_size || bytes->size < sizeof(*bytes) + layout->trailer_size)
            return 0;
        offset = bytes->size - layout->trailer_size + (layout->tid ? WORD : 0);
    }
    uint64_t time_ns = offset + WORD <= bytes->size ? word_at(bytes, offset) : 0;
    return time_ns == UINT64_MAX ? 0 : time_ns;
}

static inline struct sample_regs take_regs(struct precip_cursor *cursor, uint64_t mask, size_t count)
{
    uint64_t abi = precip_cursor_u64(cursor);
    return abi ? (struct sample_regs){abi, mask, precip_cursor_take(cursor, count, WORD)} : (struct sample_regs){0};
}

static inline struct precip_bytes take_raw(struct precip_cursor *cursor)
{
    size_t size = precip_cursor_u32(cursor);
    struct precip_bytes raw = {precip_cursor_take(cursor, size, 1), size};
    precip_cursor_take(cursor, MIN(-(size + sizeof(uint32_t)) % WORD, cursor->left), 1);
    return raw;
}

static inline void take_branches(struct precip_cursor *cursor, const struct recording_event *event,
                                 struct sample *sample)
{
    sample->branch_count = precip_cursor_u64(cursor);
    take_if(cursor, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    sample->branches = precip_cursor_take(cursor, sample->branch_count, sizeof(*sample->branches));
    if (event->layout.branch_counters)
        precip_cursor_take(cursor, sample->branch_count, WORD);
}

static inline struct precip_bytes take_stack(struct precip_cursor *cursor)
{
    uint64_t size = precip_cursor_u64(cursor);
    const uint8_t *bytes = precip_cursor_take(cursor, size, 1);
    uint64_t valid = take_if(cursor, size);
    cursor->failed |= size % WORD != 0;
    return (struct precip_bytes){bytes, MIN(valid, size)};
}

static bool take_fields_after_stack(struct precip_cursor cursor, const struct recording_event *event,
                                    struct sample *sample)
{
    uint64_t type = event->attr.sample_type;
    sample->weight = take_if(&cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
        union perf_sample_weight weight = {.full = sample->weight};
        sample->weight = weight.var1_dw;
        sample->weight2 = weight.var2_w;
        sample->weight3 = weight.var3_w;
    }
    sample->data_src = take_if(&cursor, type & PERF_SAMPLE_DATA_SRC);
    sample->transaction = take_if(&cursor, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        sample->intr_regs = take_regs(&cursor, event->attr.sample_regs_intr, event->layout.intr_reg_count);
    sample->phys_addr = take_if(&cursor, type & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = take_if(&cursor, type & PERF_SAMPLE_CGROUP);
    sample->data_page_size = take_if(&cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = take_if(&cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE);
    return !cursor.failed;
}

static inline void read_fixed_fields(const struct recording_event *event, struct record *record)
{
    const struct perf_event_header *bytes = record->bytes;
    const struct sample_layout layout = event->layout;
    record->sample.ip = layout.ip ? word_at(bytes, layout.ip) : 0;
    record->pid = layout.tid ? half_word_at(bytes, layout.tid) : -1;
    record->tid = layout.tid ? half_word_at(bytes, layout.tid + sizeof(int32_t)) : -1;
    record->time_ns = layout.time ? word_at(bytes, layout.time) : 0;
    record->sample.addr = layout.addr ? word_at(bytes, layout.addr) : 0;
    record->id = layout.id ? word_at(bytes, layout.id) : 0;
    record->cpu = layout.cpu ? half_word_at(bytes, layout.cpu) : -1;
    record->sample.period = layout.period ? word_at(bytes, layout.period) : event->attr.sample_period;
}

static inline bool decode_sample(const struct recording_event *event, struct record *record)
{
    struct sample *sample = &record->sample;
    uint64_t type = event->attr.sample_type;
    size_t fixed_size = event->layout.fixed_size;
    if (record->bytes->size < fixed_size)
        return false;
    read_fixed_fields(event, record);
    struct precip_cursor cursor =
        precip_cursor_over((const char *)record->bytes + fixed_size, record->bytes->size - fixed_size);
    if (type & PERF_SAMPLE_READ)
        sample->counts = counts_take(&cursor, event->attr.read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_len = precip_cursor_u64(&cursor);
        sample->chain = precip_cursor_take(&cursor, sample->chain_len, WORD);
    }
    if (type & PERF_SAMPLE_RAW)
        sample->raw = take_raw(&cursor);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(&cursor, event, sample);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->user_regs = take_regs(&cursor, event->attr.sample_regs_user, event->layout.user_reg_count);
    if (type & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(&cursor);
    return !cursor.failed && (!(type & FIELDS_AFTER_STACK) || take_fields_after_stack(cursor, event, sample));
}

static void take_task(struct precip_cursor *cursor, struct record *record)
{
    record->pid = (int32_t)precip_cursor_u32(cursor);
    record->tid = (int32_t)precip_cursor_u32(cursor);
}

static void decode_trailer(const struct recording_event *event, struct record *record)
{
    uint64_t type = event->attr.sample_type;
    const char *end = (const char *)record->bytes + record->bytes->size;
    struct precip_cursor cursor = precip_cursor_over(end - record->trailer_size, record->trailer_size);
    if (type & PERF_SAMPLE_TID)
        take_task(&cursor, record);
    record->time_ns = take_if(&cursor, type & PERF_SAMPLE_TIME);
    record->id = take_if(&cursor, type & PERF_SAMPLE_ID);
    take_if(&cursor, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU) {
        record->cpu = (int32_t)precip_cursor_u32(&cursor);
        precip_cursor_u32(&cursor);
    }
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = precip_cursor_u64(&cursor);
}

static void take_file_identity(struct precip_cursor *body, uint16_t misc, struct record_mmap *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        const uint8_t *size = precip_cursor_take(body, 1, sizeof(uint32_t));
        const uint8_t *id = precip_cursor_take(body, BUILD_ID_MAX, 1);
        if (size && id)
            mmap->build_id = build_id_from(id, *size);
        return;
    }
    mmap->major = precip_cursor_u32(body);
    mmap->minor = precip_cursor_u32(body);
    mmap->inode = precip_cursor_u64(body);
    mmap->generation = precip_cursor_u64(body);
}

static void decode_mmap(const struct recording *recording, struct precip_cursor *body, struct record *record)
{
    struct record_mmap *mmap = &record->mmap;
    take_task(body, record);
    mmap->start = precip_cursor_u64(body);
    mmap->length = precip_cursor_u64(body);
    mmap->file_offset = precip_cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        take_file_identity(body, record->misc, mmap);
        mmap->prot = precip_cursor_u32(body);
        mmap->flags = precip_cursor_u32(body);
    }
    record->type = PERF_RECORD_MMAP;
    mmap->path = precip_cursor_string(body);
    mmap->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    /* The kernel's mapping has a symbol's name appended, which the table leaves out. */
    const struct build_id *listed =
        recording_build_id(recording, strncmp(mmap->path, KERNEL_NAME, strlen(KERNEL_NAME)) ? mmap->path : KERNEL_NAME);
    if (listed && !mmap->build_id.size)
        mmap->build_id = *listed;
}

static void decode_task_change(struct precip_cursor *body, struct record *record)
{
    record->pid = (int32_t)precip_cursor_u32(body);
    record->parent.pid = (int32_t)precip_cursor_u32(body);
    record->tid = (int32_t)precip_cursor_u32(body);
    record->parent.tid = (int32_t)precip_cursor_u32(body);
    uint64_t time_ns = precip_cursor_u64(body);
    if (!record->trailer_size)
        record->time_ns = time_ns;
}

static void decode_ksymbol(struct precip_cursor *body, struct record *record)
{
    record->ksymbol.start = precip_cursor_u64(body);
    record->ksymbol.length = precip_cursor_u32(body);
    precip_cursor_u16(body); /* the kind of symbol */
    record->ksymbol.removed = precip_cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    record->ksymbol.name = precip_cursor_string(body);
}

__attribute__((noinline)) static bool decode_other(const struct recording *recording, struct record *record)
{
    const struct recording_event *event = &recording->events.items[record->event];
    struct precip_cursor body = precip_cursor_over(record->bytes + 1, record->bytes->size - sizeof(*record->bytes));
    record->pid = record->tid = record->cpu = -1;
    if (record->type >= RECORD_USER_START)
        return true;
    record->trailer_size = event->layout.trailer_size;
    if (body.left < record->trailer_size)
        return false;
    body.left -= record->trailer_size;
    if (record->trailer_size)
        decode_trailer(event, record);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mmap(recording, &body, record);
        break;
    case PERF_RECORD_COMM:
        take_task(&body, record);
        record->comm = precip_cursor_string(&body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task_change(&body, record);
        break;
    case PERF_RECORD_LOST:
        precip_cursor_u64(&body); /* the id of the next event to write, not of the one that lost */
        record->lost = precip_cursor_u64(&body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = precip_cursor_u64(&body);
        break;
    case PERF_RECORD_KSYMBOL:
        decode_ksymbol(&body, record);
        break;
    default:
        break;
    }
    return !body.failed;
}

/* Zeroing it whole would compile to `rep stos`, which takes longer than all the rest of decoding. */
static inline void clear(struct record *record)
{
    enum { PIECE = 16 };
#pragma GCC unroll 32
    for (size_t at = 0; at < sizeof(*record); at += PIECE)
        memset((char *)record + at, 0, MIN(PIECE, sizeof(*record) - at));
}

__attribute__((flatten)) bool recording_decode(const struct recording *recording, const struct perf_event_header *bytes,
                                               struct record *record)
{
    int event = bytes->size < sizeof(*bytes) ? -1 : recording_event_of(recording, bytes);
    if (event < 0)
        return false;
    clear(record);
    record->type = bytes->type;
    record->misc = bytes->misc;
    record->event = event;
    record->bytes = bytes;
    if (bytes->type != PERF_RECORD_SAMPLE)
        return decode_other(recording, record);
    bool is_whole = decode_sample(&recording->events.items[event], record);
    if (is_whole && recording->events.items[event].layout.is_ibs_op)
        ibs_complete_sample(record);
    return is_whole;
}

/* With all of it inlined, the record lives in registers and the fields that no gist needs are never read. */
__attribute__((flatten)) void recording_read_gists(const struct recording *recording, struct flag_watch watch,
                                                   const struct perf_event_header *const *records, size_t count,
                                                   struct gist *gists)
{
    for (size_t i = 0; i < count; i++) {
        int index = records[i]->type == PERF_RECORD_SAMPLE ? recording_event_of(recording, records[i]) : -1;
        const struct recording_event *event = index < 0 ? NULL : &recording->events.items[index];
        struct record record = {.misc = records[i]->misc, .event = index, .bytes = records[i]};
        if (event && !event->layout.is_ibs_op && decode_sample(event, &record) && !record.sample.counts.size &&
            !sample_chain_is_deferred(&record.sample) && !(record.sample.period >> GIST_PERIOD_BITS))
            gists[i] = gist_of(&record, watch);
        else
            gists[i] = (struct gist){.evidence = EVIDENCE_UNREAD};
    }
}
