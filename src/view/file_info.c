#include "view/file_info.h"

#include <inttypes.h>

#include "base/clock.h"
#include "view/attr_fields.h"
#include "view/text.h"

/** One line of the header: text, or else a number. */
struct fact {
    const char *label, *key, *text;
    uint64_t number;
    const char *unit;
};

enum { FACT_COUNT = 10, DATE_ROOM = 64 };

static void gather_facts(const struct recording *recording, struct fact facts[FACT_COUNT], char date[DATE_ROOM])
{
    time_t written = (time_t)(recording->written_ns / PRECIP_NS_PER_S);
    struct tm local;
    if (!written || !localtime_r(&written, &local) || !strftime(date, DATE_ROOM, "%a %b %e %T %Y", &local))
        *date = '\0';
    const struct fact gathered[FACT_COUNT] = {
        {"captured on", "captured_on", .text = date},
        {"hostname", "hostname", .text = recording->hostname},
        {"os release", "os_release", .text = recording->os_release},
        {"perf version", "version", .text = recording->writer_version},
        {"arch", "arch", .text = recording->arch},
        {"nrcpus online", "cpus_online", .number = recording->cpus_online, .unit = ""},
        {"nrcpus avail", "cpus_available", .number = recording->cpus_available, .unit = ""},
        {"cpudesc", "cpu_description", .text = recording->cpu_description},
        {"cpuid", "cpu_id", .text = recording->cpu_id},
        {"total memory", "memory_kib", .number = recording->memory_kib, .unit = " kB"},
    };
    memcpy(facts, gathered, sizeof(gathered));
}

static void print_facts(FILE *out, const struct recording *recording)
{
    struct fact facts[FACT_COUNT];
    char date[DATE_ROOM];
    gather_facts(recording, facts, date);
    for (const struct fact *fact = facts; fact < facts + FACT_COUNT; fact++) {
        precip_autofree char *text =
            fact->text ? text_safe(fact->text) : precip_format("%" PRIu64 "%s", fact->number, fact->unit);
        if (fact->number || (fact->text && *text))
            fprintf(out, "# %s : %s\n", fact->label, text);
    }
}

static void print_events(FILE *out, const struct recording *recording)
{
    precip_vec_each (event, &recording->events) {
        fputs("# event : name = ", out);
        text_put(out, event->name, 0);
        if (event != &recording->events.items[event->leader]) {
            fputs(", leader = ", out);
            text_put(out, recording->events.items[event->leader].name, 0);
        }
        fputs(", ", out);
        attr_fields_print(out, &event->attr);
        fputc('\n', out);
    }
}

void file_header_print(FILE *out, const struct reader *reader)
{
    const struct recording *recording = reader_recording(reader);
    fputs("# ========\n", out);
    print_facts(out, recording);
    fputs("# cmdline :", out);
    precip_vec_each (word, &recording->command_line) {
        fputc(' ', out);
        text_put(out, *word, 0);
    }
    fputc('\n', out);
    print_events(out, recording);
    fprintf(out, "# data size : %" PRIu64 "\n# features :", reader_stats(reader)->bytes_total);
    precip_vec_each (feature, &recording->features)
        fprintf(out, " %s", feature_name(feature->id));
    fputc('\n', out);
    if (reader_stats(reader)->unknown_features)
        fprintf(out, "# unknown features : %" PRIu64 ", skipped\n", reader_stats(reader)->unknown_features);
    if (recording->big_endian)
        fputs("# byte order : big-endian\n", out);
    if (recording->corrected)
        fputs("# corrected : by precip inject\n", out);
    fputs("# ========\n#\n", out);
}

