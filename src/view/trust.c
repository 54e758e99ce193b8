#include "view/trust.h"

#include <inttypes.h>
#include <math.h>

#include "profile/callers.h"
#include "profile/table.h"
#include "view/json.h"

/* Shares below these, in percent, change no conclusion. */
static const double NOTABLE = 0.5, NOTABLE_CUT = 0.1, MUCH_ESTIMATED = 10;
enum { FEW_SAMPLES = 400, BINARIES_NAMED = 3 };

#define add_line(trust, ...) precip_vec_push(&(trust)->lines, precip_format(__VA_ARGS__))

static void check_file(struct trust *trust, const char *path, const struct reader_stats *stats)
{
    if (stats->damage)
        add_line(trust, "%s is damaged (%s); this shows what could be read.", path, stats->damage);
    else if (stats->unfinished)
        add_line(trust, "%s is unfinished: its recorder is still running or was killed; this shows what it wrote.",
                 path);
    if (stats->damaged_records)
        add_line(trust, "%" PRIu64 " damaged records of %s were skipped; record again if the figures matter.",
                 stats->damaged_records, path);
    if (stats->skipped_trace)
        add_line(
            trust,
            "The %s trace in %s was skipped: precip does not decode it; 'perf inject --itrace' turns it into samples.",
            stats->skipped_trace, path);
    if (stats->unknown_records)
        add_line(trust, "%" PRIu64 " records of unknown types in %s were skipped.", stats->unknown_records, path);
}

static void check_losses(struct trust *trust, const struct profile *profile, uint32_t index)
{
    const struct profile_event *event = &profile->events.items[index];
    uint64_t lost = event->lost;
    /* A full ring charges its losses to whichever event writes next, which may be one without samples. */
    precip_vec_each (other, &profile->events)
        lost += other != event && !other->samples ? other->lost : 0;
    if (lost)
        add_line(trust,
                 "%" PRIu64
                 " samples (%.1f%%) were lost because the recorder fell behind; record with a larger -m or a lower -F.",
                 lost, percent_of(lost, lost + event->samples));
    if (event->throttles)
        add_line(trust,
                 "The kernel throttled sampling %" PRIu64
                 " times, so busy moments are under-counted; record with a lower -F.",
                 event->throttles);
}

static void describe_blame(struct trust *trust, const struct profile_event *event)
{
    static const char *const meanings[HOW_COUNT] = {
        [HOW_EXACT] = "exact",
        [HOW_TRACED] = "traced to the instruction that ran before",
        [HOW_ESTIMATED] = "estimated among several paths",
        [HOW_RAW] = "raw",
    };
    precip_autofree char *shares = precip_strdup("");
    for (enum skid_how how = 0; how < HOW_COUNT; how++) {
        double share = percent_of(event->samples_by_how[how], event->samples);
        if (share < 0.05)
            continue;
        precip_autofree char *before = shares;
        shares = precip_format("%s%s%.1f%% %s", before, *before ? ", " : "", share, meanings[how]);
    }
    add_line(trust, "Blame: %s.", shares);
    if (!event->has_regs && percent_of(event->samples_by_how[HOW_ESTIMATED], event->samples) >= MUCH_ESTIMATED)
        add_line(trust,
                 "The recording has no registers, so joins in the code are estimated; 'precip record' keeps them.");
}

/* The samples of one binary that something is wrong with. */
struct binary_faults {
    struct binary *key;
    uint64_t unnamed, raw;
};

typedef PRECIP_MAP(struct binary_faults) fault_map;

static int compare_unnamed(const void *left, const void *right)
{
    const struct binary_faults *a = left, *b = right;
    return PRECIP_COMPARE(b->unnamed, a->unnamed);
}

static fault_map faults_of(struct profile *profile, uint32_t event)
{
    fault_map faults = {0};
    precip_vec_each (hit, &profile->hits) {
        if (hit->event != event)
            continue;
        const struct symbol *symbol = names_symbol_at(profile->names, hit->place);
        struct binary_faults *own = precip_map_put(&faults, names_code(profile->names, hit->place).binary, NULL);
        own->unnamed += !symbol || !binary_symbol_is_named(symbol) ? hit->samples : 0;
        own->raw += hit->how == HOW_RAW ? hit->samples : 0;
    }
    precip_vec_sort(&faults, compare_unnamed);
    return faults;
}

static void explain_raw(struct trust *trust, const struct profile *profile, const struct profile_event *event,
                        const fault_map *faults)
{
    uint64_t in_kernel = 0, in_jit = 0, raw = event->samples_by_how[HOW_RAW];
    precip_vec_each (own, faults) {
        in_kernel += binary_is_kernel(own->key) ? own->raw : 0;
        in_jit += binary_is_jit(own->key) ? own->raw : 0;
    }
    if (percent_of(raw, event->samples) < NOTABLE)
        return;
    if (profile->options.keep_skid)
        add_line(trust,
                 "Correction is off (--skid=off), so raw samples tend to name the instruction after the slow one.");
    else if (event->recording->corrected)
        add_line(trust, "'precip inject' has corrected these addresses already, and they are shown as it wrote them.");
    else if (event->treatment == TREAT_UNBOUNDED)
        add_line(trust, "This event's skid has no bound, so its samples stay raw; add :pp to it where the CPU allows.");
    else if (in_kernel > raw / 2)
        add_line(trust, "Raw samples are where they were recorded: the kernel's code is not readable; give --vmlinux.");
    else if (in_jit > (raw - in_kernel) / 2)
        add_line(trust, "Raw samples are where they were recorded: the bytes of their JIT code are not known; have the "
                        "runtime write a jitdump.");
    else
        add_line(trust, "Raw samples are where they were recorded: their code is not readable; give --symfs, or use "
                        "'precip archive'.");
}

