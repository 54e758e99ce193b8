/* What the keys do on the page of a table. */
#include "view/tui/table_page.h"

enum { THREADS_OFFERED = 200 };

static const struct outline_entry *selected(struct page *page)
{
    return page->row_count ? &as_table(page)->outline.entries.items[page->cursor] : NULL;
}

static const uint64_t *value_of(struct page *page, const struct sort_key *key)
{
    const struct key_list *keys = &page->tui->spec.keys;
    for (size_t i = 0; selected(page) && i < keys->len; i++)
        if (keys->items[i] == key)
            return &selected(page)->row->values[i];
    return NULL;
}

/* False if the selected entry is not within one function. */
static bool selected_function(struct page *page, function_id *function)
{
    const struct outline_entry *entry = selected(page);
    if (!entry)
        return false;
    if (entry->node)
        *function = entry->node->function;
    else if (value_of(page, &key_symbol))
        *function = *value_of(page, &key_symbol);
    else if (value_of(page, &key_srcline))
        *function = names_function_at(page->tui->profile->names, entry->row->place);
    else
        return false;
    return true;
}

static struct binary *selected_binary(struct page *page)
{
    function_id function;
    if (selected_function(page, &function))
        return names_function(page->tui->profile->names, function).binary;
    return value_of(page, &key_dso) ? (struct binary *)(uintptr_t)*value_of(page, &key_dso) : NULL;
}

static void annotate(struct page *page)
{
    struct tui *tui = page->tui;
    function_id function;
    if (!selected_function(page, &function) || !names_function(tui->profile->names, function).binary) {
        tui_say(tui, "Only a function can be annotated; s groups the rows by symbol.");
        return;
    }
    if (!selected(page)->node && value_of(page, &key_srcline)) {
        listing_page_open(tui, names_code(tui->profile->names, selected(page)->row->place), true);
        return;
    }
    precip_vec_each (hot, &tui_heat(tui)->functions) {
        if (hot->id == function) {
            listing_page_open(tui, (struct code){hot->binary, hot->start}, false);
            return;
        }
    }
    struct code code;
    if (heat_find_site(tui_heat(tui), function, &code))
        listing_page_open(tui, code, true);
}

static void toggle_dso(struct page *page)
{
    struct tui *tui = page->tui;
    if (tui->zoomed_dso)
        tui_zoom_dso(tui, NULL);
    else if (selected_binary(page))
        tui_zoom_dso(tui, binary_name(selected_binary(page)));
    else
        tui_say(tui, "This row is not within one binary.");
}

static void toggle_kernel(struct page *page)
{
    tui_zoom_dso(page->tui, page->tui->zoomed_dso ? NULL : "[kernel.kallsyms]");
}

struct thread_share {
    thread_id thread;
    uint64_t period;
};

static int heaviest_thread_first(const void *left, const void *right)
{
    const struct thread_share *a = left, *b = right;
    return PRECIP_COMPARE(b->period, a->period) ?: PRECIP_COMPARE(a->thread, b->thread);
}

static void zoom_thread(struct page *page, uint64_t id)
{
    struct thread thread = names_thread(page->tui->profile->names, id);
    tui_zoom_thread(page->tui, precip_format("%s %d", thread.comm, thread.tid), thread.tid);
}

/* Whether a hit has the selected row's command and thread, and for a row with samples of its own, its function. */
static bool is_behind_row(struct page *page, const struct hit *hit)
{
    const struct table_spec *spec = &page->tui->spec;
    const struct row *row = selected(page)->row;
    struct key_input input = {.profile = page->tui->profile, .hit = hit, .place = spec->raw ? hit->raw : hit->place};
    for (size_t i = 0; i < spec->keys.len; i++) {
        const struct sort_key *key = spec->keys.items[i];
        if ((key == &key_comm || key == &key_tid) && key->value(&input) != row->values[i])
            return false;
        if (key == &key_symbol && row->period && names_function_at(input.profile->names, input.place) != row->values[i])
            return false;
    }
    return hit->event == spec->event;
}

static void toggle_thread(struct page *page)
{
    struct tui *tui = page->tui;
    if (tui->zoomed_thread || !selected(page)) {
        tui_zoom_thread(tui, NULL, 0);
        return;
    }
    precip_autovec(struct thread_share) shares = {0};
    precip_vec_extend(&shares, names_thread_count(tui->profile->names));
    precip_vec_each (hit, &tui->profile->hits)
        if (is_behind_row(page, hit))
            shares.items[hit->thread] =
                (struct thread_share){hit->thread, shares.items[hit->thread].period + hit->period};
    precip_vec_sort(&shares, heaviest_thread_first);
    for (size_t i = 0; i < MIN(shares.len, THREADS_OFFERED) && shares.items[i].period; i++) {
        struct thread thread = names_thread(tui->profile->names, shares.items[i].thread);
        double percent = percent_of(shares.items[i].period, as_table(page)->outline.table->period);
        menu_add(&tui->menu, precip_format("%6.2f%%  %s %d", percent, thread.comm, thread.tid), zoom_thread,
                 shares.items[i].thread);
    }
    if (tui->menu.items.len == 1)
        menu_handle(page, INPUT_ENTER);
}

