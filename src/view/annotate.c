#include "view/annotate.h"

#include <inttypes.h>

#define SUMMARY_MIN_PERCENT 0.5

static void print_title(const struct screen *screen, const struct listing *listing, struct line *line)
{
    const struct hot_function *function = listing->function;
    const struct heat *heat = listing->heat;
    line_start(line, 0);
    line_add(line, STYLE_HEADING, function->name);
    line_addf(line, STYLE_PLAIN, " in %s: %.2f%% of %s", dso_name(function->binary),
              percent_of(function->blamed.period, heat->total.period), heat->profile->events.items[heat->event].name);
    line_addf(line, STYLE_DIM, " (%" PRIu64 " sample%s)", function->blamed.samples,
              function->blamed.samples == 1 ? "" : "s");
    line_print(screen, line);
    if (listing->problem) {
        line_start(line, 0);
        line_addf(line, STYLE_WARM, "Only the sampled addresses are listed: %s", listing->problem);
        line_print(screen, line);
    }
    fputc('\n', screen->out);
}

static void print_line_summary(const struct screen *screen, const struct annotation *annotation, struct line *line)
{
    const struct listing *listing = annotation->listing;
    if (!listing->lines.len)
        fputs("No source lines are known: build with -g, or install the debug information.\n", screen->out);
    precip_vec_each (hot, &listing->lines) {
        if (hot != listing->lines.items &&
            percent_of(hot->blamed.period, listing->function->blamed.period) < SUMMARY_MIN_PERCENT)
            break;
        line_start(line, screen->width);
        annotation_add_figures(annotation, hot->blamed, hot->recorded, line);
        annotation_add_source(annotation, hot->source, line);
        line_print(screen, line);
    }
    fputc('\n', screen->out);
}

void annotate_print(const struct screen *screen, const struct listing *listing, const struct annotation_style *style,
                    bool line_summary)
{
    precip_scoped(annotation_fini) struct annotation annotation = annotation_of(listing, style);
    precip_scoped(line_fini) struct line line = {0};
    print_title(screen, listing, &line);
    if (line_summary)
        print_line_summary(screen, &annotation, &line);
    line_start(&line, screen->width);
    annotation_add_heading(&annotation, &line);
    line_print(screen, &line);
    precip_vec_each (row, &annotation.rows) {
        line_start(&line, screen->width);
        annotation_add_row(&annotation, *row, &line);
        line_print(screen, &line);
    }
    fputc('\n', screen->out);
}

static void set_figures(struct json_object *object, const struct listing *listing, struct weight blamed,
                        struct weight recorded, enum percent_type type)
{
    struct listing_shares shares = listing_shares(listing, blamed, recorded, type);
    json_set_number(object, "percent", shares.percent);
    json_set_number(object, "raw_percent", shares.raw_percent);
    json_set_count(object, "samples", blamed.samples);
    json_set_count(object, "raw_samples", recorded.samples);
    if (blamed.samples)
        json_set_number(object, "margin", shares.margin);
}

/* As text, because a kernel address does not survive a reader that keeps numbers as doubles. */
static void set_address(struct json_object *object, const char *key, uint64_t addr)
{
    precip_autofree char *text = precip_format("0x%" PRIx64, addr);
    json_set_text(object, key, text);
}

static void set_source(struct json_object *object, struct source_line source)
{
    if (!source.file)
        return;
    json_set_text(object, "file", source.file);
    json_set_count(object, "line", source.line);
}

static void set_origins(struct json_object *object, struct names *names, const struct listing_insn *insn)
{
    struct json_object *origins = json_set_array(object, "recorded_at");
    for (const struct move *move = insn->origins; move < insn->origins + insn->origin_count; move++) {
        struct json_object *origin = json_push_object(origins);
        set_address(origin, "address", names_code(names, move->raw).addr);
        json_set_text(origin, "symbol", names_function(names, names_function_at(names, move->raw)).name);
        json_set_count(origin, "samples", move->weight.samples);
        json_set_count(origin, "estimated_samples", move->estimated_samples);
        json_set_number(origin, "confidence", move->confidence);
    }
}

static void set_insn(struct json_object *object, const struct listing *listing, const struct listing_insn *insn,
                     enum percent_type type)
{
    set_address(object, "address", insn->addr);
    json_set_text(object, "text", insn->text);
    set_figures(object, listing, insn->blamed, insn->recorded, type);
    set_source(object, insn->source);
    if (insn->target_addr)
        set_address(object, "target", insn->target_addr);
    if (insn->field)
        json_set_text(object, "field", insn->field);
    if (insn->origin_count)
        set_origins(object, listing->heat->profile->names, insn);
}

struct json_object *annotate_json(const struct listing *listing, enum percent_type type)
{
    const struct hot_function *function = listing->function;
    const struct heat *heat = listing->heat;
    struct json_object *object = json_object_new_object();
    json_set_text(object, "symbol", function->name);
    json_set_text(object, "dso", dso_name(function->binary));
    json_set_text(object, "event", heat->profile->events.items[heat->event].name);
    json_set_number(object, "percent", percent_of(function->blamed.period, heat->total.period));
    json_set_number(object, "raw_percent", percent_of(function->recorded.period, heat->total.period));
    json_set_count(object, "samples", function->blamed.samples);
    if (listing->problem)
        json_set_text(object, "problem", listing->problem);

    struct json_object *insns = json_set_array(object, "instructions");
    precip_vec_each (insn, &listing->insns)
        set_insn(json_push_object(insns), listing, insn, type);
    struct json_object *lines = json_set_array(object, "lines");
    precip_vec_each (hot, &listing->lines) {
        struct json_object *line = json_push_object(lines);
        set_source(line, hot->source);
        set_figures(line, listing, hot->blamed, hot->recorded, type);
    }
    return object;
}
