/* The stack of pages, and the loop that hands keys to them. */
#include <stdarg.h>

#include "base/clock.h"
#include "view/tui/page.h"

/* The signal of a resize may go to another thread, and then wakes nobody. */
enum { LONGEST_WAIT_MS = 200 };

struct precip_error *tui_open(const struct tui_options *options, struct tui **tui)
{
    PRECIP_TRY(terminal_open());
    *tui = precip_new(struct tui);
    (*tui)->options = *options;
    (*tui)->owes_answer = true;
    return NULL;
}

void tui_free(struct tui *tui)
{
    if (!tui)
        return;
    terminal_close();
    while (tui->pages.len)
        page_pop(tui);
    precip_vec_fini(&tui->pages);
    menu_close(&tui->menu);
    precip_vec_fini(&tui->prompt.text);
    heat_free(tui->heat);
    hot_types_free(tui->types);
    trust_fini(&tui->trust);
    free(tui->zoomed_thread);
    free(tui->message);
    free(tui);
}

void *page_push(struct tui *tui, const struct page_type *type, size_t size)
{
    struct page *page = precip_alloc(1, size);
    *page = (struct page){.type = type, .tui = tui, .stale = true};
    precip_vec_push(&tui->pages, page);
    return page;
}

void page_pop(struct tui *tui)
{
    struct page *page = tui->pages.items[--tui->pages.len];
    page->type->fini(page);
    free(page->title);
    free(page);
}

void page_set_title(struct page *page, char *title)
{
    free(page->title);
    page->title = title;
}

void tui_invalidate(struct tui *tui)
{
    precip_vec_each (page, &tui->pages)
        (*page)->stale = true;
    tui->needs_drawing = true;
}

static void forget_sums(struct tui *tui)
{
    heat_free(precip_move(&tui->heat));
    hot_types_free(precip_move(&tui->types));
    tui_invalidate(tui);
}

void tui_choose_event(struct tui *tui, uint32_t event)
{
    tui->spec.event = event;
    trust_fini(&tui->trust);
    tui->trust = trust_of(tui->profile, event);
    forget_sums(tui);
}

void tui_refresh(struct tui *tui)
{
    tui->revision++;
    tui_choose_event(tui, tui->spec.event);
}

/* Only the filter's threads apply, so that a followed call shows its samples wherever it leads. */
const struct heat *tui_heat(struct tui *tui)
{
    const struct hit_filter *filter = &tui->spec.filter;
    struct hit_filter threads = {.comms = filter->comms, .one_thread = filter->one_thread, .tid = filter->tid};
    tui->heats_made += !tui->heat;
    return tui->heat = tui->heat ?: heat_build(tui->profile, tui->spec.event, &threads);
}

void tui_zoom_dso(struct tui *tui, const char *name)
{
    tui->zoomed_dso = name;
    tui->spec.filter.dsos = name ?: tui->unzoomed.dsos;
    forget_sums(tui);
}

void tui_zoom_thread(struct tui *tui, char *label, int32_t tid)
{
    free(tui->zoomed_thread);
    tui->zoomed_thread = label;
    tui->spec.filter.one_thread = label || tui->unzoomed.one_thread;
    tui->spec.filter.tid = label ? tid : tui->unzoomed.tid;
    forget_sums(tui);
}

void tui_say(struct tui *tui, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    free(tui->message);
    tui->message = precip_vformat(format, args);
    va_end(args);
}

void tui_show_table(struct tui *tui, struct profile *profile, const struct table_spec *spec)
{
    tui->profile = profile;
    tui->spec = *spec;
    tui->unzoomed = spec->filter;
    table_page_open(tui);
    tui_refresh(tui);
}

void tui_show_listing(struct tui *tui, struct code code)
{
    listing_page_open(tui, code, false)->is_entry = true;
}

bool tui_is_frozen(const struct tui *tui)
{
    return tui->frozen || tui->menu.items.len;
}

/* The page on top, ready for use. */
static struct page *current_page(struct tui *tui)
{
    struct page *page = *precip_vec_last(&tui->pages);
    if (page->stale) {
        if (tui->owes_answer)
            tui_draw_busy(tui);
        page->stale = false;
        page->type->rebuild(page);
    }
    page->cursor = MIN(page->cursor, MAX(page->row_count, 1) - 1);
    if (page->type->moved)
        page->type->moved(page);
    return page;
}

bool binding_run(const struct binding *bindings, struct page *page, int input)
{
    for (const struct binding *binding = bindings; binding->run; binding++) {
        for (size_t i = 0; i < PRECIP_COUNT(binding->inputs); i++) {
            if (binding->inputs[i] == input) {
                binding->run(page);
                return true;
            }
        }
    }
    return false;
}

static void handle(struct tui *tui, int input)
{
    struct page *page = current_page(tui);
    free(precip_move(&tui->message));
    tui->needs_drawing = tui->owes_answer = true;
    if (input == INPUT_HANG_UP)
        tui->left = true;
    else if (input == INPUT_RESIZE)
        tui_invalidate(tui);
    else if (tui->prompt.label)
        prompt_handle(page, input);
    else if (tui->menu.items.len)
        menu_handle(page, input);
    else if (!binding_run(page->type->bindings, page, input) && !binding_run(common_bindings, page, input) &&
             !(tui->options.live && binding_run(live_bindings, page, input)))
        tui_say(tui, "That key does nothing here; ? lists the keys.");
}

/* Keys that are waiting go before drawing, so that a held key never builds a backlog. */
static void serve_once(struct tui *tui, int timeout_ms)
{
    int input = terminal_read(tui->needs_drawing ? 0 : timeout_ms);
    if (input != INPUT_NONE) {
        handle(tui, input);
    } else if (tui->needs_drawing) {
        struct page *page = current_page(tui);
        tui_draw(tui);
        tui->owes_answer = false;
        tui->needs_drawing = page->type->finish && page->type->finish(page);
    }
}

bool tui_serve(struct tui *tui, int timeout_ms)
{
    uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : precip_now_ns() + timeout_ms * PRECIP_NS_PER_MS;
    do {
        uint64_t now = MIN(precip_now_ns(), deadline);
        serve_once(tui, (int)MIN((deadline - now) / PRECIP_NS_PER_MS, LONGEST_WAIT_MS));
    } while (!tui->left && (tui->needs_drawing || precip_now_ns() + PRECIP_NS_PER_MS < deadline));
    return !tui->left;
}

struct precip_error *tui_report(struct profile *profile, const struct table_spec *spec,
                                const struct tui_options *options)
{
    precip_auto(tui) *tui = NULL;
    PRECIP_TRY(tui_open(options, &tui));
    tui_show_table(tui, profile, spec);
    tui_serve(tui, -1);
    return NULL;
}
