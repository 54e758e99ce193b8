/* Menus and prompts, which take the keys while they are open. */
#include "view/tui/page.h"

enum { BOX_MARGIN = 2, PROMPT_MAX = 256, UTF8_TAIL_MASK = 0xc0, UTF8_TAIL = 0x80 };

void menu_add(struct menu *menu, char *label, void (*run)(struct page *page, uint64_t value), uint64_t value)
{
    precip_vec_push(&menu->items, {label, run, value});
}

void menu_close(struct menu *menu)
{
    precip_vec_each (item, &menu->items)
        free(item->label);
    precip_vec_fini(&menu->items);
    menu->cursor = 0;
}

void menu_handle(struct page *page, int input)
{
    struct menu *menu = &page->tui->menu;
    size_t count = menu->items.len;
    if (input == INPUT_UP) {
        menu->cursor = (menu->cursor + count - 1) % count;
    } else if (input == INPUT_DOWN) {
        menu->cursor = (menu->cursor + 1) % count;
    } else if (input == INPUT_ENTER || input == INPUT_RIGHT) {
        struct menu_item chosen = menu->items.items[menu->cursor];
        menu_close(menu);
        chosen.run(page, chosen.value);
    } else if (input == INPUT_ESCAPE || input == INPUT_LEFT || input == 'q') {
        menu_close(menu);
    }
}

static void draw_edge(size_t row, size_t column, size_t width, const char *left, const char *right)
{
    precip_scoped(line_fini) struct line line = {0};
    line_add(&line, STYLE_PLAIN, left);
    while (line.width <= width)
        line_add(&line, STYLE_PLAIN, "─");
    line_add(&line, STYLE_PLAIN, right);
    terminal_draw(row, column, &line, LOOK_PLAIN);
}

static void draw_item(size_t row, size_t column, size_t width, const char *label, bool selected)
{
    precip_scoped(line_fini) struct line side = {0}, line = {.limit = width};
    line_add(&side, STYLE_PLAIN, "│");
    line_addf(&line, STYLE_PLAIN, " %s", label);
    line_pad(&line, width);
    terminal_draw(row, column, &side, LOOK_PLAIN);
    terminal_draw(row, column + 1, &line, selected ? LOOK_SELECTED : LOOK_PLAIN);
    terminal_draw(row, column + 1 + width, &side, LOOK_PLAIN);
}

void menu_draw(const struct menu *menu)
{
    if (!menu->items.len || MIN(terminal_rows(), terminal_columns()) <= 2 * BOX_MARGIN)
        return;
    size_t width = 0;
    precip_vec_each (item, &menu->items) {
        precip_autofree char *safe = text_safe(item->label);
        width = MAX(width, text_width(safe) + 2);
    }
    width = MIN(width, terminal_columns() - 2 * BOX_MARGIN);
    size_t height = MIN(menu->items.len, terminal_rows() - 2 * BOX_MARGIN);
    size_t top = (terminal_rows() - height) / 2, left = (terminal_columns() - width) / 2 - 1;
    size_t first = menu->cursor - MIN(menu->cursor, height - 1);
    draw_edge(top - 1, left, width, "┌", "┐");
    for (size_t i = 0; i < height; i++)
        draw_item(top + i, left, width, menu->items.items[first + i].label, first + i == menu->cursor);
    draw_edge(top + height, left, width, "└", "┘");
}

void prompt_open(struct prompt *prompt, const char *label, void (*accept)(struct page *, const char *), bool eager)
{
    prompt->label = label;
    prompt->text.len = 0;
    prompt->accept = accept;
    prompt->eager = eager;
}

static void erase_character(text_buffer *text)
{
    while (text->len && (text->items[--text->len] & UTF8_TAIL_MASK) == UTF8_TAIL)
        continue;
}

void prompt_handle(struct page *page, int input)
{
    struct prompt *prompt = &page->tui->prompt;
    if (input == INPUT_ESCAPE)
        prompt->text.len = 0;
    else if (input == INPUT_BACKSPACE)
        erase_character(&prompt->text);
    else if (input >= ' ' && input < INPUT_UP && prompt->text.len < PROMPT_MAX)
        precip_vec_push(&prompt->text, (char)input);

    if (input == INPUT_ESCAPE || input == INPUT_ENTER)
        prompt->label = NULL;
    if (prompt->eager || input == INPUT_ENTER) {
        precip_autofree char *text = precip_format("%.*s", (int)prompt->text.len, prompt->text.items ?: "");
        prompt->accept(page, text);
    }
}
