#include "view/data_types.h"

#include <inttypes.h>

#include "profile/table.h"

enum {
    FIELD_COLUMN = 42,
    SOURCES_SHOWN = 3,
    COLD_RUN_MIN = 12, /* a longer run of untouched rows is folded */
    TYPE_WIDTH = 48,
    ADVICE_WIDTH = 110,
    SUMMARY_FIELDS = 4,
    SUMMARY_PERCENT_MIN = 2,
};

struct painter {
    const struct hot_types *types;
    const struct hot_type *type;
    struct line line;
    size_t width;
    void (*emit)(void *context, const struct line *line);
    void *context;
};

static void end_line(struct painter *painter)
{
    painter->emit(painter->context, &painter->line);
    line_start(&painter->line, painter->width);
}

static void add_share(struct painter *painter, uint64_t period, bool is_main)
{
    double percent = percent_of(period, painter->type->weight.period);
    if (period)
        line_addf(&painter->line, is_main ? style_of_percent(percent) : STYLE_PLAIN, "%7.2f%%", percent);
    else
        line_addf(&painter->line, STYLE_PLAIN, "%8s", "");
}

static void paint_heading(struct painter *painter)
{
    const struct hot_type *type = painter->type;
    line_add_symbol(&painter->line, STYLE_HEADING, type->type->name, painter->width ? painter->width / 2 : SIZE_MAX);
    line_addf(&painter->line, STYLE_PLAIN, ": %" PRIu64 " byte%s, %.2f%% of all samples (%" PRIu64 ")",
              type->type->size, type->type->size == 1 ? "" : "s",
              percent_of(type->weight.period, painter->types->total.period), type->weight.samples);
    end_line(painter);
    line_addf(&painter->line, STYLE_DIM, "%8s%8s%8s%8s%8s  %s", "Share", "Reads", "Writes", "Offset", "Size", "Field");
    end_line(painter);
}

static void start_note(struct painter *painter, unsigned depth)
{
    line_pad(&painter->line, FIELD_COLUMN + 2 * depth);
}

static void paint_sources(struct painter *painter, const struct layout_row *row)
{
    for (size_t i = 0; row->hot && i < MIN(row->hot->sources.len, SOURCES_SHOWN); i++) {
        const struct hot_source *source = &row->hot->sources.items[i];
        start_note(painter, row->depth + 1);
        line_addf(&painter->line, STYLE_DIM, "%6.2f%%  ",
                  percent_of(source->weight.period, painter->type->weight.period));
        if (source->source.file)
            line_addf(&painter->line, STYLE_SOURCE, "%s:%u  ", basename(source->source.file), source->source.line);
        line_add_symbol(&painter->line, STYLE_DIM,
                        names_function(painter->types->profile->names, source->function).name, SIZE_MAX);
        end_line(painter);
    }
}

/* As C declares it: the name goes before an array's bounds. */
static void add_declaration(struct line *line, const struct layout_row *row, size_t type_width)
{
    enum style style = row->weight.period ? STYLE_PLAIN : STYLE_DIM;
    size_t length = strlen(row->type_name);
    size_t stem = length && row->type_name[length - 1] == ']' ? strcspn(row->type_name, "[") : length;
    precip_autofree char *type = precip_format("%.*s", (int)stem, row->type_name);
    line_add_symbol(line, style, type, type_width);
    line_add(line, style, *row->name && stem && type[stem - 1] != '*' ? " " : "");
    line_add(line, row->weight.period ? STYLE_FIELD : STYLE_DIM, row->name);
    line_add(line, style, row->type_name + stem);
    if (row->bits)
        line_addf(line, style, ":%u", row->bits);
}

static void paint_row(struct painter *painter, const struct layout_row *row)
{
    struct line *line = &painter->line;
    if (row->kind == LAYOUT_CACHE_LINE) {
        start_note(painter, 0);
        line_addf(line, STYLE_JUMP, "--- cache line %" PRIu64 " (byte %" PRIu64 ") ---",
                  row->offset / PRECIP_CACHE_LINE, row->offset);
        end_line(painter);
        return;
    }
    add_share(painter, row->weight.period, true);
    add_share(painter, row->read_period, false);
    add_share(painter, row->write_period, false);
    line_addf(line, row->weight.period ? STYLE_PLAIN : STYLE_DIM, "%8" PRIu64 "%8" PRIu64 "  ", row->offset, row->size);
    start_note(painter, row->depth);
    if (row->kind == LAYOUT_HOLE)
        line_add(line, STYLE_DIM, "(hole)");
    else
        add_declaration(line, row, painter->width ? TYPE_WIDTH : SIZE_MAX);
    end_line(painter);
    paint_sources(painter, row);
}

/* A type that was asked for by name is shown whole. */
static void paint_layout(struct painter *painter, bool folds)
{
    const struct layout_row *row = painter->type->layout.items, *end = row + painter->type->layout.len;
    while (row < end) {
        size_t cold = 0;
        while (folds && row + cold < end && !row[cold].weight.period)
            cold++;
        if (cold < COLD_RUN_MIN) {
            paint_row(painter, row++);
            continue;
        }
        start_note(painter, row->depth);
        line_addf(&painter->line, STYLE_DIM, "... no samples from byte %" PRIu64 " to %" PRIu64, row->offset,
                  row + cold < end ? row[cold].offset : painter->type->type->size);
        end_line(painter);
        row += cold;
    }
}

