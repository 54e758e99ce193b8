#include "profile/sharing.h"

#include <inttypes.h>

#include "profile/table.h"

enum {
    WATCHED_LINES = 4096,
    WRITERS_MAX = 16,
    TURNS_MIN = 4, /* fewer changes of writer are threads that ran one after the other */
    WRITER_SAMPLES_MIN = 3,
    PERCENT_MIN = 2,
    WRITERS_NAMED = 4,
    ADVICE_MAX = 5,
};

/** One thread's writes to one place in a line. */
struct writer {
    int32_t tid;
    uint8_t offset, size;
    struct weight weight;
    const struct field *field;
};

/** Lines compete for places in a table, and one that is written often outlasts those that are not. */
struct watched_line {
    int32_t pid, last_tid;
    uint64_t address, standing, turns;
    const char *name;
    uint64_t period; /* of the writers that share it falsely */
    size_t count;
    struct writer writers[WRITERS_MAX];
};

struct sharing {
    struct watched_line lines[WATCHED_LINES];
};

struct sharing *sharing_new(void)
{
    return precip_new(struct sharing);
}

void sharing_free(struct sharing *sharing)
{
    free(sharing);
}

/* When the list is full, the lightest writer gives way. */
static struct writer *writer_of(struct watched_line *line, struct writer wanted)
{
    struct writer *lightest = line->writers;
    for (struct writer *writer = line->writers; writer < line->writers + line->count; writer++) {
        if (writer->tid == wanted.tid && writer->offset == wanted.offset)
            return writer;
        if (writer->weight.samples < lightest->weight.samples)
            lightest = writer;
    }
    struct writer *added = line->count < WRITERS_MAX ? &line->writers[line->count++] : lightest;
    *added = wanted;
    return added;
}

void sharing_add(struct sharing *sharing, const struct replayed *sample, const struct access *access)
{
    if (!access->address || !access->updates)
        return;
    const struct record *record = sample->record;
    uint64_t offset = access->address % PRECIP_CACHE_LINE, address = access->address - offset;
    struct watched_line *line = &sharing->lines[precip_hash_mix(record->pid, address) % WATCHED_LINES];
    if (line->address != address || line->pid != record->pid) {
        if (line->standing && --line->standing)
            return;
        *line = (struct watched_line){record->pid, record->tid, address, .name = access->name};
    }
    line->standing++;
    line->turns += line->last_tid != record->tid;
    line->last_tid = record->tid;
    struct writer wanted = {record->tid, offset, MIN(access->size, PRECIP_CACHE_LINE), .field = access->field};
    weight_add(&writer_of(line, wanted)->weight, (struct weight){1, sample->hit.period});
    if (line->name != access->name)
        line->name = NULL;
}

static bool is_steady(const struct writer *writer)
{
    return writer->weight.samples >= WRITER_SAMPLES_MIN;
}

static bool overlap(const struct writer *a, const struct writer *b)
{
    return a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

static bool thread_writes(const struct watched_line *line, int32_t tid, const struct writer *place)
{
    for (const struct writer *writer = line->writers; writer < line->writers + line->count; writer++)
        if (writer->tid == tid && overlap(writer, place))
            return true;
    return false;
}

/* Threads that write the same bytes share them truly, and no padding would help. */
static bool shares_falsely(const struct watched_line *line, const struct writer *writer)
{
    for (const struct writer *other = line->writers; other < line->writers + line->count; other++)
        if (is_steady(writer) && is_steady(other) && !thread_writes(line, other->tid, writer) &&
            !thread_writes(line, writer->tid, other))
            return true;
    return false;
}

static int by_offset(const void *left, const void *right)
{
    const struct writer *a = left, *b = right;
    return PRECIP_COMPARE(a->offset, b->offset) ?: PRECIP_COMPARE(a->tid, b->tid);
}

static void keep_false_sharers(struct watched_line *line)
{
    const struct watched_line all = *line;
    line->count = 0;
    for (const struct writer *writer = all.writers; writer < all.writers + all.count; writer++) {
        if (shares_falsely(&all, writer)) {
            line->writers[line->count++] = *writer;
            line->period += writer->weight.period;
        }
    }
    qsort(line->writers, line->count, sizeof(*line->writers), by_offset);
}

static void put_writer(FILE *out, const struct writer *writer, const struct type *named)
{
    const struct field *field = writer->field;
    fprintf(out, ", thread %d writes ", writer->tid);
    if (field && *field->path)
        fprintf(out, "%s ", field->path);
    if (field && field->type != named)
        fprintf(out, "of %s ", field->type->name);
    fprintf(out, "at byte %u", writer->offset);
}

static const struct type *type_of_line(const struct watched_line *line)
{
    return line->writers[0].field ? line->writers[0].field->type : NULL;
}

static char *describe(const struct watched_line *line, double percent)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        precip_out_of_memory();
    const struct type *type = type_of_line(line);
    fprintf(out, "Likely false sharing%s%s (%.1f%% of samples): in the cache line at %#" PRIx64 "%s%s",
            type ? " in " : "", type ? type->name : "", percent, line->address, line->name ? " of " : "",
            line->name ?: "");
    for (size_t i = 0; i < MIN(line->count, WRITERS_NAMED); i++)
        put_writer(out, &line->writers[i], type);
    fprintf(out, "%s. Give each thread's data a line of its own, as with alignas(%d).",
            line->count > WRITERS_NAMED ? ", and so on" : "", PRECIP_CACHE_LINE);
    fclose(out);
    return text;
}

static int by_period(const void *left, const void *right)
{
    const struct watched_line *a = *(struct watched_line *const *)left, *b = *(struct watched_line *const *)right;
    return PRECIP_COMPARE(b->period, a->period) ?: PRECIP_COMPARE(a->address, b->address);
}

void sharing_advise(struct sharing *sharing, struct hot_types *types)
{
    precip_autovec(struct watched_line *) found = {0};
    uint64_t period = 0;
    for (struct watched_line *line = sharing->lines; line < sharing->lines + WATCHED_LINES; line++) {
        if (line->turns >= TURNS_MIN)
            keep_false_sharers(line);
        if (line->period)
            precip_vec_push(&found, line);
        period += line->period;
    }
    precip_vec_sort(&found, by_period);
    for (size_t i = 0; i < MIN(found.len, ADVICE_MAX); i++) {
        const struct watched_line *line = found.items[i];
        double percent = percent_of(line->period, types->total.period);
        /* An array of counters spreads its cost over many lines, so the worst speaks for them all. */
        if ((i ? percent : percent_of(period, types->total.period)) < PERCENT_MIN)
            break;
        precip_vec_push(&types->advice, (struct advice){ADVICE_FALSE_SHARING, type_of_line(line), line->period,
                                                        describe(line, percent)});
    }
}
