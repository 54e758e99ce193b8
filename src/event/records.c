/* Records in the kernel's layout. */
#include "event/engine.h"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_RECORD = UINT16_MAX / WORD * WORD,
    LONGEST_LOST_NOTICE = 16 * WORD,
    /* Enough for every field that follows the stack in a sample. */
    ROOM_AFTER_STACK = 80 * WORD,
};

struct builder {
    uint8_t *start, *at, *end;
    bool too_long;
};

/* The lock guards this too. */
static uint64_t record_words[LONGEST_RECORD / WORD];

static struct builder begin(uint64_t *words, size_t size, uint32_t type, uint16_t misc)
{
    uint8_t *start = (uint8_t *)words;
    memcpy(start, &(struct perf_event_header){type, misc, 0}, sizeof(struct perf_event_header));
    return (struct builder){start, start + sizeof(struct perf_event_header), start + size, false};
}

static const struct perf_event_header *finish(struct builder *record)
{
    struct perf_event_header *header = (struct perf_event_header *)record->start;
    header->size = record->at - record->start;
    return header;
}

static void put(struct builder *record, const void *bytes, size_t size)
{
    if (size > (size_t)(record->end - record->at))
        record->too_long = true;
    else if (size)
        record->at = mempcpy(record->at, bytes, size);
}

static void put_word(struct builder *record, uint64_t word)
{
    put(record, &word, sizeof(word));
}

static void put_pair(struct builder *record, uint32_t first, uint32_t second)
{
    put(record, (uint32_t[]){first, second}, WORD);
}

static void put_if(struct builder *record, bool wanted, uint64_t word)
{
    if (wanted)
        put_word(record, word);
}

static void pad(struct builder *record)
{
    put(record, &(uint64_t){0}, -(size_t)(record->at - record->start) % WORD);
}

uint64_t precip_event_time(const struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    return precip_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC);
}

/* Who, when and where. */
struct stamp {
    pid_t pid, tid;
    uint32_t cpu;
    uint64_t time;
};

static struct stamp stamp_of(const struct precip_counter *counter, const struct precip_context *about)
{
    bool timed = precip_attr_of(counter)->sample_type & PERF_SAMPLE_TIME;
    return (struct stamp){about->pid, about->tid, MAX(about->cpu, 0), timed ? precip_event_time(counter) : 0};
}

static void put_who_and_when(struct builder *record, uint64_t fields, const struct stamp *stamp)
{
    if (fields & PERF_SAMPLE_TID)
        put_pair(record, stamp->pid, stamp->tid);
    put_if(record, fields & PERF_SAMPLE_TIME, stamp->time);
}

static void put_ids_and_cpu(struct builder *record, const struct precip_counter *counter, const struct stamp *stamp)
{
    uint64_t fields = precip_attr_of(counter)->sample_type;
    put_if(record, fields & PERF_SAMPLE_ID, counter->event->handle.id);
    put_if(record, fields & PERF_SAMPLE_STREAM_ID, counter->id);
    if (fields & PERF_SAMPLE_CPU)
        put_pair(record, stamp->cpu, 0);
}

static void put_trailer(struct builder *record, const struct precip_counter *counter, const struct stamp *stamp)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    if (!attr->sample_id_all)
        return;
    put_who_and_when(record, attr->sample_type, stamp);
    put_ids_and_cpu(record, counter, stamp);
    put_if(record, attr->sample_type & PERF_SAMPLE_IDENTIFIER, counter->event->handle.id);
}

static bool deliver(struct precip_counter *counter, struct builder *record, const struct stamp *stamp)
{
    struct precip_engine_event *event = counter->event;
    struct precip_ring_writer *writer = &event->output->writer;
    const struct perf_event_header *lost_notice = NULL;
    uint64_t notice_words[LONGEST_LOST_NOTICE / WORD];
    if (writer->lost) {
        struct builder notice = begin(notice_words, sizeof(notice_words), PERF_RECORD_LOST, 0);
        put_word(&notice, event->handle.id);
        put_word(&notice, writer->lost);
        put_trailer(&notice, counter, stamp);
        lost_notice = finish(&notice);
    }
    writer->lost += record->too_long;
    bool written = !record->too_long && precip_ring_write(writer, lost_notice, finish(record));
    event->lost += !written;
    if (precip_ring_take_wakeup(writer))
        precip_output_wake(event->output);
    return written;
}

static bool has_ring(const struct precip_counter *counter)
{
    return counter->event->output && counter->event->output->writer.ring->size;
}

void precip_write_record(struct precip_counter *counter, const struct precip_notice_record *notice)
{
    if (!has_ring(counter))
        return;
    struct stamp stamp = stamp_of(counter, notice->about ? notice->about : counter->context);
    struct builder record = begin(record_words, sizeof(record_words), notice->type, notice->misc);
    put(&record, notice->body, notice->body_size);
    if (notice->text)
        put(&record, notice->text, strlen(notice->text) + 1);
    pad(&record);
    put_trailer(&record, counter, &stamp);
    deliver(counter, &record, &stamp);
}

