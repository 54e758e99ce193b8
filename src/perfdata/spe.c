#include "perfdata/spe.h"

#include "perfdata/spe_packets.h"

enum { SPE_READ_STEP = 32 << 10, SPE_MAX_OPERATION = 2048, SPE_MAX_AREAS = 4096, INFO_V1_WORDS = 2 };

/** The chunks of one AUX area, which are in time order. */
struct area {
    const struct spe_chunk *chunk, *end;
    uint64_t read_bytes; /* of `chunk` */
    PRECIP_VEC(uint8_t) buffer;
    struct precip_cursor packets;
    struct spe_operation operation; /* the next to deliver */
    uint64_t time_ns;
};

struct task_of {
    int32_t key, id;
};

struct spe_sampler {
    const struct spe_trace *trace;
    const struct recording *recording;
    const struct input_file *file;
    PRECIP_VEC(struct area *) areas; /* those with an operation, newest first */
    PRECIP_MAP(struct task_of) tid_of_cpu, pid_of_tid;
};

void spe_trace_describe(struct spe_trace *trace, struct precip_cursor info)
{
    trace->present = true;
    if (info.left == INFO_V1_WORDS * WORD) {
        trace->pmu_type = precip_cursor_u64(&info);
        return;
    }
    struct precip_cursor header = info;
    precip_cursor_u64(&header); /* the version */
    precip_cursor_take(&info, precip_cursor_u64(&header), WORD);
    trace->pmu_type = precip_cursor_u64(&header);
    while (info.left) {
        precip_cursor_u64(&info); /* a magic number */
        uint64_t cpu = precip_cursor_u64(&info);
        struct precip_cursor words = precip_cursor_split(&info, precip_cursor_u64(&info) * WORD);
        precip_map_put(&trace->cpus, cpu, NULL)->midr = precip_cursor_u64(&words);
    }
}

static int compare_chunks(const void *left, const void *right)
{
    const struct spe_chunk *a = left, *b = right;
    return a->area != b->area ? PRECIP_COMPARE(a->area, b->area) : PRECIP_COMPARE(a->section.offset, b->section.offset);
}

void spe_trace_adopt(struct spe_trace *trace, struct recording *recording)
{
    if (!trace->present)
        return;
    while (trace->event < recording->events.len && recording->events.items[trace->event].attr.type != trace->pmu_type)
        trace->event++;
    trace->present = trace->event < recording->events.len;
    if (trace->present && !recording_event_is_spe(&recording->events.items[trace->event]))
        recording_set_pmu(recording, trace->event, "arm_spe_0");
    trace->midr = strtoull(recording->cpu_id, NULL, 16);
    precip_vec_sort(&trace->chunks, compare_chunks);
}

void spe_trace_fini(struct spe_trace *trace)
{
    precip_map_fini(&trace->cpus);
    precip_vec_fini(&trace->chunks);
}

static uint64_t time_of_ticks(const struct time_conversion *conversion, uint64_t ticks)
{
    if (conversion->is_short)
        ticks = conversion->cycles + ((ticks - conversion->cycles) & conversion->mask);
    return conversion->zero + (uint64_t)((__uint128_t)ticks * conversion->mult >> conversion->shift);
}

/** Reads on, keeping `unfinished`: a writer may cut an operation in two where the AUX area wraps. */
static bool refill(struct spe_sampler *sampler, struct area *area, struct precip_cursor unfinished)
{
    if (area->read_bytes == area->chunk->section.size) {
        if (area->chunk + 1 == area->end)
            return false;
        if (area->chunk[1].offset != area->chunk->offset + area->chunk->section.size)
            unfinished.left = 0;
        area->chunk++;
        area->read_bytes = 0;
    }
    size_t kept = MIN(unfinished.left, SPE_MAX_OPERATION);
    struct file_section part = {area->chunk->section.offset + area->read_bytes,
                                MIN(area->chunk->section.size - area->read_bytes, SPE_READ_STEP)};
    precip_vec_splice(&area->buffer, 0, area->buffer.len - kept, 0);
    area->read_bytes += part.size;
    bool read = input_read(sampler->file, part, precip_vec_extend(&area->buffer, part.size));
    area->packets = precip_cursor_over(area->buffer.items, area->buffer.len);
    return read;
}

static bool advance(struct spe_sampler *sampler, struct area *area)
{
    for (struct precip_cursor start = area->packets; !spe_next_operation(&area->packets, &area->operation);) {
        if (!refill(sampler, area, start))
            return false;
        start = area->packets;
    }
    const struct time_conversion *conversion = &sampler->recording->time_conversion;
    if (area->operation.timestamp && conversion->mult)
        area->time_ns = time_of_ticks(conversion, area->operation.timestamp);
    else /* just before the newest record, which may be the task's exit */
        area->time_ns = area->chunk->time_ns - !!area->chunk->time_ns;
    return true;
}

