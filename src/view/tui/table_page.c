#include "view/tui/table_page.h"

enum { MARK_WIDTH = 3, BAR_WIDTH = 10, MEASURED_ROWS = 100, GAP = 2, KEY_MIN_WIDTH = 6 };

static bool has_bar(void)
{
    return terminal_columns() >= WIDE_COLUMNS;
}

static void choose_columns(struct table_page *shown)
{
    const struct table *table = shown->outline.table;
    const struct tui_options *options = &shown->page.tui->options;
    bool wanted[COLUMN_KEY] = {table->spec.children, true, options->show_samples, options->show_period};
    shown->columns.len = 0;
    for (enum column_kind kind = 0; kind < COLUMN_KEY; kind++)
        if (wanted[kind])
            column_list_add(&shown->columns, (struct column){kind, NULL});
    for (size_t key = 0; key < table->spec.keys.len; key++)
        column_list_add(&shown->columns, (struct column){COLUMN_KEY, table->spec.keys.items[key]});
}

static size_t natural_width(const struct table *table, struct column column)
{
    size_t width =
        MAX(text_width(column_heading(table, column)), column.kind <= COLUMN_OVERHEAD ? strlen("100.00%") : 0);
    for (size_t row = 0; row < MIN(table->rows.len, MEASURED_ROWS); row++) {
        precip_autofree char *text = column_text(table, &table->rows.items[row], column, 0);
        width = MAX(width, text_width(text));
    }
    return width;
}

/* The keys before the last share about half of the room that the figures leave, and the last takes the rest. */
static void lay_out_columns(struct table_page *shown)
{
    const struct table *table = shown->outline.table;
    size_t first_key = shown->columns.len - table->spec.keys.len, start = MARK_WIDTH, key_limit = SIZE_MAX;
    for (size_t i = 0; i < shown->columns.len; i++) {
        if (i == first_key) {
            start += has_bar() ? BAR_WIDTH + 1 : 0;
            size_t room = terminal_columns() - MIN(terminal_columns(), start);
            key_limit = MAX(room / 2 / MAX(table->spec.keys.len - 1, 1), KEY_MIN_WIDTH);
        }
        shown->starts[i] = start;
        shown->widths[i] = i + 1 == shown->columns.len ? MAX(terminal_columns(), start + 1) - start
                                                       : MIN(natural_width(table, shown->columns.items[i]), key_limit);
        start += shown->widths[i] + GAP;
    }
}

void table_page_rearrange(struct page *page)
{
    struct table_page *shown = as_table(page);
    outline_rebuild(&shown->outline);
    page->row_count = shown->outline.entries.len;
    size_t found = 0;
    while (found < page->row_count && shown->outline.entries.items[found].id != shown->selected_id)
        found++;
    page_jump(page, found < page->row_count ? found : 0);
}

/* `children` is left out: a table turns it off where it does not apply. */
static bool answers_to(const struct table *table, const struct table_spec *spec)
{
    const struct table_spec *own = table ? &table->spec : NULL;
    return own && own->event == spec->event && own->raw == spec->raw && own->filter.dsos == spec->filter.dsos &&
           own->filter.one_thread == spec->filter.one_thread && own->filter.tid == spec->filter.tid &&
           own->keys.len == spec->keys.len &&
           !memcmp(own->keys.items, spec->keys.items, own->keys.len * sizeof(*own->keys.items));
}

/* What cannot be built gives way to the plain table of functions, which cannot fail. */
static void build_table(struct page *page)
{
    struct tui *tui = page->tui;
    struct outline *outline = &as_table(page)->outline;
    for (struct precip_error *error; (error = table_build(tui->profile, &tui->spec, &outline->table));) {
        tui_say(tui, "%s", precip_error_message(error));
        precip_error_free(error);
        tui->spec.keys = (struct key_list){{&key_symbol}, 1};
        tui->spec.branches = false;
    }
}

static void rebuild(struct page *page)
{
    struct table_page *shown = as_table(page);
    struct table **table = &shown->outline.table;
    if (shown->revision != page->tui->revision) {
        shown->revision = page->tui->revision;
        table_free(precip_move(table));
        table_free(precip_move(&shown->spare));
    }
    if (!answers_to(*table, &page->tui->spec)) {
        struct table *spare = shown->spare;
        shown->spare = *table;
        *table = spare;
    }
    if (!answers_to(*table, &page->tui->spec)) {
        table_free(precip_move(table));
        build_table(page);
    }
    table_page_rearrange(page);
}

/* A call tree for each of thousands of rows would take seconds, so only those within a screen of the cursor get one. */
static void reveal_rows(struct page *page)
{
    struct outline *outline = &as_table(page)->outline;
    for (size_t row = page->cursor; row < MIN(page->cursor + page_height(page), outline->entries.len); row++)
        outline_reveal(outline, row);
    for (size_t row = page->cursor; row-- && page->cursor - row < page_height(page);) {
        size_t added = outline_reveal(outline, row);
        page->cursor += added;
        page->top += added;
    }
    page->row_count = outline->entries.len;
}

static void moved(struct page *page)
{
    struct table_page *shown = as_table(page);
    reveal_rows(page);
    shown->selected_id = page->cursor ? shown->outline.entries.items[page->cursor].id : 0;
    choose_columns(shown);
    lay_out_columns(shown);
    const char *search = shown->outline.search;
    page_set_title(page, search ? precip_format("precip %s  /%s", page->tui->options.command, search)
                                : precip_format("precip %s", page->tui->options.command));
}