static void explain_unnamed(struct trust *trust, const struct profile_event *event, const fault_map *faults)
{
    for (size_t i = 0; i < MIN(faults->len, BINARIES_NAMED); i++) {
        struct binary *binary = faults->items[i].key;
        double share = percent_of(faults->items[i].unnamed, event->samples);
        if (share < NOTABLE)
            break;
        const char *problem = binary ? binary_problem(binary) : "the recording has no mapping for their addresses";
        add_line(trust, "%.1f%% of samples are in unnamed code of %s: %s.", share, dso_name(binary),
                 problem ?: "its symbols are stripped; install its debug package");
    }
}

static void explain_cut_stacks(struct trust *trust, const struct profile_event *event)
{
    static const struct {
        const char *cause, *in_ours; /* the second, unless NULL, is for stacks that precip unwound while recording */
    } causes[STACK_END_COUNT] = {
        [STACK_CUT_NO_RULE] = {.cause = "in code without unwind tables; build it with -fasynchronous-unwind-tables"},
        [STACK_CUT_OUT_OF_BYTES] = {"where the copy of the stack ends; 'precip record -g' copies more and stores less",
                                    "where the copy of the stack ends, at 62 KiB; a low 'ulimit -l' makes it shorter"},
        [STACK_CUT_BAD_FRAME] = {"at a broken frame, as in code without frame pointers; 'precip record -g' needs none",
                                 "at a frame that its unwind tables misdescribe, as in hand-written assembly"},
        [STACK_CUT_TOO_DEEP] = {.cause = "at the limit on depth, so their outermost callers are missing"},
        [STACK_CUT_NO_BINARY] = {.cause = "in a binary that was not found; give --symfs, or use 'precip archive'"},
    };
    for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++) {
        double share = percent_of(event->samples_by_stack_end[end], event->samples);
        const char *in_ours = event_is_unwound(event->recorded) ? causes[end].in_ours : NULL;
        if (share >= NOTABLE_CUT)
            add_line(trust, "%.1f%% of stacks are cut %s.", share, in_ours ?: causes[end].cause);
    }
}

static struct trust warnings_of(struct profile *profile, uint32_t event)
{
    struct trust trust = {0};
    for (size_t i = 0; i < profile->sources.len; i++)
        if (profile_reader(profile, i))
            check_file(&trust, profile_source_path(profile, i), reader_stats(profile_reader(profile, i)));
    check_losses(&trust, profile, event);
    trust.warnings = trust.lines.len;
    return trust;
}

struct trust trust_of(struct profile *profile, uint32_t event)
{
    const struct profile_event *counted = &profile->events.items[event];
    struct trust trust = warnings_of(profile, event);
    if (!counted->samples) {
        add_line(&trust, "There are no samples: the program ran too briefly, or slept; run it longer, or raise -F.");
        return trust;
    }
    precip_scoped(precip_map_fini) fault_map faults = faults_of(profile, event);
    describe_blame(&trust, counted);
    explain_raw(&trust, profile, counted, &faults);
    explain_unnamed(&trust, counted, &faults);
    explain_cut_stacks(&trust, counted);
    if (counted->samples < FEW_SAMPLES && counted->recorded->attr.sample_period != 1)
        add_line(&trust, "With %" PRIu64 " samples a share can be off by %.0f points; run longer, or raise -F.",
                 counted->samples, 100 / sqrt((double)counted->samples));
    return trust;
}

void trust_fini(struct trust *trust)
{
    precip_vec_each (line, &trust->lines)
        free(*line);
    precip_vec_fini(&trust->lines);
}

void trust_print(const struct screen *screen, struct profile *profile, uint32_t event, const char *lead)
{
    precip_scoped(trust_fini) struct trust trust = trust_of(profile, event);
    precip_autofree char *further = precip_format("%s  ", lead);
    for (size_t i = 0; i < trust.lines.len; i++) {
        screen_style(screen, i < trust.warnings ? STYLE_WARM : STYLE_DIM);
        fputs(lead, screen->out);
        text_wrap(screen->out, trust.lines.items[i], screen->width, further);
    }
    screen_style(screen, STYLE_PLAIN);
}

void trust_warn(struct profile *profile, const struct precip_notices *notices)
{
    precip_scoped(precip_strings_fini) struct precip_strings said = {0};
    for (uint32_t event = 0; event < profile->events.len; event++) {
        if (!profile_event_is_shown(profile, event))
            continue;
        precip_scoped(trust_fini) struct trust trust = warnings_of(profile, event);
        precip_vec_each (line, &trust.lines)
            precip_string_id(&said, *line);
    }
    precip_vec_each (line, &said.texts)
        precip_notice(notices, "%s", *line);
}

void trust_add_json(struct json_object *object, struct profile *profile, uint32_t event)
{
    const struct profile_event *counted = &profile->events.items[event];
    precip_scoped(trust_fini) struct trust trust = trust_of(profile, event);
    struct json_object *summary = json_set_object(object, "trust");
    json_set_count(summary, "lost", counted->lost);
    json_set_count(summary, "throttles", counted->throttles);
    for (enum skid_how how = 0; how < HOW_COUNT; how++)
        json_set_count(summary, skid_how_name(how), counted->samples_by_how[how]);
    if (profile->options.stacks && counted->has_stacks)
        json_set_count(summary, "cut_stacks", counted->samples - counted->samples_by_stack_end[STACK_WHOLE]);
    struct json_object *notes = json_set_array(summary, "notes");
    precip_vec_each (line, &trust.lines)
        json_push(notes, json_text(*line));
}
