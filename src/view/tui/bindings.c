/* The keys that work on every page. */
#include "view/tui/page.h"

static void line_up(struct page *page)
{
    page->cursor -= page->cursor > 0;
}

static void line_down(struct page *page)
{
    page->cursor++;
}

static void page_up(struct page *page)
{
    page->cursor -= MIN(page->cursor, page_height(page));
    page->top -= MIN(page->top, page_height(page));
}

static void page_down(struct page *page)
{
    page->cursor += page_height(page);
    page->top += page_height(page);
}

static void to_first(struct page *page)
{
    page->cursor = 0;
}

static void to_last(struct page *page)
{
    page->cursor = page->row_count;
}

static void go_back(struct page *page)
{
    struct tui *tui = page->tui;
    if (page->type->undo && page->type->undo(page))
        return;
    if (tui->pages.len > 1)
        page_pop(tui);
    else if (tui->zoomed_dso)
        tui_zoom_dso(tui, NULL);
    else if (tui->zoomed_thread)
        tui_zoom_thread(tui, NULL, 0);
    else
        tui_say(tui, "This is the first page; q leaves.");
}

static void close_page(struct page *page)
{
    if (page->is_entry)
        page->tui->left = true;
    else
        page_pop(page->tui);
}

static void leave(struct page *page)
{
    page->tui->left = true;
}

static void toggle_raw(struct page *page)
{
    struct tui *tui = page->tui;
    if (tui->profile->options.keep_skid) {
        tui_say(tui, "With --skid=off there are only raw figures.");
        return;
    }
    tui->spec.raw = !tui->spec.raw;
    tui_invalidate(tui);
}

static void choose_event(struct page *page, uint64_t event)
{
    tui_choose_event(page->tui, event);
}

static void offer_events(struct page *page)
{
    const struct profile *profile = page->tui->profile;
    precip_vec_each (event, &profile->events)
        menu_add(&page->tui->menu, precip_format("%s (%ju samples)", event->name, (uintmax_t)event->samples),
                 choose_event, event - profile->events.items);
    page->tui->menu.cursor = page->tui->spec.event;
}

static void toggle_frozen(struct page *page)
{
    page->tui->frozen = !page->tui->frozen;
}

const struct binding common_bindings[] = {
    {{INPUT_UP}, line_up, "one row up", NULL},
    {{INPUT_DOWN}, line_down, "one row down", NULL},
    {{INPUT_PAGE_UP}, page_up, "one screen up", NULL},
    {{INPUT_PAGE_DOWN, ' '}, page_down, "one screen down", NULL},
    {{INPUT_HOME, 'g'}, to_first, "the first row", NULL},
    {{INPUT_END, 'G'}, to_last, "the last row", NULL},
    {{INPUT_LEFT, INPUT_ESCAPE, INPUT_BACKSPACE}, go_back, "go back, or zoom out", NULL},
    {{'r'}, toggle_raw, "switch between corrected figures and raw ones, as perf shows", "raw"},
    {{'v'}, offer_events, "choose an event", NULL},
    {{'i'}, trust_page_open, "how far to trust these figures", NULL},
    {{'?', 'h', INPUT_F1}, help_page_open, "this help", "help"},
    {{'q'}, close_page, "close this page, or leave from the first", "quit"},
    {{'Q'}, leave, "leave", NULL},
    {{0}, NULL, NULL, NULL},
};

const struct binding live_bindings[] = {
    {{'f'}, toggle_frozen, "freeze the figures, or let them run", NULL},
    {{0}, NULL, NULL, NULL},
};
