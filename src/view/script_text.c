#include "view/script.h"

#include <inttypes.h>

#include "base/clock.h"
#include "view/format.h"

enum { ADDRESS_WIDTH = 16, COMM_WIDTH = 16, PERIOD_WIDTH = 10, SECONDS_WIDTH = 5 };

/* Text that was made once, for one event's fields: a span of `script.texts`. */
struct kept_text {
    size_t start;
    uint32_t length;
    uint32_t event_plus_one;
    uint64_t run_addr;
};

typedef PRECIP_VEC(struct kept_text) kept_texts;

struct script {
    FILE *out;
    struct profile *profile;
    const struct script_options *options;
    size_t event_width;
    text_buffer line, texts;
    kept_texts threads, events, places; /* by id */

    uint64_t origin_ns; /* for relative times; 0 before the first line */

    /* Of the sample or other record in hand. */
    const struct replayed *sample;
    uint32_t event;
    field_set fields;
    bool stacks;
};

static bool shows(const struct script *script, enum script_field field)
{
    return field_set_has(script->fields, field);
}

static void make_thread(struct script *script, thread_id id, __attribute__((unused)) uint64_t run_addr)
{
    struct thread thread = names_thread(script->profile->names, id);
    precip_autofree char *comm = text_safe(thread.comm);
    if (shows(script, FIELD_COMM))
        format_printf(&script->texts, "%*s ", script->stacks ? 0 : COMM_WIDTH, comm);
    if (shows(script, FIELD_PID) && shows(script, FIELD_TID))
        format_printf(&script->texts, "%7d/%-7d ", thread.pid, thread.tid);
    else if (shows(script, FIELD_PID) || shows(script, FIELD_TID))
        format_printf(&script->texts, "%7d ", shows(script, FIELD_PID) ? thread.pid : thread.tid);
}

static void make_event(struct script *script, uint32_t event, __attribute__((unused)) uint64_t run_addr)
{
    precip_autofree char *name = text_safe(script->profile->events.items[event].name);
    format_printf(&script->texts, "%*s: ", (int)script->event_width, name);
}

static void make_function(struct script *script, place_id place, const struct frame *frame)
{
    struct names *names = script->profile->names;
    struct function function = names_function(names, frame->function);
    const struct symbol *symbol = names_symbol_at(names, place);
    if (shows(script, FIELD_SYM)) {
        precip_vec_push(&script->texts, ' ');
        format_safe(&script->texts, function.named ? function.name : "[unknown]");
        if (symbol && shows(script, FIELD_SYMOFF)) {
            format_string(&script->texts, "+0x");
            format_number(&script->texts, names_code(names, place).addr - symbol->start, 16, 0, ' ');
        }
    }
    if (frame->inlined) {
        format_string(&script->texts, " (inlined)");
    } else if (shows(script, FIELD_DSO)) {
        format_string(&script->texts, " (");
        format_safe(&script->texts, dso_path(function.binary));
        precip_vec_push(&script->texts, ')');
    }
}

static void make_source(struct script *script, place_id place, const struct frame *frame)
{
    if (!shows(script, FIELD_SRCLINE))
        return;
    struct source_line source = names_frame_line(script->profile->names, place, frame);
    format_string(&script->texts, "\n  ");
    format_safe(&script->texts, !source.file                  ? "??"
                                : script->options->full_paths ? source.file
                                                              : basename(source.file));
    format_printf(&script->texts, ":%u", source.line);
}

/* With stacks, whole lines; without, what follows the addresses. */
static void make_place(struct script *script, place_id place, uint64_t run_addr)
{
    struct frames frames = names_frames_at(script->profile->names, place, script->stacks && script->options->inlines);
    for (size_t i = 0; i < frames.len; i++) {
        if (script->stacks) {
            precip_vec_push(&script->texts, '\t');
            format_number(&script->texts, run_addr, 16, ADDRESS_WIDTH, ' ');
        }
        make_function(script, place, &frames.items[i]);
        make_source(script, place, &frames.items[i]);
        precip_vec_append(&script->texts, "\n", script->stacks);
    }
}

/* Starts afresh when many processes map the same code at different addresses. */
static void limit_kept_texts(struct script *script)
{
    enum { MOST_BYTES = 64 * 1024 * 1024 };
    if (script->texts.len > MOST_BYTES)
        script->texts.len = script->threads.len = script->events.len = script->places.len = 0;
}

static inline void put_kept(struct script *script, kept_texts *kept, uint32_t id, uint64_t run_addr,
                            void (*make)(struct script *script, uint32_t id, uint64_t run_addr))
{
    if (id >= kept->len)
        precip_vec_extend(kept, id + 1 - kept->len);
    struct kept_text *text = &kept->items[id];
    if (text->event_plus_one != script->event + 1 || text->run_addr != run_addr) {
        size_t start = script->texts.len;
        make(script, id, run_addr);
        *text = (struct kept_text){start, script->texts.len - start, script->event + 1, run_addr};
    }
    if (text->length)
        precip_vec_append(&script->line, script->texts.items + text->start, text->length);
}

static uint64_t shown_time(struct script *script, uint64_t time_ns)
{
    if (!script->options->relative_time && !script->options->delta_time)
        return time_ns;
    uint64_t origin_ns = script->origin_ns ?: time_ns;
    script->origin_ns = script->options->delta_time ? time_ns : origin_ns;
    return time_ns - MIN(origin_ns, time_ns);
}

