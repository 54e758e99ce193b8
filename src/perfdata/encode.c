#include "perfdata/encode.h"

#include <sys/mman.h>

#include "perfdata/counts.h"
#include "perfdata/format.h"

/** Goes on counting past the end, so that the size is checked once. */
struct encoder {
    union record_buffer *out;
    size_t size;
    const struct recording_event *event;
    const struct record *record;
};

/** Zeroes if `bytes` is NULL. */
static void put(struct encoder *encoder, const void *bytes, size_t size)
{
    if (encoder->size + size <= sizeof(*encoder->out)) {
        char *to = (char *)encoder->out + encoder->size;
        if (bytes)
            memcpy(to, bytes, size);
        else
            memset(to, 0, size);
    }
    encoder->size += size;
}

static void put_word(struct encoder *encoder, uint64_t word)
{
    put(encoder, &word, sizeof(word));
}

static void put_pair(struct encoder *encoder, uint32_t first, uint32_t second)
{
    put(encoder, (uint32_t[]){first, second}, WORD);
}

static void put_padded(struct encoder *encoder, const void *bytes, size_t size)
{
    put(encoder, bytes, size);
    put(encoder, NULL, -encoder->size % WORD);
}

static void put_text(struct encoder *encoder, const char *text)
{
    put_padded(encoder, text, strlen(text) + 1);
}

static bool wants(const struct encoder *encoder, uint64_t field)
{
    return encoder->event->attr.sample_type & field;
}

static void put_field(struct encoder *encoder, uint64_t field, uint64_t word)
{
    if (wants(encoder, field))
        put_word(encoder, word);
}

static uint64_t id_of(const struct encoder *encoder)
{
    return encoder->record->id || !encoder->event->ids.len ? encoder->record->id : encoder->event->ids.items[0];
}

static void put_task_and_time(struct encoder *encoder)
{
    if (wants(encoder, PERF_SAMPLE_TID))
        put_pair(encoder, encoder->record->pid, encoder->record->tid);
    put_field(encoder, PERF_SAMPLE_TIME, encoder->record->time_ns);
}

static void put_ids_and_cpu(struct encoder *encoder)
{
    put_field(encoder, PERF_SAMPLE_ID, id_of(encoder));
    put_field(encoder, PERF_SAMPLE_STREAM_ID, id_of(encoder));
    if (wants(encoder, PERF_SAMPLE_CPU))
        put_pair(encoder, encoder->record->cpu, 0);
}

static void put_counts(struct encoder *encoder, struct precip_bytes counts)
{
    struct counts_layout layout = counts_layout_of(encoder->event->attr.read_format);
    size_t least_words = layout.first ? layout.first : layout.stride;
    put(encoder, counts.size ? counts.data : NULL, counts.size ? counts.size : least_words * WORD);
}

static void put_raw(struct encoder *encoder, struct precip_bytes raw)
{
    uint32_t size = roundup(raw.size + sizeof(size), WORD) - sizeof(size);
    put(encoder, &size, sizeof(size));
    put_padded(encoder, raw.data, raw.size);
}

