#include "view/evlist.h"

#include <inttypes.h>

#include "skid/skid.h"
#include "view/attr_fields.h"

enum precision { PRECISION_EXACT, PRECISION_MIXED, PRECISION_SKID };

static const char *const precision_names[] = {"exact", "mixed", "skid"};

struct verdict {
    enum precision precision;
    char *reason;
};

static void verdict_fini(struct verdict *verdict)
{
    free(verdict->reason);
}

static const char *fate_of_inexact(const struct recording *recording, enum skid_treatment treatment)
{
    if (recording->corrected)
        return "'precip inject' has already moved them to the instructions to blame";
    if (treatment == TREAT_ONE_BACK)
        return "they land exactly one instruction late, and precip moves them back";
    if (treatment == TREAT_INTERRUPT)
        return "they land after the instruction that took the time, and precip works back to it";
    return "this counter's skid has no bound, so precip leaves them where they landed";
}

static struct verdict judge_inexact(const struct reader *reader, const struct recording_event *event,
                                    const struct event_counts *counts, enum skid_treatment treatment)
{
    const char *first = reader_has_ended(reader) ? "" : "the first ";
    const char *fate = fate_of_inexact(reader_recording(reader), treatment);
    uint64_t all = counts->samples + counts->derived_samples;
    if (!all)
        return (struct verdict){PRECISION_SKID, precip_strdup("it has no samples, so nothing shows it to be exact")};
    if (counts->exact_samples)
        return (struct verdict){
            PRECISION_MIXED, precip_format("only %" PRIu64 " of %s%" PRIu64 " samples are exact; as for the rest, %s",
                                           counts->exact_samples, *first ? first : "its ", all, fate)};
    if (!counts->samples)
        return (struct verdict){
            PRECISION_SKID,
            precip_format("it was read at %" PRIu64 " samples of its group's leader, whose addresses it shares", all)};
    if (event->attr.precise_ip)
        return (struct verdict){PRECISION_SKID,
                                precip_format("precise_ip %u was asked for, but no sample is exact (0 of %s%" PRIu64
                                              "): %s",
                                              (unsigned)event->attr.precise_ip, first, all, fate)};
    return (struct verdict){PRECISION_SKID,
                            precip_format("no sample is exact (0 of %s%" PRIu64 "): %s", first, all, fate)};
}

static bool is_idle_dummy(const struct recording_event *event, const struct event_counts *counts)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY && !counts->samples;
}

/* Only PMUs that record the address themselves mark samples as exact: when asked to, or under a type of their own. */
static bool is_settled(const struct recording_event *event, const struct event_counts *counts)
{
    unsigned type = event->attr.type;
    bool is_core = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
    bool may_mark = is_core ? event->attr.precise_ip : type >= PERF_TYPE_MAX;
    return is_idle_dummy(event, counts) ||
           (counts->exact_samples < counts->samples && (counts->exact_samples || !may_mark));
}

void evlist_read_enough(struct reader *reader)
{
    enum { ENOUGH_BYTES = 8 << 20, ENOUGH_RECORDS = 500 };
    const struct recording *recording = reader_recording(reader);
    const struct reader_stats *stats = reader_stats(reader);
    for (size_t settled = 0, records = 0; settled < recording->events.len && reader_next(reader); records++) {
        if (stats->bytes_read <= ENOUGH_BYTES || records < ENOUGH_RECORDS)
            continue;
        while (settled < recording->events.len &&
               is_settled(&recording->events.items[settled], &stats->events[settled]))
            settled++;
    }
}

static struct verdict judge(const struct reader *reader, size_t index)
{
    const struct recording *recording = reader_recording(reader);
    const struct recording_event *event = &recording->events.items[index];
    const struct event_counts *counts = &reader_stats(reader)->events[index];
    /* Correction makes estimates, so a corrected file is judged as it was recorded. */
    struct recording as_recorded = *recording;
    as_recorded.corrected = false;
    enum skid_treatment treatment = skid_treatment_of(&as_recorded, event);
    if (is_idle_dummy(event, counts))
        return (struct verdict){PRECISION_EXACT,
                                precip_strdup("it takes no samples, and only carries mappings and task records")};
    if (recording_event_is_spe(event))
        return (struct verdict){PRECISION_EXACT,
                                precip_format("Arm SPE recorded the own address of each of %" PRIu64 " operations",
                                              counts->samples + counts->derived_samples)};
    if (counts->samples && counts->exact_samples == counts->samples)
        return (struct verdict){PRECISION_EXACT,
                                precip_format("all of its %" PRIu64 " samples are marked as exact", counts->samples)};
    if (treatment == TREAT_EXACT && (counts->samples || !counts->derived_samples))
        return (struct verdict){PRECISION_EXACT,
                                precip_strdup("this kind of event is taken at the instruction that causes it")};
    return judge_inexact(reader, event, counts, treatment);
}

void evlist_print(const struct screen *screen, const struct reader *reader, bool verbose)
{
    const struct recording *recording = reader_recording(reader);
    for (size_t i = 0; i < recording->events.len; i++) {
        precip_scoped(verdict_fini) struct verdict verdict = judge(reader, i);
        precip_autofree char *sentence = precip_format("%s: %s.", precision_names[verdict.precision], verdict.reason);
        text_put(screen->out, recording->events.items[i].name, 0);
        if (verbose) {
            fputs(": ", screen->out);
            attr_fields_print(screen->out, &recording->events.items[i].attr);
        }
        fputs("\n# ", screen->out);
        text_wrap(screen->out, sentence, screen->width, "# ");
    }
}

void evlist_add_json(struct json_object *events, const struct reader *reader, bool verbose)
{
    const struct recording *recording = reader_recording(reader);
    for (size_t i = 0; i < recording->events.len; i++) {
        const struct recording_event *event = &recording->events.items[i];
        const struct event_counts *counts = &reader_stats(reader)->events[i];
        precip_scoped(verdict_fini) struct verdict verdict = judge(reader, i);
        struct json_object *object = json_push_object(events);
        json_set_text(object, "name", event->name);
        json_set_count(object, "precise_ip", event->attr.precise_ip);
        json_set_count(object, "samples", counts->samples);
        json_set_count(object, "exact_samples", counts->exact_samples);
        json_set_count(object, "derived_samples", counts->derived_samples);
        json_set_text(object, "precision", precision_names[verdict.precision]);
        json_set_text(object, "reason", verdict.reason);
        json_set_bool(object, "corrected", recording->corrected);
        json_set_text(object, "leader", recording->events.items[event->leader].name);
        if (verbose)
            attr_fields_add_json(json_set_object(object, "attr"), &event->attr);
    }
}
