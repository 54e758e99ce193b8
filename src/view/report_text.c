#include "view/report.h"

#include <inttypes.h>

#include "view/trust.h"

/* A very long name in a middle column overhangs, and does not push every other row aside. */
enum { GAP = 2, PERCENT_WIDTH = 8, COUNT_WIDTH = 12, WIDEST_PADDING = 60, NARROWEST_NAME = 24 };

struct layout {
    const struct screen *screen;
    const struct report_options *options;
    struct table *table;
    struct column_list columns;
    size_t widths[COLUMN_KEY + KEYS_MAX];
};

static size_t natural_width(const struct layout *layout, struct column column)
{
    if (column.kind != COLUMN_KEY)
        return column.kind <= COLUMN_OVERHEAD ? PERCENT_WIDTH : COUNT_WIDTH;
    size_t width = strlen(column.key->heading);
    precip_vec_each (row, &layout->table->rows) {
        if (!report_shows(layout->options, layout->table, row))
            break;
        precip_autofree char *text = column_text(layout->table, row, column, 0);
        width = MAX(width, text_width(text));
    }
    return width;
}

/* Takes columns from the widest key until the table fits the terminal. */
static void fit_to_screen(struct layout *layout)
{
    size_t total = 0;
    for (size_t i = 0; i < layout->columns.len; i++) {
        layout->widths[i] = MIN(layout->widths[i], layout->screen->width);
        total += GAP + layout->widths[i];
    }
    for (; total > layout->screen->width; total--) {
        size_t widest = 0;
        for (size_t i = 0; i < layout->columns.len; i++)
            widest = layout->widths[i] > layout->widths[widest] ? i : widest;
        if (layout->widths[widest] <= NARROWEST_NAME)
            return;
        layout->widths[widest]--;
    }
}

static struct layout layout_of(const struct screen *screen, struct table *table, const struct report_options *options)
{
    struct layout layout = {.screen = screen, .options = options, .table = table};
    for (size_t i = 0; i < options->columns.len; i++)
        if (column_applies(table, options->columns.items[i]))
            column_list_add(&layout.columns, options->columns.items[i]);
    for (size_t i = 0; i < layout.columns.len && !options->separator; i++) {
        size_t width = natural_width(&layout, layout.columns.items[i]);
        layout.widths[i] = screen->width ? width : MIN(width, WIDEST_PADDING);
    }
    if (screen->width)
        fit_to_screen(&layout);
    return layout;
}

/* As in perf, a separator inside a name becomes a dot. */
static void hide_separators(char *text, const char *separator)
{
    for (char *at = text; *separator && (at = strstr(at, separator)); at += strlen(separator))
        memset(at, '.', strlen(separator));
}

static void print_cell(const struct layout *layout, size_t position, char *text, enum style style, bool is_heading)
{
    const char *separator = layout->options->separator;
    size_t used = text_width(text);
    int padding = (int)(layout->widths[position] - MIN(used, layout->widths[position]));
    bool is_key = layout->columns.items[position].kind == COLUMN_KEY, is_last = position + 1 == layout->columns.len;
    if (separator && is_key)
        hide_separators(text, separator);
    fputs(position ? separator ?: "  " : is_heading ? "# " : separator ? "" : "  ", layout->screen->out);
    screen_printf(layout->screen, style, "%*s%s%*s", is_key ? 0 : padding, "", text, is_key && !is_last ? padding : 0,
                  "");
    if (is_last)
        fputc('\n', layout->screen->out);
}

static void print_headings(const struct layout *layout)
{
    for (size_t i = 0; i < layout->columns.len; i++) {
        precip_autofree char *heading = precip_strdup(column_heading(layout->table, layout->columns.items[i]));
        print_cell(layout, i, heading, STYLE_HEADING, true);
    }
    for (size_t i = 0; i < layout->columns.len && !layout->options->separator; i++) {
        precip_autofree char *dots = precip_alloc(layout->widths[i] + 1, 1);
        print_cell(layout, i, memset(dots, '.', layout->widths[i]), STYLE_DIM, true);
    }
    fputs("#\n", layout->screen->out);
}

static void print_summary(const struct screen *screen, const struct table *table)
{
    const struct profile_event *event = &table->profile->events.items[table->spec.event];
    precip_autofree char *name = text_safe(event->name);
    fprintf(screen->out, "# %s: %" PRIu64 " of event '%s'\n# Event count (approx.): %" PRIu64 "\n#\n",
            table->spec.branches ? "Branches" : "Samples", table->samples, name, table->period);
    trust_print(screen, table->profile, table->spec.event, "# ");
    precip_autofree char *remedy = table_remedy(table);
    if (remedy) {
        fputs("# ", screen->out);
        text_wrap(screen->out, remedy, screen->width, "#   ");
    }
    fputs("#\n", screen->out);
}

static void print_table(const struct screen *screen, struct table *table, const struct report_options *options)
{
    struct layout layout = layout_of(screen, table, options);
    bool has_graphs = table->profile->options.stacks && table->profile->events.items[table->spec.event].has_stacks;
    if (!options->quiet) {
        print_summary(screen, table);
        print_headings(&layout);
    }
    precip_vec_each (row, &table->rows) {
        if (!report_shows(options, table, row))
            break;
        for (size_t i = 0; i < layout.columns.len; i++) {
            struct column column = layout.columns.items[i];
            precip_autofree char *text = column_text(table, row, column, screen->width ? layout.widths[i] : 0);
            print_cell(&layout, i, text, column_style(table, row, column), false);
        }
        if (has_graphs && call_graph_print(screen, table, row, &options->graph))
            fputc('\n', screen->out);
    }
}

struct precip_error *report_print(const struct screen *screen, struct profile *profile,
                                  const struct report_options *options)
{
    struct table_spec spec = options->table;
    uint64_t lost = 0, shown = 0;
    precip_vec_each (event, &profile->events)
        lost += event->lost;
    if (!options->quiet)
        fprintf(screen->out, "# Total Lost Samples: %" PRIu64 "\n#\n", lost);
    for (spec.event = 0; spec.event < profile->events.len; spec.event++) {
        if (!profile_event_is_shown(profile, spec.event))
            continue;
        precip_auto(table) *table = NULL;
        PRECIP_TRY(table_build(profile, &spec, &table));
        fputs(shown++ ? "\n\n" : "", screen->out);
        print_table(screen, table, options);
    }
    return NULL;
}
