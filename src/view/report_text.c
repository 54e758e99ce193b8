#include "view/report.h"

#include <inttypes.h>

#include "view/trust.h"

/* A very long name in a middle column overhangs, and does not push every other row aside. */
enum { GAP = 2, PERCENT_WIDTH = 8, COUNT_WIDTH = 12, WIDEST_PADDING = 60, NARROWEST_NAME = 24 };

/* A column of figures is of one table, and a column of a key is of whichever has the row. */
struct placed_column {
    struct column column;
    const struct table *table;
    size_t width;
};

struct layout {
    const struct screen *screen;
    const struct report_options *options;
    PRECIP_VEC(struct table *) tables; /* one, or one for each event of a group */
    PRECIP_VEC(struct placed_column) columns;
};

static void layout_fini(struct layout *layout)
{
    precip_vec_each (table, &layout->tables)
        table_free(*table);
    precip_vec_fini(&layout->tables);
    precip_vec_fini(&layout->columns);
}

static size_t natural_width(const struct layout *layout, struct column column)
{
    if (column.kind != COLUMN_KEY)
        return column.kind <= COLUMN_OVERHEAD ? PERCENT_WIDTH : COUNT_WIDTH;
    size_t width = strlen(column.key->heading);
    precip_vec_each (table, &layout->tables) {
        precip_vec_each (row, &(*table)->rows) {
            if (!report_shows(layout->options, *table, row))
                break;
            precip_autofree char *text = column_text(*table, row, column, 0);
            width = MAX(width, text_width(text));
        }
    }
    return MIN(width, layout->screen->width ?: WIDEST_PADDING);
}

/* Takes columns from the widest key until the table fits the terminal. */
static void fit_to_screen(struct layout *layout)
{
    size_t total = 0;
    precip_vec_each (placed, &layout->columns)
        total += GAP + placed->width;
    for (; total > layout->screen->width; total--) {
        struct placed_column *widest = layout->columns.items;
        precip_vec_each (placed, &layout->columns)
            widest = placed->width > widest->width ? placed : widest;
        if (widest->width <= NARROWEST_NAME)
            return;
        widest->width--;
    }
}

static void place_columns(struct layout *layout)
{
    const struct report_options *options = layout->options;
    for (size_t i = 0; i < options->columns.len; i++) {
        struct column column = options->columns.items[i];
        size_t width = options->separator ? 0 : natural_width(layout, column);
        for (size_t table = 0; table < (column.kind == COLUMN_KEY ? 1 : layout->tables.len); table++)
            if (column_applies(layout->tables.items[table], column))
                precip_vec_push(&layout->columns, (struct placed_column){column, layout->tables.items[table], width});
    }
    if (layout->screen->width)
        fit_to_screen(layout);
}

/* As in perf, a separator inside a name becomes a dot. */
static void hide_separators(char *text, const char *separator)
{
    for (char *at = text; *separator && (at = strstr(at, separator)); at += strlen(separator))
        memset(at, '.', strlen(separator));
}

static void print_cell(const struct layout *layout, const struct placed_column *placed, char *text, enum style style,
                       bool is_heading)
{
    const char *separator = layout->options->separator;
    const char *margin = is_heading ? "# " : separator ? "" : "  ";
    int padding = (int)(placed->width - MIN(text_width(text), placed->width));
    bool is_key = placed->column.kind == COLUMN_KEY, is_last = placed == precip_vec_last(&layout->columns);
    if (separator && is_key)
        hide_separators(text, separator);
    fputs(placed == layout->columns.items ? margin : separator ?: "  ", layout->screen->out);
    screen_printf(layout->screen, style, "%*s%s%*s", is_key ? 0 : padding, "", text, is_key && !is_last ? padding : 0,
                  "");
    if (is_last)
        fputc('\n', layout->screen->out);
}

static void print_headings(const struct layout *layout)
{
    precip_vec_each (placed, &layout->columns) {
        precip_autofree char *heading = precip_strdup(column_heading(placed->table, placed->column));
        print_cell(layout, placed, heading, STYLE_HEADING, true);
    }
    precip_vec_each (placed, &layout->columns) {
        precip_autofree char *dots = precip_alloc(placed->width + 1, 1);
        if (!layout->options->separator)
            print_cell(layout, placed, memset(dots, '.', placed->width), STYLE_DIM, true);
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

static void print_row(const struct layout *layout, struct table *table, const struct row *row)
{
    static const struct row no_samples;
    precip_vec_each (placed, &layout->columns) {
        const struct table *source = placed->column.kind == COLUMN_KEY ? table : placed->table;
        const struct row *own = source == table ? row : table_find_row(source, row->values) ?: &no_samples;
        precip_autofree char *text =
            column_text(source, own, placed->column, layout->screen->width ? placed->width : 0);
        print_cell(layout, placed, text, column_style(source, own, placed->column), false);
    }
    if (table_has_stacks(table) && call_graph_print(layout->screen, table, row, &layout->options->graph))
        fputc('\n', layout->screen->out);
}

static bool was_printed(const struct layout *layout, const struct table *table, const struct row *row)
{
    for (struct table *const *earlier = layout->tables.items; *earlier != table; earlier++) {
        const struct row *same = table_find_row(*earlier, row->values);
        if (same && report_shows(layout->options, *earlier, same))
            return true;
    }
    return false;
}

static void print_tables(struct layout *layout)
{
    place_columns(layout);
    if (!layout->options->quiet) {
        precip_vec_each (table, &layout->tables)
            print_summary(layout->screen, *table);
        print_headings(layout);
    }
    precip_vec_each (table, &layout->tables)
        precip_vec_each (row, &(*table)->rows)
            if (report_shows(layout->options, *table, row) && !was_printed(layout, *table, row))
                print_row(layout, *table, row);
}

struct precip_error *report_print(const struct screen *screen, struct profile *profile,
                                  const struct report_options *options)
{
    precip_scoped(layout_fini) struct layout layout = {.screen = screen, .options = options};
    struct table_spec spec = options->table;
    uint64_t lost = 0;
    precip_vec_each (event, &profile->events)
        lost += event->lost;
    if (!options->quiet)
        fprintf(screen->out, "# Total Lost Samples: %" PRIu64 "\n#\n", lost);
    for (spec.event = 0; spec.event < profile->events.len; spec.event++) {
        if (!profile_event_is_shown(profile, spec.event))
            continue;
        if (layout.tables.len && !options->group) {
            print_tables(&layout);
            layout_fini(&layout);
            fputs("\n\n", screen->out);
        }
        struct table *table = NULL;
        PRECIP_TRY(table_build(profile, &spec, &table));
        precip_vec_push(&layout.tables, table);
    }
    if (layout.tables.len)
        print_tables(&layout);
    return NULL;
}
