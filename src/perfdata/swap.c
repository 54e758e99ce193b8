#include "perfdata/swap.h"

#include "perfdata/counts.h"
#include "perfdata/format.h"

void swap_words(void *words, size_t count)
{
    for (uint8_t *at = words; count--; at += WORD) {
        uint64_t word;
        memcpy(&word, at, WORD);
        word = bswap_64(word);
        memcpy(at, &word, WORD);
    }
}

/**
 * Swaps the fields that `widths` lists as digits, as far as they fit, and steps over them. A field of width 1 is left
 * alone.
 */
static void swap_fields(struct precip_cursor *cursor, const char *widths)
{
    for (; *widths; widths++) {
        size_t width = *widths - '0';
        uint8_t *field = (uint8_t *)precip_cursor_take(cursor, 1, width);
        for (size_t i = 0; field && i < width / 2; i++) {
            uint8_t low = field[i];
            field[i] = field[width - 1 - i];
            field[width - 1 - i] = low;
        }
    }
}

/** Swaps the next word and reads it. */
static uint64_t swap_word(struct precip_cursor *cursor)
{
    struct precip_cursor before = *cursor;
    swap_fields(cursor, "8");
    return precip_cursor_u64(&before);
}

static void swap_array(struct precip_cursor *cursor, uint64_t count)
{
    void *words = (void *)precip_cursor_take(cursor, count, WORD);
    if (words)
        swap_words(words, count);
}

/** The two byte orders fill a word of bit fields from opposite ends. Fields past `widths` are single bits. */
static uint64_t mirror_bit_fields(uint64_t word, const uint8_t *widths, size_t count)
{
    uint64_t mirrored = 0;
    for (unsigned at = 0, i = 0; at < 64; i++) {
        unsigned width = i < count ? widths[i] : 1;
        uint64_t mask = (UINT64_C(1) << width) - 1;
        if (__BYTE_ORDER == __LITTLE_ENDIAN)
            mirrored |= (word >> (64 - at - width) & mask) << at;
        else
            mirrored |= (word >> at & mask) << (64 - at - width);
        at += width;
    }
    return mirrored;
}

void swap_attr(struct perf_event_attr *attr)
{
    static const uint8_t up_to_precise_ip[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2};
    struct precip_cursor cursor = precip_cursor_over(attr, sizeof(*attr));
    swap_fields(&cursor, "448888844888844842244888");
    attr_set_flags(attr, mirror_bit_fields(attr_flags(attr), up_to_precise_ip, sizeof(up_to_precise_ip)));
}

static void swap_if(struct precip_cursor *cursor, uint64_t present, const char *widths)
{
    if (present)
        swap_fields(cursor, widths);
}

static void swap_branches(struct precip_cursor *cursor, const struct recording_event *event)
{
    static const uint8_t flag_widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3};
    uint64_t count = swap_word(cursor);
    swap_if(cursor, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, "8");
    uint8_t *entry = (uint8_t *)precip_cursor_take(cursor, count, sizeof(struct perf_branch_entry));
    for (uint64_t i = 0; entry && i < count; i++, entry += sizeof(struct perf_branch_entry)) {
        uint64_t words[3];
        memcpy(words, entry, sizeof(words));
        swap_words(words, PRECIP_COUNT(words));
        words[2] = mirror_bit_fields(words[2], flag_widths, sizeof(flag_widths));
        memcpy(entry, words, sizeof(words));
    }
    swap_array(cursor, event->layout.branch_counters ? count : 0);
}

static void swap_counts(struct precip_cursor *cursor, uint64_t read_format)
{
    struct precip_cursor foreign = *cursor;
    foreign.swapped = true;
    swap_array(cursor, counts_take(&foreign, read_format).size / WORD);
}

static void swap_raw(struct precip_cursor *cursor)
{
    struct precip_cursor before = *cursor;
    swap_fields(cursor, "4");
    size_t size = precip_cursor_u32(&before);
    precip_cursor_take(cursor, roundup(size + sizeof(uint32_t), WORD) - sizeof(uint32_t), 1);
}

static void swap_sample(struct precip_cursor *cursor, const struct recording_event *event)
{
    uint64_t type = event->attr.sample_type;
    for (size_t offset = sizeof(struct perf_event_header); offset < event->layout.fixed_size; offset += WORD)
        swap_fields(cursor, offset == event->layout.tid || offset == event->layout.cpu ? "44" : "8");
    if (type & PERF_SAMPLE_READ)
        swap_counts(cursor, event->attr.read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        swap_array(cursor, swap_word(cursor));
    if (type & PERF_SAMPLE_RAW)
        swap_raw(cursor);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        swap_branches(cursor, event);
    if (type & PERF_SAMPLE_REGS_USER && swap_word(cursor))
        swap_array(cursor, event->layout.user_reg_count);
    if (type & PERF_SAMPLE_STACK_USER)
        precip_cursor_take(cursor, swap_word(cursor), 1);
    swap_array(cursor, cursor->left / WORD);
}

static void swap_trailer(struct precip_cursor *cursor, uint64_t type)
{
    swap_if(cursor, type & PERF_SAMPLE_TID, "44");
    swap_array(cursor, __builtin_popcountll(type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    swap_if(cursor, type & PERF_SAMPLE_CPU, "44");
    swap_if(cursor, type & PERF_SAMPLE_IDENTIFIER, "8");
}

/** NULL for a body that is all words. */
static const char *body_widths(const struct perf_event_header *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
        return "44888";
    case PERF_RECORD_MMAP2:
        return record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ? "44888"
                                                               "111111111111111111111111"
                                                               "44"
                                                             : "44888448844";
    case PERF_RECORD_COMM:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return "44";
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return "44448";
    case PERF_RECORD_KSYMBOL:
        return "8422";
    case PERF_RECORD_CGROUP:
        return "8";
    default:
        return NULL;
    }
}

/** Finding the event takes a native id, and where the other fields lie depends on the event. */
static int event_of_foreign(const struct recording *recording, struct perf_event_header *record)
{
    const struct sample_layout *layout = &recording->events.items->layout;
    long offset = record->type == PERF_RECORD_SAMPLE ? layout->id : (long)record->size - layout->trailer_id;
    size_t count = offset >= (long)sizeof(*record) && offset + WORD <= record->size;
    void *id = (char *)record + (count ? offset : 0);
    swap_words(id, count);
    int event = recording_event_of(recording, record);
    swap_words(id, count);
    return event;
}

void swap_record(const struct recording *recording, struct perf_event_header *record)
{
    int index = event_of_foreign(recording, record);
    const struct recording_event *event = &recording->events.items[MAX(index, 0)];
    struct precip_cursor rest = precip_cursor_over(record + 1, record->size - sizeof(*record));
    if (record->type == PERF_RECORD_SAMPLE) {
        swap_sample(&rest, event);
        return;
    }
    struct precip_cursor body = precip_cursor_split(&rest, rest.left - MIN(rest.left, event->layout.trailer_size));
    const char *widths = body_widths(record);
    if (widths)
        swap_fields(&body, widths);
    else
        swap_array(&body, body.left / WORD);
    swap_trailer(&rest, event->attr.sample_type);
}