static void change_outline(struct page *page, void (*open)(struct outline *, size_t))
{
    struct outline *outline = &as_table(page)->outline;
    if (selected(page) && selected(page)->open)
        outline_close(outline, page->cursor);
    else if (selected(page) && outline_can_open(outline, selected(page)))
        open(outline, page->cursor);
    else if (selected(page) && !selected(page)->node)
        tui_say(page->tui, "There are no stacks: record with -g.");
    page->row_count = outline->entries.len;
    if (selected(page) && selected(page)->open &&
        (page->cursor + 1 == page->row_count || selected(page)[1].depth <= selected(page)->depth))
        tui_say(page->tui, "No %s were seen; c shows the other direction.",
                outline->direction == CALLS_TO_CALLERS ? "callers" : "callees");
}

static void toggle_level(struct page *page)
{
    change_outline(page, outline_open);
}

static void toggle_hot_paths(struct page *page)
{
    change_outline(page, outline_open_hot_paths);
}

static void select_own_row(struct page *page)
{
    while (selected(page) && selected(page)->node)
        page->cursor--;
    page->type->moved(page);
}

static void close_all(struct page *page)
{
    select_own_row(page);
    outline_close_all(&as_table(page)->outline);
    table_page_rearrange(page);
}

static void open_all(struct page *page)
{
    close_all(page);
    as_table(page)->outline.opens_all = true;
}

static void show_calls(struct page *page, uint64_t direction)
{
    struct outline *outline = &as_table(page)->outline;
    select_own_row(page);
    outline->direction = direction;
    table_page_rearrange(page);
    if (selected(page) && !selected(page)->open)
        toggle_level(page);
}

static void turn_direction(struct page *page)
{
    bool to_callers = as_table(page)->outline.direction == CALLS_TO_CALLEES;
    tui_say(page->tui, "Rows now open on their %s.", to_callers ? "callers" : "callees");
    show_calls(page, to_callers ? CALLS_TO_CALLERS : CALLS_TO_CALLEES);
}

static void search_for(struct page *page, const char *text)
{
    struct outline *outline = &as_table(page)->outline;
    free(outline->search);
    outline->search = *text ? precip_strdup(text) : NULL;
    if (*text)
        as_table(page)->selected_id = 0;
    table_page_rearrange(page);
}

static void ask_search(struct page *page)
{
    prompt_open(&page->tui->prompt, "Search", search_for, true);
}

static void set_limit(struct page *page, const char *text)
{
    char *end;
    double limit = strtod(text, &end);
    if (*end || !(limit >= 0 && limit <= 100)) {
        tui_say(page->tui, "'%s' is not a percentage from 0 to 100.", text);
        return;
    }
    as_table(page)->outline.percent_limit = limit;
    table_page_rearrange(page);
}

static void ask_limit(struct page *page)
{
    prompt_open(&page->tui->prompt, "Hide rows below this percentage", set_limit, false);
}

static void order_by(struct page *page, uint64_t order)
{
    as_table(page)->outline.order = order;
    as_table(page)->selected_id = 0;
    table_page_rearrange(page);
}

static void group_by(struct page *page, const char *names)
{
    struct key_list keys = {0};
    precip_auto(precip_error) *error = key_list_parse(names, &keys);
    for (size_t i = 0; !error && i < keys.len; i++)
        if (keys.items[i]->needs_cpu && !page->tui->profile->options.by_cpu)
            error = precip_error_new(EINVAL, "to group by %s, name it in --sort", keys.items[i]->name);
    if (error) {
        tui_say(page->tui, "%s", precip_error_message(error));
        return;
    }
    page->tui->spec.keys = keys;
    page->stale = true;
}

static const char *const usual_groupings[] = {"comm,dso,symbol", "symbol", "symbol,srcline", "dso", "comm", "tid",
                                              "typeoff"};

static void group_as_usual(struct page *page, uint64_t index)
{
    if (index < PRECIP_COUNT(usual_groupings))
        group_by(page, usual_groupings[index]);
    else
        prompt_open(&page->tui->prompt, "Sort keys", group_by, false);
}