static void paint_wrapped(struct painter *painter, const char *text)
{
    size_t room = painter->width ? MIN(painter->width, ADVICE_WIDTH) : SIZE_MAX;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (painter->line.width && painter->line.width + length >= room)
            end_line(painter);
        line_addf(&painter->line, STYLE_WARM, "%s%.*s", painter->line.width ? " " : "  ", length, word);
        word += length;
    }
    end_line(painter);
}

static void paint_type(struct painter *painter, bool folds)
{
    line_start(&painter->line, painter->width);
    paint_heading(painter);
    paint_layout(painter, folds);
    precip_vec_each (advice, &painter->types->advice)
        if (advice->type == painter->type->type)
            paint_wrapped(painter, advice->text);
    line_fini(&painter->line);
}

void data_type_lines(const struct hot_types *types, const struct hot_type *type, size_t width,
                     void (*emit)(void *context, const struct line *line), void *context)
{
    paint_type(&(struct painter){types, type, .width = width, .emit = emit, .context = context}, false);
}

static void print_line(void *screen, const struct line *line)
{
    line_print(screen, line);
}

static bool is_named(const struct data_types_options *options)
{
    return options->name && *options->name;
}

bool data_types_shows(const struct hot_types *types, const struct hot_type *type,
                      const struct data_types_options *options)
{
    if (is_named(options))
        return options->layouts && type_answers_to(type->type, options->name);
    return options->layouts && percent_of(type->weight.period, types->total.period) >= options->percent_limit;
}

static void print_sentences(const struct screen *screen, const char *text)
{
    screen_style(screen, STYLE_WARM);
    fputs("  ", screen->out);
    text_wrap(screen->out, text, screen->width, "  ");
    screen_style(screen, STYLE_PLAIN);
}

static void print_statistic(const struct screen *screen, const struct hot_types *types)
{
    struct weight accesses = {0};
    for (enum access_outcome outcome = 0; outcome < ACCESS_OUTCOME_COUNT; outcome++)
        if (outcome != ACCESS_NONE)
            weight_add(&accesses, types->outcomes[outcome]);
    screen_printf(screen, STYLE_HEADING,
                  "Of %" PRIu64 " samples that may touch memory (%" PRIu64 " others touch none):", accesses.samples,
                  types->outcomes[ACCESS_NONE].samples);
    fputc('\n', screen->out);
    for (enum access_outcome outcome = 0; outcome < ACCESS_OUTCOME_COUNT; outcome++) {
        struct weight weight = types->outcomes[outcome];
        if (outcome != ACCESS_NONE && (weight.samples || outcome == ACCESS_TYPED))
            fprintf(screen->out, "%7.2f%% %10" PRIu64 "  %s%s\n", percent_of(weight.period, accesses.period),
                    weight.samples, outcome >= ACCESS_NO_CODE ? "unknown: " : "", access_outcome_text(outcome));
    }
}

void data_types_print(const struct screen *screen, const struct hot_types *types,
                      const struct data_types_options *options)
{
    if (options->statistic || !types->types.len) {
        print_statistic(screen, types);
        fputc('\n', screen->out);
    }
    precip_vec_each (type, &types->types) {
        if (!data_types_shows(types, type, options))
            continue;
        paint_type(
            &(struct painter){types, type, .width = screen->width, .emit = print_line, .context = (void *)screen},
            !is_named(options) && type != types->types.items);
        fputc('\n', screen->out);
    }
    precip_vec_each (advice, &types->advice)
        if (!advice->type && options->layouts)
            print_sentences(screen, advice->text);
    if (types->remedy)
        print_sentences(screen, types->remedy);
}

static void summarise_field(const struct screen *screen, const struct hot_types *types, const struct hot_field *hot)
{
    precip_scoped(line_fini) struct line line = {0};
    double percent = percent_of(hot->weight.period, types->total.period);
    struct source_line source = hot->sources.items[0].source;
    line_start(&line, screen->width);
    line_addf(&line, style_of_percent(percent), "%6.1f%%  ", percent);
    line_add_symbol(&line, STYLE_PLAIN, hot->field->type->name, screen->width ? TYPE_WIDTH : SIZE_MAX);
    if (*hot->field->path)
        line_addf(&line, STYLE_FIELD, "%s%s", *hot->field->path == '[' ? "" : ".", hot->field->path);
    if (source.file)
        line_addf(&line, STYLE_DIM, "  %s:%u", basename(source.file), source.line);
    line_print(screen, &line);
}

void data_types_summarise(const struct screen *screen, const struct hot_types *types)
{
    for (size_t i = 0; i < MIN(types->fields.len, SUMMARY_FIELDS); i++) {
        if (percent_of(types->fields.items[i].weight.period, types->total.period) < SUMMARY_PERCENT_MIN)
            break;
        if (!i)
            screen_printf(screen, STYLE_HEADING, "\nHot fields\n");
        summarise_field(screen, types, &types->fields.items[i]);
    }
    precip_vec_each (advice, &types->advice)
        print_sentences(screen, advice->text);
}