void file_header_add_json(struct json_object *object, const struct reader *reader)
{
    const struct recording *recording = reader_recording(reader);
    struct fact facts[FACT_COUNT];
    char date[DATE_ROOM];
    gather_facts(recording, facts, date);
    for (const struct fact *fact = facts; fact < facts + FACT_COUNT; fact++)
        if (fact->text)
            json_set_text(object, fact->key, fact->text);
        else
            json_set_count(object, fact->key, fact->number);
    struct json_object *words = json_set_array(object, "command_line"), *events = json_set_array(object, "events");
    struct json_object *features = json_set_array(object, "features");
    precip_vec_each (word, &recording->command_line)
        json_push(words, json_text(*word));
    precip_vec_each (event, &recording->events) {
        struct json_object *described = json_push_object(events);
        json_set_text(described, "name", event->name);
        json_set_text(described, "pmu", event->pmu);
        attr_fields_add_json(json_set_object(described, "attr"), &event->attr);
    }
    precip_vec_each (feature, &recording->features)
        json_push(features, json_text(feature_name(feature->id)));
    json_set_count(object, "unknown_features", reader_stats(reader)->unknown_features);
    json_set_count(object, "data_bytes", reader_stats(reader)->bytes_total);
    json_set_bool(object, "big_endian", recording->big_endian);
    json_set_bool(object, "corrected", recording->corrected);
    json_set_bool(object, "unfinished", reader_stats(reader)->unfinished);
}

static uint64_t total_records(const struct reader_stats *stats)
{
    uint64_t total = stats->unknown_records;
    for (uint32_t type = 0; type < PRECIP_COUNT(stats->records_by_type); type++)
        total += stats->records_by_type[type];
    return total;
}

/** With a total, also its share of that. */
static void print_count(FILE *out, const char *name, uint64_t count, uint64_t total)
{
    if (!count)
        return;
    fprintf(out, "%20s events: %10" PRIu64, name, count);
    if (total)
        fprintf(out, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
    fputc('\n', out);
}

void file_stats_print(FILE *out, const struct reader *reader)
{
    const struct recording *recording = reader_recording(reader);
    const struct reader_stats *stats = reader_stats(reader);
    uint64_t total = total_records(stats);
    fputs("\nAggregated stats:\n", out);
    print_count(out, "TOTAL", total, 0);
    for (uint32_t type = 0; type < PRECIP_COUNT(stats->records_by_type); type++)
        print_count(out, record_type_name(type), stats->records_by_type[type], total);
    print_count(out, "UNKNOWN", stats->unknown_records, total);
    print_count(out, "DAMAGED", stats->damaged_records, 0);
    for (size_t i = 0; i < recording->events.len; i++) {
        if (!stats->events[i].samples && !stats->events[i].derived_samples)
            continue;
        text_put(out, recording->events.items[i].name, 0);
        fputs(" stats:\n", out);
        print_count(out, "SAMPLE", stats->events[i].samples, 0);
        print_count(out, "DERIVED", stats->events[i].derived_samples, 0);
    }
}

void file_stats_add_json(struct json_object *object, const struct reader *reader)
{
    const struct recording *recording = reader_recording(reader);
    const struct reader_stats *stats = reader_stats(reader);
    json_set_count(object, "total_records", total_records(stats));
    struct json_object *records = json_set_object(object, "records"), *events = json_set_array(object, "events");
    for (uint32_t type = 0; type < PRECIP_COUNT(stats->records_by_type); type++)
        if (stats->records_by_type[type])
            json_set_count(records, record_type_name(type), stats->records_by_type[type]);
    for (size_t i = 0; i < recording->events.len; i++) {
        struct json_object *event = json_push_object(events);
        json_set_text(event, "name", recording->events.items[i].name);
        json_set_count(event, "samples", stats->events[i].samples);
        json_set_count(event, "derived_samples", stats->events[i].derived_samples);
    }
    json_set_count(object, "unknown_records", stats->unknown_records);
    json_set_count(object, "unknown_features", stats->unknown_features);
    json_set_count(object, "damaged_records", stats->damaged_records);
    json_set_text(object, "damage", stats->damage);
}