static void offer_sorting(struct page *page)
{
    struct menu *menu = &page->tui->menu;
    menu_add(menu, precip_strdup("Order by own share"), order_by, ORDER_SELF);
    if (as_table(page)->outline.table->spec.children)
        menu_add(menu, precip_strdup("Order by share with children"), order_by, ORDER_TOTAL);
    menu_add(menu, precip_strdup("Order by name"), order_by, ORDER_NAME);
    for (size_t i = 0; i < PRECIP_COUNT(usual_groupings); i++)
        menu_add(menu, precip_format("Group by %s", usual_groupings[i]), group_as_usual, i);
    menu_add(menu, precip_strdup("Group by other keys…"), group_as_usual, PRECIP_COUNT(usual_groupings));
}

static void press(struct page *page, uint64_t input)
{
    binding_run(table_bindings, page, (int)input);
}

static void offer_actions(struct page *page)
{
    struct tui *tui = page->tui;
    function_id function;
    if (!selected(page))
        return;
    if (selected_function(page, &function))
        menu_add(&tui->menu, precip_format("Annotate %s", names_function(tui->profile->names, function).name), press,
                 'a');
    if (table_has_stacks(as_table(page)->outline.table)) {
        menu_add(&tui->menu, precip_strdup("Show callers"), show_calls, CALLS_TO_CALLERS);
        if (as_table(page)->outline.table->spec.children)
            menu_add(&tui->menu, precip_strdup("Show callees"), show_calls, CALLS_TO_CALLEES);
    }
    menu_add(&tui->menu, precip_strdup(tui->zoomed_thread ? "Zoom out of the thread" : "Zoom into a thread"), press,
             't');
    if (tui->zoomed_dso)
        menu_add(&tui->menu, precip_format("Zoom out of %s", tui->zoomed_dso), press, 'd');
    else if (selected_binary(page))
        menu_add(&tui->menu, precip_format("Zoom into %s", binary_name(selected_binary(page))), press, 'd');
}

static void show_layouts(struct page *page)
{
    const struct type *type = NULL;
    if (value_of(page, &key_type) || value_of(page, &key_typeoff)) {
        struct code code = names_code(page->tui->profile->names, selected(page)->row->place);
        const struct field *field = profile_access_at(page->tui->profile, code)->field;
        type = field ? field->type : NULL;
    }
    layout_page_open(page, type);
}

static void toggle_relative(struct page *page)
{
    bool relative = as_table(page)->relative ^= true;
    tui_say(page->tui, "Percentages are of %s.", relative ? "the rows shown" : "the whole event");
}

static void toggle_samples(struct page *page)
{
    page->tui->options.show_samples ^= true;
}

static void step_event(struct page *page, size_t step)
{
    struct tui *tui = page->tui;
    tui_choose_event(tui, (tui->spec.event + step) % tui->profile->events.len);
}

static void next_event(struct page *page)
{
    step_event(page, 1);
}

static void previous_event(struct page *page)
{
    step_event(page, page->tui->profile->events.len - 1);
}

const struct binding table_bindings[] = {
    {{'a'}, annotate, "annotate the function: its source and instructions", "annotate"},
    {{'+', '-'}, toggle_level, "expand or collapse one level of calls", "expand"},
    {{'e'}, toggle_hot_paths, "expand the hot paths, or collapse them", NULL},
    {{'E'}, open_all, "expand every row", NULL},
    {{'C'}, close_all, "collapse all", NULL},
    {{'/'}, ask_search, "show only the rows that hold some text", "search"},
    {{'s'}, offer_sorting, "sort: choose the order or the keys", "sort"},
    {{INPUT_ENTER, INPUT_RIGHT, 'm'}, offer_actions, "a menu of what can be done with the row", "menu"},
    {{'c'}, turn_direction, "switch between callers and callees", "callers"},
    {{'t'}, toggle_thread, "zoom into a thread of the row, or out", "thread"},
    {{'d'}, toggle_dso, "zoom into the row's binary, or out", "DSO"},
    {{'T'}, show_layouts, "the layouts of the hottest structs, or of the row's", "fields"},
    {{'k'}, toggle_kernel, "zoom into the kernel, or out", NULL},
    {{'F'}, toggle_relative, "take percentages of the rows shown, or of the whole event", NULL},
    {{'L'}, ask_limit, "hide rows below a percentage", NULL},
    {{'n'}, toggle_samples, "show or hide the counts of samples", NULL},
    {{INPUT_TAB}, next_event, "the next event", NULL},
    {{INPUT_BACK_TAB}, previous_event, "the event before", NULL},
    {{0}, NULL, NULL, NULL},
};