static void put_time(struct script *script, uint64_t time_ns)
{
    format_number(&script->line, time_ns / PRECIP_NS_PER_S, 10, SECONDS_WIDTH, ' ');
    precip_vec_push(&script->line, '.');
    if (script->options->nanoseconds)
        format_number(&script->line, time_ns % PRECIP_NS_PER_S, 10, strlen("123456789"), '0');
    else
        format_number(&script->line, time_ns % PRECIP_NS_PER_S / PRECIP_NS_PER_US, 10, strlen("123456"), '0');
    format_string(&script->line, ": ");
}

static void put_origin(struct script *script, const struct record *record, thread_id thread)
{
    put_kept(script, &script->threads, thread, 0, make_thread);
    if (shows(script, FIELD_CPU)) {
        precip_vec_push(&script->line, '[');
        format_number(&script->line, (uint32_t)record->cpu, 10, 3, '0');
        format_string(&script->line, "] ");
    }
    if (shows(script, FIELD_TIME))
        put_time(script, shown_time(script, record->time_ns));
}

static void put_heading(struct script *script)
{
    const struct record *record = script->sample->record;
    put_origin(script, record, script->sample->hit.thread);
    if (shows(script, FIELD_PERIOD)) {
        format_number(&script->line, record->sample.period, 10, PERIOD_WIDTH, ' ');
        precip_vec_push(&script->line, ' ');
    }
    if (shows(script, FIELD_EVENT))
        put_kept(script, &script->events, script->event, 0, make_event);
}

static void put_details(struct script *script, enum script_field first, enum script_field last)
{
    for (enum script_field field = first; field <= last; field++)
        if (shows(script, field))
            script_detail(&script->line, script->profile, script->sample, field);
}

static void put_address(struct script *script, enum script_field field, uint64_t run_addr)
{
    if (!shows(script, field))
        return;
    precip_vec_push(&script->line, ' ');
    format_number(&script->line, run_addr, 16, ADDRESS_WIDTH, ' ');
}

static void put_stack(struct script *script)
{
    const struct replayed *sample = script->sample;
    size_t depth = script_depth(script->options, sample);
    put_kept(script, &script->places, sample->hit.place, sample->ip, make_place);
    for (size_t i = 0; i < depth; i++)
        put_kept(script, &script->places, sample->callers[i].place, sample->callers[i].run_addr, make_place);
    if (sample->end && depth == sample->depth)
        put_kept(script, &script->places, names_add_cut(script->profile->names, sample->end), 0, make_place);
}

static void choose_event(struct script *script, uint32_t event)
{
    script->event = event;
    script->fields = script->options->fields[event];
    script->stacks = script_shows_stacks(script->profile, script->options, event);
}

static struct precip_error *end_line(struct script *script)
{
    precip_vec_push(&script->line, '\n');
    format_spill(&script->line, script->out);
    limit_kept_texts(script);
    return ferror_unlocked(script->out) ? precip_error_errno("cannot write the output") : NULL;
}

static struct precip_error *put_other(void *context, const struct record *record, thread_id thread)
{
    struct script *script = context;
    if (!script_shows_record(&script->options->records, record) ||
        !hit_filter_accepts_thread(&script->options->filter, script->profile, thread))
        return NULL;
    choose_event(script, 0);
    put_origin(script, record, thread);
    script_record(&script->line, record);
    return end_line(script);
}

static struct precip_error *put_sample(void *context, const struct replayed *sample)
{
    struct script *script = context;
    script->sample = sample;
    choose_event(script, sample->hit.event);
    if (!script->fields || !hit_filter_accepts(&script->options->filter, script->profile, &sample->hit))
        return NULL;
    put_heading(script);
    put_details(script, FIELD_TRACE, FIELD_WEIGHT);
    if (!script->stacks)
        put_address(script, FIELD_IP, sample->ip);
    put_address(script, FIELD_RAWIP, sample->record->sample.ip);
    put_address(script, FIELD_PREV, sample->prev);
    if (shows(script, FIELD_HOW)) {
        precip_vec_push(&script->line, ' ');
        format_string(&script->line, skid_how_name(sample->hit.how));
    }
    if (!script->stacks)
        put_kept(script, &script->places, sample->hit.place, 0, make_place);
    put_details(script, FIELD_IREGS, FIELD_PHYS_ADDR);
    if (script->stacks) {
        precip_vec_push(&script->line, '\n');
        put_stack(script);
    }
    return end_line(script);
}

struct precip_error *script_print(FILE *out, struct profile *profile, const struct script_options *options)
{
    struct script script = {.out = out, .profile = profile, .options = options};
    precip_vec_each (event, &profile->events)
        script.event_width = MAX(script.event_width, event->samples ? strlen(event->name) : 0);
    struct precip_error *error = profile_replay(
        profile, &(struct replay_visitor){.sample = put_sample,
                                          .other_of_thread = script_shows_records(options) ? put_other : NULL,
                                          .context = &script});
    format_flush(&script.line, out);
    precip_vec_fini(&script.line);
    precip_vec_fini(&script.texts);
    precip_vec_fini(&script.threads);
    precip_vec_fini(&script.events);
    precip_vec_fini(&script.places);
    return error;
}