static void put_callchain(struct builder *record, const struct perf_event_attr *attr,
                          const struct precip_pmu_sample *sample)
{
    size_t length = sample->callchain ? sample->callchain_length : 1;
    length = MIN(length, attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH);
    if (attr->exclude_callchain_user || !length) {
        put_word(record, 0);
        return;
    }
    put_word(record, length + 1);
    put_word(record, PERF_CONTEXT_USER);
    put(record, sample->callchain ? sample->callchain : &sample->ip, length * WORD);
}

static void put_raw(struct builder *record, const struct precip_pmu_sample *sample)
{
    uint32_t padded = roundup(sizeof(padded) + sample->raw_size, WORD) - sizeof(padded);
    put(record, &padded, sizeof(padded));
    put(record, sample->raw, sample->raw_size);
    pad(record);
}

static void put_branches(struct builder *record, const struct perf_event_attr *attr,
                         const struct precip_pmu_sample *sample)
{
    put_word(record, sample->branch_count);
    put_if(record, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, UINT64_MAX);
    put(record, sample->branches, sample->branch_count * sizeof(*sample->branches));
}

static void put_registers(struct builder *record, uint64_t mask, const struct precip_pmu_sample *sample)
{
    uint64_t abi = sample->regs_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    put_word(record, sample->regs ? abi : PERF_SAMPLE_REGS_ABI_NONE);
    for (; sample->regs && mask; mask &= mask - 1) {
        size_t number = __builtin_ctzll(mask);
        put_word(record, number < sample->reg_count ? sample->regs[number] : 0);
    }
}

/* The kernel pads the copy to the size asked for; the format does not need that. */
static void put_stack(struct builder *record, size_t wanted, const struct precip_pmu_sample *sample)
{
    size_t left = record->end - record->at, room = left > ROOM_AFTER_STACK ? left - ROOM_AFTER_STACK : 0;
    size_t size = MIN(MIN(sample->stack_size, wanted), room);
    put_word(record, roundup(size, WORD));
    put(record, sample->stack, size);
    pad(record);
    put_if(record, size, size);
}

static uint64_t data_source(const struct precip_pmu_sample *sample)
{
    return sample->data_src ? sample->data_src
                            : PERF_MEM_S(OP, NA) | PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) |
                                  PERF_MEM_S(TLB, NA) | PERF_MEM_S(LVLNUM, NA);
}

static void put_payload(struct builder *record, const struct perf_event_attr *attr,
                        const struct precip_pmu_sample *sample)
{
    static const uint64_t unknown_to_drivers = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
                                               PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_AUX;
    uint64_t fields = attr->sample_type;
    if (fields & PERF_SAMPLE_CALLCHAIN)
        put_callchain(record, attr, sample);
    if (fields & PERF_SAMPLE_RAW)
        put_raw(record, sample);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        put_branches(record, attr, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        put_registers(record, attr->sample_regs_user, sample);
    if (fields & PERF_SAMPLE_STACK_USER)
        put_stack(record, attr->sample_stack_user, sample);
    put_if(record, fields & PERF_SAMPLE_WEIGHT_TYPE, sample->weight);
    put_if(record, fields & PERF_SAMPLE_DATA_SRC, data_source(sample));
    put_if(record, fields & PERF_SAMPLE_TRANSACTION, 0);
    if (fields & PERF_SAMPLE_REGS_INTR)
        put_registers(record, attr->sample_regs_intr, sample);
    for (uint64_t rest = fields & unknown_to_drivers; rest; rest &= rest - 1)
        put_word(record, 0);
}

static void wake_by_samples(struct precip_counter *counter)
{
    const struct perf_event_attr *attr = precip_attr_of(counter);
    struct precip_engine_event *owner = counter->event->output;
    if (attr->watermark || !attr->wakeup_events || ++owner->unwoken_samples < attr->wakeup_events)
        return;
    owner->unwoken_samples = 0;
    precip_output_wake(owner);
}

void precip_write_sample(struct precip_counter *counter, const struct precip_pmu_sample *sample)
{
    uint64_t fields = precip_attr_of(counter)->sample_type;
    if (!has_ring(counter))
        return;
    if (fields & PERF_SAMPLE_READ)
        precip_counter_update(counter);
    struct stamp stamp = stamp_of(counter, counter->context);
    stamp.cpu = sample->cpu;
    stamp.pid = sample->pid ? sample->pid : stamp.pid;
    stamp.tid = sample->tid ? sample->tid : stamp.tid;
    uint16_t mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK ? 0 : PERF_RECORD_MISC_USER;

    struct builder record = begin(record_words, sizeof(record_words), PERF_RECORD_SAMPLE, sample->misc | mode);
    put_if(&record, fields & PERF_SAMPLE_IDENTIFIER, counter->event->handle.id);
    put_if(&record, fields & PERF_SAMPLE_IP, sample->ip);
    put_who_and_when(&record, fields, &stamp);
    put_if(&record, fields & PERF_SAMPLE_ADDR, sample->addr);
    put_ids_and_cpu(&record, counter, &stamp);
    put_if(&record, fields & PERF_SAMPLE_PERIOD, sample->period);
    /* A read is never longer than PRECIP_READ_BYTES_MAX, so it fits. */
    if (fields & PERF_SAMPLE_READ)
        record.at += WORD * precip_counter_format(counter, false, (uint64_t *)record.at);
    put_payload(&record, precip_attr_of(counter), sample);
    if (deliver(counter, &record, &stamp))
        wake_by_samples(counter);
}
