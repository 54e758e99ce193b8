/* Draws the screen: the title, a line on trust, the page on top, and a foot with hints, a message or a prompt. */
#include <inttypes.h>

#include "view/tui/page.h"

enum { TITLE_ROW, TRUST_ROW, HEADING_ROW, FIRST_BODY_ROW };

size_t page_height(const struct page *page)
{
    size_t taken = FIRST_BODY_ROW + 1 + (page->type->add_detail != NULL);
    return MAX(terminal_rows(), taken + 1) - taken;
}

void page_jump(struct page *page, size_t row)
{
    size_t height = page_height(page);
    page->cursor = row;
    if (row < page->top + height / 8 || row >= page->top + height - height / 8)
        page->top = row - MIN(row, height / 2);
}

static void scroll_to_cursor(struct page *page)
{
    size_t height = page_height(page), last_top = page->row_count - MIN(page->row_count, height);
    if (!page->type->has_cursor)
        page->top = page->cursor = MIN(page->cursor, last_top);
    page->top = MIN(MIN(page->top, page->cursor), last_top);
    if (page->cursor >= page->top + height)
        page->top = page->cursor + 1 - height;
}

/* Draws the line across the screen, and starts the next. */
static void put(size_t row, struct line *line, enum look look)
{
    line_pad(line, line->limit);
    terminal_draw(row, 0, line, look);
    line_start(line, line->limit);
}

static void add_state(const struct tui *tui, struct line *line)
{
    const struct profile_event *event = &tui->profile->events.items[tui->spec.event];
    bool raw = tui->spec.raw || tui->profile->options.keep_skid;
    if (tui->frozen)
        line_add(line, STYLE_PLAIN, "frozen · ");
    if (tui->zoomed_thread)
        line_addf(line, STYLE_PLAIN, "thread %s · ", tui->zoomed_thread);
    if (tui->zoomed_dso)
        line_addf(line, STYLE_PLAIN, "only %s · ", tui->zoomed_dso);
    line_addf(line, STYLE_PLAIN, "%s · %" PRIu64 " samples of %s", raw ? "raw" : "corrected", event->samples,
              event->name);
    if (tui->profile->events.len > 1)
        line_addf(line, STYLE_PLAIN, " (%u/%zu)", tui->spec.event + 1, tui->profile->events.len);
    line_add(line, STYLE_PLAIN, " ");
}

static void draw_title(const struct page *page, struct line *line)
{
    enum { TITLE_MIN_WIDTH = 28 };
    size_t columns = line->limit;
    precip_scoped(line_fini) struct line state = {.limit = MAX(columns, TITLE_MIN_WIDTH + 1) - TITLE_MIN_WIDTH};
    add_state(page->tui, &state);
    size_t state_column = columns - state.width;
    line_add(line, STYLE_HEADING, " ");
    line_add_symbol(line, STYLE_HEADING, page->title ?: "", state_column - MIN(state_column, 3));
    put(TITLE_ROW, line, LOOK_BAR);
    terminal_draw(TITLE_ROW, state_column, &state, LOOK_BAR);
}

static void draw_trust(const struct tui *tui, struct line *line)
{
    if (tui->trust.lines.len) {
        line_addf(line, STYLE_HEADING, " i");
        line_addf(line, tui->trust.warnings ? STYLE_WARM : STYLE_DIM, " %s", tui->trust.lines.items[0]);
    }
    if (tui->trust.lines.len > 1)
        line_addf(line, STYLE_DIM, " (%zu more)", tui->trust.lines.len - 1);
    put(TRUST_ROW, line, LOOK_PLAIN);
}

static void add_hints(const struct binding *bindings, size_t reserved, struct line *line)
{
    for (const struct binding *binding = bindings; binding->run; binding++) {
        precip_autofree char *key = terminal_input_name(binding->inputs[0]);
        if (!binding->hint || text_width(key) + strlen(binding->hint) + strlen("   ") + reserved > line_room(line))
            continue;
        line_addf(line, STYLE_HEADING, " %s", key);
        line_addf(line, STYLE_DIM, " %s ", binding->hint);
    }
}

static void draw_foot(const struct page *page, struct line *line)
{
    const struct tui *tui = page->tui;
    if (tui->prompt.label) {
        line_addf(line, STYLE_HEADING, " %s: ", tui->prompt.label);
        line_addf(line, STYLE_PLAIN, "%.*s▏", (int)tui->prompt.text.len, tui->prompt.text.items ?: "");
    } else if (tui->message) {
        line_addf(line, STYLE_WARM, " %s", tui->message);
    } else {
        precip_scoped(line_fini) struct line common = {0};
        add_hints(common_bindings, 0, &common);
        add_hints(page->type->bindings, common.width, line);
        add_hints(common_bindings, 0, line);
    }
    put(terminal_rows() - 1, line, LOOK_PLAIN);
}

void tui_draw_busy(struct tui *tui)
{
    precip_scoped(line_fini) struct line line = {.limit = terminal_columns()};
    draw_title(*precip_vec_last(&tui->pages), &line);
    line_add(&line, STYLE_DIM, " Working…");
    put(terminal_rows() - 1, &line, LOOK_PLAIN);
    terminal_show();
}

void tui_draw(struct tui *tui)
{
    struct page *page = *precip_vec_last(&tui->pages);
    precip_scoped(line_fini) struct line line = {.limit = terminal_columns()};
    scroll_to_cursor(page);
    terminal_clear();
    draw_title(page, &line);
    draw_trust(tui, &line);
    if (page->type->add_heading)
        page->type->add_heading(page, &line);
    put(HEADING_ROW, &line, LOOK_PLAIN);
    for (size_t row = page->top; row < MIN(page->row_count, page->top + page_height(page)); row++) {
        page->type->add_row(page, row, &line);
        put(FIRST_BODY_ROW + row - page->top, &line,
            page->type->has_cursor && row == page->cursor ? LOOK_SELECTED : LOOK_PLAIN);
    }
    if (page->type->add_detail) {
        page->type->add_detail(page, &line);
        put(FIRST_BODY_ROW + page_height(page), &line, LOOK_BAR);
    }
    draw_foot(page, &line);
    menu_draw(&tui->menu);
    terminal_show();
}