static void put_branches(struct encoder *encoder, const struct sample *sample)
{
    put_word(encoder, sample->branch_count);
    if (encoder->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        put_word(encoder, UINT64_MAX);
    put(encoder, sample->branches, sample->branch_count * sizeof(*sample->branches));
    if (encoder->event->layout.branch_counters)
        put(encoder, NULL, sample->branch_count * WORD);
}

static void put_regs(struct encoder *encoder, const struct sample_regs *regs, uint64_t mask)
{
    put_word(encoder, !regs->mask ? PERF_SAMPLE_REGS_ABI_NONE : regs->abi ? regs->abi : PERF_SAMPLE_REGS_ABI_64);
    if (regs->mask == mask) {
        put(encoder, regs->values, __builtin_popcountll(mask) * WORD);
        return;
    }
    for (; regs->mask && mask; mask &= mask - 1) {
        uint64_t reg = mask & -mask;
        put_word(encoder, regs->mask & reg ? regs->values[__builtin_popcountll(regs->mask & (reg - 1))] : 0);
    }
}

static void put_stack(struct encoder *encoder, struct precip_bytes stack)
{
    put_word(encoder, roundup(stack.size, WORD));
    if (stack.size) {
        put_padded(encoder, stack.data, stack.size);
        put_word(encoder, stack.size);
    }
}

static void put_fields_after_stack(struct encoder *encoder, const struct sample *sample)
{
    union perf_sample_weight weight = {.var1_dw = sample->weight, .var2_w = sample->weight2, .var3_w = sample->weight3};
    put_field(encoder, PERF_SAMPLE_WEIGHT_TYPE,
              wants(encoder, PERF_SAMPLE_WEIGHT_STRUCT) ? weight.full : sample->weight);
    put_field(encoder, PERF_SAMPLE_DATA_SRC, sample->data_src);
    put_field(encoder, PERF_SAMPLE_TRANSACTION, sample->transaction);
    if (wants(encoder, PERF_SAMPLE_REGS_INTR))
        put_regs(encoder, &sample->intr_regs, encoder->event->attr.sample_regs_intr);
    put_field(encoder, PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
    put_field(encoder, PERF_SAMPLE_CGROUP, sample->cgroup);
    put_field(encoder, PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    put_field(encoder, PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    put_field(encoder, PERF_SAMPLE_AUX, 0);
}

static void put_sample(struct encoder *encoder, const struct sample *sample)
{
    put_field(encoder, PERF_SAMPLE_IDENTIFIER, id_of(encoder));
    put_field(encoder, PERF_SAMPLE_IP, sample->ip);
    put_task_and_time(encoder);
    put_field(encoder, PERF_SAMPLE_ADDR, sample->addr);
    put_ids_and_cpu(encoder);
    put_field(encoder, PERF_SAMPLE_PERIOD, sample->period);
    if (wants(encoder, PERF_SAMPLE_READ))
        put_counts(encoder, sample->counts);
    if (wants(encoder, PERF_SAMPLE_CALLCHAIN)) {
        put_word(encoder, sample->chain_len);
        put(encoder, sample->chain, sample->chain_len * WORD);
    }
    if (wants(encoder, PERF_SAMPLE_RAW))
        put_raw(encoder, sample->raw);
    if (wants(encoder, PERF_SAMPLE_BRANCH_STACK))
        put_branches(encoder, sample);
    if (wants(encoder, PERF_SAMPLE_REGS_USER))
        put_regs(encoder, &sample->user_regs, encoder->event->attr.sample_regs_user);
    if (wants(encoder, PERF_SAMPLE_STACK_USER))
        put_stack(encoder, sample->stack);
    put_fields_after_stack(encoder, sample);
}

static void put_file_identity(struct encoder *encoder, const struct record_mmap *mmap)
{
    if (mmap->build_id.size) {
        encoder->out->header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        put(encoder, (uint8_t[sizeof(uint32_t)]){mmap->build_id.size}, sizeof(uint32_t));
        put(encoder, mmap->build_id.bytes, BUILD_ID_MAX);
    } else {
        put_pair(encoder, mmap->major, mmap->minor);
        put_word(encoder, mmap->inode);
        put_word(encoder, mmap->generation);
    }
}

static void put_mmap(struct encoder *encoder, const struct record_mmap *mmap)
{
    struct perf_event_header *header = &encoder->out->header;
    header->misc &= ~(PERF_RECORD_MISC_MMAP_BUILD_ID | PERF_RECORD_MISC_MMAP_DATA);
    header->misc |= mmap->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA;
    put_pair(encoder, encoder->record->pid, encoder->record->tid);
    put_word(encoder, mmap->start);
    put_word(encoder, mmap->length);
    put_word(encoder, mmap->file_offset);
    if (record_cpumode(encoder->record) != PERF_RECORD_MISC_KERNEL || mmap->build_id.size) {
        uint32_t usual_prot = PROT_READ | (mmap->executable ? PROT_EXEC : PROT_WRITE);
        header->type = PERF_RECORD_MMAP2;
        put_file_identity(encoder, mmap);
        put_pair(encoder, mmap->prot ? mmap->prot : usual_prot, mmap->flags ? mmap->flags : MAP_PRIVATE);
    }
    put_text(encoder, mmap->path);
}

static void put_ksymbol(struct encoder *encoder, const struct record *record)
{
    uint16_t flags = record->ksymbol.removed ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0;
    put_word(encoder, record->ksymbol.start);
    put(encoder, &record->ksymbol.length, sizeof(uint32_t));
    put(encoder, (uint16_t[]){PERF_RECORD_KSYMBOL_TYPE_BPF, flags}, sizeof(uint32_t));
    put_text(encoder, record->ksymbol.name);
}

static void put_body(struct encoder *encoder, const struct record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
        put_mmap(encoder, &record->mmap);
        break;
    case PERF_RECORD_COMM:
        put_pair(encoder, record->pid, record->tid);
        put_text(encoder, record->comm);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        put_pair(encoder, record->pid, record->parent.pid);
        put_pair(encoder, record->tid, record->parent.tid);
        put_word(encoder, record->time_ns);
        break;
    case PERF_RECORD_LOST:
        put_word(encoder, id_of(encoder));
        put_word(encoder, record->lost);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        put_word(encoder, record->lost);
        break;
    case PERF_RECORD_KSYMBOL:
        put_ksymbol(encoder, record);
        break;
    default:
        if (record->bytes)
            put_padded(encoder, record->bytes + 1, record->bytes->size - sizeof(*record->bytes) - record->trailer_size);
    }
}

static void put_trailer(struct encoder *encoder)
{
    put_task_and_time(encoder);
    put_ids_and_cpu(encoder);
    put_field(encoder, PERF_SAMPLE_IDENTIFIER, id_of(encoder));
}

bool record_encode(const struct recording *recording, const struct record *record, union record_buffer *out)
{
    struct encoder encoder = {out, sizeof(out->header), &recording->events.items[record->event], record};
    out->header = (struct perf_event_header){.type = record->type, .misc = record->misc};
    if (record->type == PERF_RECORD_SAMPLE) {
        put_sample(&encoder, &record->sample);
    } else {
        put_body(&encoder, record);
        if (encoder.event->attr.sample_id_all && record->type < RECORD_USER_START)
            put_trailer(&encoder);
    }
    out->header.size = encoder.size;
    return encoder.size <= UINT16_MAX;
}