static void area_free(struct area *area)
{
    precip_vec_fini(&area->buffer);
    free(area);
}

/** Puts an area in line for its next operation, or frees it if it has none. */
static void enqueue(struct spe_sampler *sampler, struct area *area)
{
    if (!advance(sampler, area)) {
        area_free(area);
        return;
    }
    size_t at = sampler->areas.len;
    while (at && sampler->areas.items[at - 1]->time_ns < area->time_ns)
        at--;
    *precip_vec_splice(&sampler->areas, at, 0, 1) = area;
}

struct spe_sampler *spe_sampler_new(const struct spe_trace *trace, const struct recording *recording,
                                    const struct input_file *file)
{
    struct spe_sampler *sampler = precip_new(struct spe_sampler);
    *sampler = (struct spe_sampler){.trace = trace, .recording = recording, .file = file};
    const struct spe_chunk *chunks = trace->chunks.items;
    for (size_t first = 0, end = 0; first < trace->chunks.len && sampler->areas.len < SPE_MAX_AREAS; first = end) {
        while (end < trace->chunks.len && chunks[end].area == chunks[first].area)
            end++;
        struct area *area = precip_new(struct area);
        *area = (struct area){.chunk = chunks + first, .end = chunks + end};
        enqueue(sampler, area);
    }
    return sampler;
}

void spe_sampler_free(struct spe_sampler *sampler)
{
    if (!sampler)
        return;
    precip_vec_each (area, &sampler->areas)
        area_free(*area);
    precip_vec_fini(&sampler->areas);
    precip_map_fini(&sampler->tid_of_cpu);
    precip_map_fini(&sampler->pid_of_tid);
    free(sampler);
}

void spe_sampler_follow(struct spe_sampler *sampler, const struct record *record)
{
    int32_t pid = record->pid, tid = record->tid;
    bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && leaves) {
        struct precip_cursor next = precip_cursor_over(record->bytes + 1, record->bytes->size - sizeof(*record->bytes));
        pid = (int32_t)precip_cursor_u32(&next);
        tid = (int32_t)precip_cursor_u32(&next);
    }
    if (pid < 0)
        return;
    precip_map_put(&sampler->pid_of_tid, tid, NULL)->id = pid;
    if (is_switch || record->type == PERF_RECORD_ITRACE_START)
        precip_map_put(&sampler->tid_of_cpu, record->cpu, NULL)->id = tid;
}

static void find_task(struct spe_sampler *sampler, const struct area *area, struct record *sample)
{
    const struct task_of *running =
        area->chunk->cpu < 0 ? NULL : precip_map_find(&sampler->tid_of_cpu, area->chunk->cpu);
    sample->tid = area->operation.has_context ? (int32_t)area->operation.context
                  : running                   ? running->id
                                              : area->chunk->tid;
    const struct task_of *process = precip_map_find(&sampler->pid_of_tid, sample->tid);
    sample->pid = process ? process->id : sample->tid;
}

static uint64_t branch_target(const struct spe_operation *operation)
{
    bool taken = !(operation->events & SPE_NOT_TAKEN);
    return taken ? operation->branch_target : operation->pc + sizeof(uint32_t);
}

static void make_sample(struct spe_sampler *sampler, const struct area *area, struct record *sample)
{
    const struct spe_operation *operation = &area->operation;
    const struct spe_trace *trace = sampler->trace;
    uint64_t interval = sampler->recording->events.items[trace->event].attr.sample_period;
    __auto_type cpu = precip_map_find(&trace->cpus, (uint64_t)area->chunk->cpu);
    *sample = (struct record){
        .type = PERF_RECORD_SAMPLE,
        .misc = PERF_RECORD_MISC_EXACT_IP | (operation->pc >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
        .derived = true,
        .event = trace->event,
        .cpu = area->chunk->cpu,
        .time_ns = area->time_ns,
        .sample = {.ip = operation->pc,
                   .period = MAX(interval, 1),
                   .addr = operation->data_addr,
                   .phys_addr = operation->physical_addr,
                   .weight = operation->total_latency,
                   .weight2 = operation->issue_latency,
                   .data_src = spe_data_source(operation, cpu ? cpu->midr : trace->midr)},
    };
    find_task(sampler, area, sample);
    if (operation->class == SPE_BRANCH)
        sample_set_own_branch(&sample->sample, branch_target(operation), operation->events & SPE_MISPREDICTED,
                              operation->total_latency);
}

bool spe_sampler_next(struct spe_sampler *sampler, uint64_t before_ns, struct record *sample)
{
    if (!sampler->areas.len || (*precip_vec_last(&sampler->areas))->time_ns >= before_ns)
        return false;
    struct area *area = sampler->areas.items[--sampler->areas.len];
    make_sample(sampler, area, sample);
    enqueue(sampler, area);
    return true;
}
