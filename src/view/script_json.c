#include "view/script.h"

#include <inttypes.h>

#include "view/format.h"
#include "view/json.h"

struct script {
    FILE *out;
    struct profile *profile;
    const struct script_options *options;
    uint64_t printed;
};

/* In hex, as a string: JSON's numbers lose the low bits of a kernel address. */
static void set_address(struct json_object *object, enum script_field field, uint64_t address)
{
    char hex[sizeof("0123456789abcdef")];
    snprintf(hex, sizeof(hex), "%" PRIx64, address);
    json_set_text(object, script_field_name(field), hex);
}

static void set_code(struct json_object *object, const struct script *script, field_set fields, place_id place,
                     const struct frame *frame)
{
    struct names *names = script->profile->names;
    struct function function = names_function(names, frame->function);
    const struct symbol *symbol = names_symbol_at(names, place);
    if (field_set_has(fields, FIELD_SYM))
        json_set_text(object, "sym", function.named ? function.name : "[unknown]");
    if (field_set_has(fields, FIELD_SYMOFF) && symbol)
        json_set_count(object, "symoff", names_code(names, place).addr - symbol->start);
    if (field_set_has(fields, FIELD_DSO))
        json_set_text(object, "dso", dso_path(function.binary));
    if (field_set_has(fields, FIELD_SRCLINE)) {
        struct source_line source = names_frame_line(names, place, frame);
        precip_autofree char *line = source.file ? precip_format("%s:%u", source.file, source.line) : NULL;
        json_set_text(object, "srcline", line);
    }
    if (frame->inlined)
        json_set_bool(object, "inlined", true);
}

static void add_frames(struct json_object *stack, const struct script *script, field_set fields, struct caller at)
{
    struct frames frames = names_frames_at(script->profile->names, at.place, script->options->inlines);
    for (size_t i = 0; i < frames.len; i++) {
        struct json_object *object = json_push_object(stack);
        set_address(object, FIELD_IP, at.run_addr);
        set_code(object, script, fields, at.place, &frames.items[i]);
    }
}

static void set_stack(struct json_object *object, const struct script *script, field_set fields,
                      const struct replayed *sample)
{
    struct names *names = script->profile->names;
    struct json_object *stack = json_set_array(object, "stack");
    add_frames(stack, script, fields, (struct caller){sample->ip, sample->hit.place});
    for (size_t i = 0; i < script_depth(script->options, sample); i++)
        add_frames(stack, script, fields, sample->callers[i]);
    if (sample->end)
        json_set_text(object, "cut",
                      names_function(names, names_function_at(names, names_add_cut(names, sample->end))).name);
}

static void set_detail(struct json_object *object, const struct script *script, const struct replayed *sample,
                       enum script_field field)
{
    precip_scoped(precip_vec_fini) text_buffer text = {0};
    script_detail(&text, script->profile, sample, field);
    precip_vec_push(&text, '\0');
    json_set_text(object, script_field_name(field), text.items + strspn(text.items, " "));
}

static void set_field(struct json_object *object, const struct script *script, const struct replayed *sample,
                      enum script_field field)
{
    const struct record *record = sample->record;
    const char *name = script_field_name(field);
    switch (field) {
    case FIELD_COMM:
        return json_set_text(object, name, names_thread(script->profile->names, sample->hit.thread).comm);
    case FIELD_PID:
        return json_set_integer(object, name, record->pid);
    case FIELD_TID:
        return json_set_integer(object, name, record->tid);
    case FIELD_CPU:
        return json_set_integer(object, name, record->cpu);
    case FIELD_TIME:
        return json_set_count(object, "time_ns", record->time_ns);
    case FIELD_PERIOD:
        return json_set_count(object, name, record->sample.period);
    case FIELD_WEIGHT:
        return json_set_count(object, name, record->sample.weight);
    case FIELD_EVENT:
        return json_set_text(object, name, script->profile->events.items[sample->hit.event].name);
    case FIELD_IP:
        return set_address(object, field, sample->ip);
    case FIELD_RAWIP:
        return set_address(object, field, record->sample.ip);
    case FIELD_PREV:
        return set_address(object, field, sample->prev);
    case FIELD_HOW:
        return json_set_text(object, name, skid_how_name(sample->hit.how));
    case FIELD_SYM ... FIELD_SRCLINE:
        return;
    default:
        return set_detail(object, script, sample, field);
    }
}

static struct precip_error *put_sample(void *context, const struct replayed *sample)
{
    struct script *script = context;
    field_set fields = script->options->fields[sample->hit.event];
    if (!fields || !hit_filter_accepts(&script->options->filter, script->profile, &sample->hit))
        return NULL;
    struct json_object *object = json_object_new_object();
    for (enum script_field field = 0; field < FIELD_COUNT; field++)
        if (field_set_has(fields, field))
            set_field(object, script, sample, field);
    set_code(object, script, fields, sample->hit.place,
             names_frames_at(script->profile->names, sample->hit.place, false).items);
    if (script_shows_stacks(script->profile, script->options, sample->hit.event))
        set_stack(object, script, fields, sample);
    fputs(script->printed++ ? ",\n" : "\n", script->out);
    json_write(script->out, object);
    return ferror(script->out) ? precip_error_errno("cannot write the output") : NULL;
}

struct precip_error *script_print_json(FILE *out, struct profile *profile, const struct script_options *options)
{
    struct script script = {out, profile, options, 0};
    fputs("{\"samples\":[", out);
    PRECIP_TRY(profile_replay(profile, &(struct replay_visitor){.sample = put_sample, .context = &script}));
    fputs("\n]}\n", out);
    return NULL;
}