/* Figures stand to the right of their column. */
static void add_cell(const struct table_page *shown, size_t column, enum style style, const char *text,
                     struct line *line)
{
    precip_autofree char *fitted = shown->columns.items[column].kind == COLUMN_KEY
                                       ? text_fit(text, shown->widths[column])
                                       : precip_format("%*s", (int)shown->widths[column], text);
    line_pad(line, shown->starts[column]);
    line_add(line, style, fitted);
}

static void add_heading(struct page *page, struct line *line)
{
    const struct table_page *shown = as_table(page);
    if (!page->row_count) {
        bool waits = page->tui->options.live && !shown->outline.table->samples;
        line_add(line, STYLE_DIM, waits ? " Waiting for samples…" : " No row matches.");
        return;
    }
    for (size_t i = 0; i < shown->columns.len; i++)
        add_cell(shown, i, STYLE_HEADING, column_heading(shown->outline.table, shown->columns.items[i]), line);
}

static double share_of(const struct table_page *shown, uint64_t period)
{
    return percent_of(period, shown->relative ? shown->outline.shown_period : shown->outline.table->period);
}

static void add_share(const struct table_page *shown, size_t column, enum style style, uint64_t period,
                      struct line *line)
{
    precip_autofree char *text = precip_format("%.2f%%", share_of(shown, period));
    add_cell(shown, column, style, text, line);
}

/* Solid for the function's own share, and shaded for that of its callees. */
static void add_bar(struct line *line, double self, double total)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const size_t steps = PRECIP_COUNT(eighths) - 1;
    size_t solid = (size_t)(MIN(self, 100) * BAR_WIDTH * (double)steps / 100 + 0.5);
    size_t shaded = (size_t)(MIN(total, 100) * BAR_WIDTH / 100 + 0.5);
    line_add(line, STYLE_PLAIN, " ");
    for (size_t cell = 0; cell < BAR_WIDTH; cell++) {
        if (solid > cell * steps)
            line_add(line, style_of_percent(self), eighths[MIN(solid - cell * steps, steps)]);
        else if (cell < shaded)
            line_add(line, STYLE_DIM, "░");
    }
}

static void add_table_row(const struct table_page *shown, const struct row *row, struct line *line)
{
    const struct table *table = shown->outline.table;
    for (size_t i = 0; i < shown->columns.len; i++) {
        struct column column = shown->columns.items[i];
        if (column.kind <= COLUMN_OVERHEAD) {
            uint64_t period = column.kind == COLUMN_CHILDREN ? row->total_period : row->period;
            add_share(shown, i, period ? column_style(table, row, column) : STYLE_DIM, period, line);
            continue;
        }
        if (i == shown->columns.len - table->spec.keys.len && has_bar())
            add_bar(line, share_of(shown, row->period), share_of(shown, row->total_period));
        precip_autofree char *text = column_text(table, row, column, shown->widths[i]);
        add_cell(shown, i, i + 1 < shown->columns.len ? STYLE_DIM : STYLE_PLAIN, text, line);
    }
}

/* A deep tree keeps its innermost levels, and says how deep they are. */
static void add_guides(const struct outline_entry *entry, struct line *line)
{
    size_t levels = MIN(MIN(entry->depth, MAX(line_room(line) / 5, 1)), 8 * sizeof(entry->guides));
    if (levels < entry->depth) {
        line_addf(line, STYLE_DIM, "%-4u", entry->depth);
        levels -= MIN(levels - 1, 2);
    }
    while (--levels)
        line_add(line, STYLE_DIM, entry->guides >> levels & 1 ? "│ " : "  ");
    line_add(line, STYLE_DIM, entry->guides & 1 ? "├" : "└");
}

static void add_call(struct table_page *shown, const struct outline_entry *entry, struct line *line)
{
    struct function function = names_function(shown->page.tui->profile->names, entry->node->function);
    add_share(shown, 0, STYLE_DIM, entry->node->period, line);
    line_pad(line, shown->starts[1]);
    add_guides(entry, line);
    line_add(line, STYLE_DIM, shown->outline.direction == CALLS_TO_CALLERS ? "◂ " : "▸ ");
    line_add_symbol(line, STYLE_SOURCE, function.name, SIZE_MAX);
    if (entry->node->inlined)
        line_add(line, STYLE_DIM, " (inlined)");
}

static void add_row(struct page *page, size_t index, struct line *line)
{
    struct table_page *shown = as_table(page);
    const struct outline_entry *entry = &shown->outline.entries.items[index];
    line_add(line, STYLE_DIM, !outline_can_open(&shown->outline, entry) ? "   " : entry->open ? " - " : " + ");
    if (entry->node)
        add_call(shown, entry, line);
    else
        add_table_row(shown, entry->row, line);
}

static bool undo(struct page *page)
{
    struct outline *outline = &as_table(page)->outline;
    if (!outline->search)
        return false;
    free(precip_move(&outline->search));
    table_page_rearrange(page);
    return true;
}

static void fini(struct page *page)
{
    outline_fini(&as_table(page)->outline);
    table_free(as_table(page)->spare);
}

static const struct page_type table_type = {
    .bindings = table_bindings,
    .has_cursor = true,
    .rebuild = rebuild,
    .add_row = add_row,
    .fini = fini,
    .add_heading = add_heading,
    .moved = moved,
    .undo = undo,
};

void table_page_open(struct tui *tui)
{
    struct table_page *shown = page_push(tui, &table_type, sizeof(*shown));
    shown->page.is_entry = true;
    shown->outline.percent_limit = tui->options.percent_limit;
    shown->outline.direction = tui->options.callers_first || !tui->spec.children ? CALLS_TO_CALLERS : CALLS_TO_CALLEES;
}
