/* One function's instructions and source. */
#include <inttypes.h>

#include "view/tui/page.h"

enum detail { DETAIL_CODE, DETAIL_SOURCE, DETAIL_FIELDS };

struct listing_page {
    struct page page;
    struct code code; /* the instruction under the cursor, by which it is found again after a rebuild */
    bool starts_at_hottest;
    enum detail detail;       /* how much has been read */
    struct hot_function cold; /* stands in for a function without samples */
    struct listing *listing;
    uint64_t heat_serial; /* of the heat that the listing borrows; 0 to have it built again */
    struct annotation annotation;
    PRECIP_VEC(uint64_t) jumps; /* the addresses from which jumps were followed */
    char *sought;
};

static struct listing_page *as_listing(struct page *page)
{
    return (struct listing_page *)page;
}

static uint32_t selected_index(const struct listing_page *shown)
{
    return shown->page.row_count ? shown->annotation.rows.items[shown->page.cursor].insn : LISTING_NO_INSN;
}

static const struct listing_insn *selected(const struct listing_page *shown)
{
    return shown->page.row_count ? &shown->listing->insns.items[selected_index(shown)] : NULL;
}

static size_t row_of(const struct listing_page *shown, uint32_t insn)
{
    return MAX(precip_upper_bound(shown->annotation.rows.items, shown->annotation.rows.len, insn, insn), 1) - 1;
}

static size_t row_at(const struct listing_page *shown, uint64_t addr)
{
    return row_of(shown,
                  MAX(precip_upper_bound(shown->listing->insns.items, shown->listing->insns.len, addr, addr), 1) - 1);
}

static void to_hottest(struct page *page)
{
    const struct listing *listing = as_listing(page)->listing;
    uint32_t hottest = listing->hottest.len ? listing->hottest.items[0] : 0;
    for (uint32_t i = 0; page->tui->spec.raw && i < listing->insns.len; i++)
        if (listing->insns.items[i].recorded.period > listing->insns.items[hottest].recorded.period)
            hottest = i;
    page_jump(page, row_of(as_listing(page), hottest));
}

/* Lays the rows out again, and keeps the selected instruction where it is on the screen. */
static void restyle(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    struct annotation_style style = page->tui->options.annotation;
    style.raw_leads = page->tui->spec.raw;
    annotation_fini(&shown->annotation);
    shown->annotation = annotation_of(shown->listing, &style);
    shown->annotation.follows_jumps = true;
    shown->annotation.has_margins &= terminal_columns() >= WIDE_COLUMNS; /* the line of detail has them too */
    size_t above = page->cursor - MIN(page->cursor, page->top);
    page->row_count = shown->annotation.rows.len;
    page->cursor = row_at(shown, shown->code.addr);
    page->top = page->cursor - MIN(page->cursor, above);
}

static void build_listing(struct page *page, const struct heat *heat)
{
    struct listing_page *shown = as_listing(page);
    const struct hot_function *function = heat_function_at(heat, shown->code);
    if (!function) {
        shown->cold = heat_cold_function(page->tui->profile, shown->code);
        function = &shown->cold;
    }
    listing_free(shown->listing);
    shown->listing = listing_build(heat, function,
                                   &(struct listing_options){.context = LISTING_WHOLE,
                                                             .source = shown->detail >= DETAIL_SOURCE,
                                                             .fields = shown->detail >= DETAIL_FIELDS});
    page_set_title(page,
                   precip_format("%s  %.2f%%  %s", function->name,
                                 percent_of(function->blamed.period, heat->total.period), dso_name(function->binary)));
}

static void rebuild(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    const struct heat *heat = tui_heat(page->tui);
    if (shown->heat_serial != page->tui->heats_made)
        build_listing(page, heat);
    shown->heat_serial = page->tui->heats_made;
    restyle(page);
    if (shown->starts_at_hottest)
        to_hottest(page);
    shown->starts_at_hottest = false;
}

/* Debug information can take long to read, so the instructions are shown first. */
static bool finish(struct page *page)
{
    if (as_listing(page)->detail == DETAIL_FIELDS)
        return false;
    as_listing(page)->detail++;
    page->stale = true;
    as_listing(page)->heat_serial = 0;
    return true;
}

static void moved(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    const struct listing_insn *insn = selected(shown);
    if (!insn)
        return;
    shown->code.addr = insn->addr;
    bool jumps = insn->target != LISTING_NO_INSN && insn->flow != FLOW_CALL &&
                 shown->annotation.rows.items[page->cursor].kind == ROW_INSN;
    shown->annotation.followed = jumps ? selected_index(shown) : LISTING_NO_INSN;
}

static void add_heading(struct page *page, struct line *line)
{
    annotation_add_heading(&as_listing(page)->annotation, line);
}

static void add_row(struct page *page, size_t row, struct line *line)
{
    const struct annotation *annotation = &as_listing(page)->annotation;
    annotation_add_row(annotation, annotation->rows.items[row], line);
}

static void add_blame(const struct listing_page *shown, const struct listing_insn *insn, struct line *line)
{
    const struct annotation_style *style = &shown->annotation.style;
    struct listing_shares shares = listing_shares(shown->listing, insn->blamed, insn->recorded, style->percent_type);
    precip_autofree char *origin = annotation_origin(shown->listing, insn, style->offsets);
    line_addf(line, STYLE_PLAIN, " %.2f%% ±%.2f from %" PRIu64 " sample%s", shares.percent, shares.margin,
              insn->blamed.samples, insn->blamed.samples == 1 ? "" : "s");
    if (origin)
        line_addf(line, STYLE_PLAIN, ", %s", origin);
    if (insn->field)
        line_addf(line, STYLE_PLAIN, " · %s", insn->field);
}

static void add_detail(struct page *page, struct line *line)
{
    const struct listing_page *shown = as_listing(page);
    const struct listing_insn *insn = selected(shown);
    if (shown->listing->problem)
        line_addf(line, STYLE_PLAIN, " No code: %s", shown->listing->problem);
    else if (shown->detail < DETAIL_FIELDS || !insn)
        line_add(line, STYLE_PLAIN, " Reading debug information…");
    else if (shown->annotation.rows.items[page->cursor].kind == ROW_SOURCE)
        line_addf(line, STYLE_PLAIN, " %s:%u", insn->source.file, insn->source.line);
    else if (insn->blamed.samples)
        add_blame(shown, insn, line);
    else if (insn->recorded.samples)
        line_add(line, STYLE_PLAIN, " The samples recorded here belong to what ran before.");
    else
        line_add(line, STYLE_PLAIN, " No samples.");
}

static void cycle_hot(struct page *page, size_t step)
{
    struct listing_page *shown = as_listing(page);
    size_t count = shown->listing->hottest.len, rank = 0;
    if (!count)
        return;
    while (rank < count && shown->listing->hottest.items[rank] != selected_index(shown))
        rank++;
    page_jump(page, row_of(shown, shown->listing->hottest.items[rank < count ? (rank + step) % count : 0]));
}

static void next_hottest(struct page *page)
{
    cycle_hot(page, 1);
}

static void previous_hottest(struct page *page)
{
    cycle_hot(page, as_listing(page)->listing->hottest.len - 1);
}

static void follow(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    const struct listing_insn *insn = selected(shown);
    if (!insn || !insn->target_addr) {
        tui_say(page->tui, "Only a direct jump or call can be followed.");
    } else if (insn->target == LISTING_NO_INSN) {
        listing_page_open(page->tui, (struct code){shown->code.binary, insn->target_addr}, true);
    } else {
        precip_vec_push(&shown->jumps, insn->addr);
        page_jump(page, row_of(shown, insn->target));
    }
}

static bool undo(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    if (!shown->jumps.len)
        return false;
    page_jump(page, row_at(shown, shown->jumps.items[--shown->jumps.len]));
    return true;
}

static void show_layout(struct page *page)
{
    const struct listing_insn *insn = selected(as_listing(page));
    if (insn && insn->type)
        layout_page_open(page, insn->type);
    else
        tui_say(page->tui, "No field is known for this instruction.");
}

static void search(struct page *page, size_t step)
{
    struct listing_page *shown = as_listing(page);
    precip_scoped(line_fini) struct line line = {0};
    for (size_t i = 1; shown->sought && i <= page->row_count; i++) {
        size_t row = (page->cursor + i * step) % page->row_count;
        line_start(&line, 0);
        add_row(page, row, &line);
        if (line_contains(&line, shown->sought)) {
            page_jump(page, row);
            return;
        }
    }
    tui_say(page->tui, "Not found: %s", shown->sought ?: "press / to search");
}

static void search_next(struct page *page)
{
    search(page, 1);
}

static void search_previous(struct page *page)
{
    search(page, page->row_count - 1);
}

static void search_for(struct page *page, const char *text)
{
    free(as_listing(page)->sought);
    as_listing(page)->sought = precip_strdup(text);
    search_next(page);
}

static void ask_search(struct page *page)
{
    prompt_open(&page->tui->prompt, "Search", search_for, false);
}

static struct annotation_style *style_of(struct page *page)
{
    return &page->tui->options.annotation;
}

static void toggle(struct page *page, bool *setting)
{
    *setting = !*setting;
    restyle(page);
}

static void toggle_source(struct page *page)
{
    toggle(page, &style_of(page)->hide_source);
}

static void toggle_arrows(struct page *page)
{
    toggle(page, &style_of(page)->hide_arrows);
}

static void toggle_offsets(struct page *page)
{
    toggle(page, &style_of(page)->offsets);
}

static void toggle_paths(struct page *page)
{
    toggle(page, &style_of(page)->full_paths);
}

static void cycle_unit(struct page *page)
{
    style_of(page)->unit = (style_of(page)->unit + 1) % UNIT_COUNT;
    restyle(page);
}

static void flip_percent_type(struct page *page, enum percent_type bit)
{
    enum percent_type type = style_of(page)->percent_type ^= bit;
    tui_say(page->tui, "Percentages are of the %s %s.", type & PERCENT_GLOBAL_PERIOD ? "whole event's" : "function's",
            type & PERCENT_LOCAL_HITS ? "samples" : "period");
    restyle(page);
}

static void toggle_global(struct page *page)
{
    flip_percent_type(page, PERCENT_GLOBAL_PERIOD);
}

static void toggle_hits(struct page *page)
{
    flip_percent_type(page, PERCENT_LOCAL_HITS);
}

static void fini(struct page *page)
{
    struct listing_page *shown = as_listing(page);
    annotation_fini(&shown->annotation);
    listing_free(shown->listing);
    precip_vec_fini(&shown->jumps);
    free(shown->sought);
}

static const struct binding bindings[] = {
    {{'H'}, to_hottest, "go to the hottest instruction", "hottest"},
    {{INPUT_TAB}, next_hottest, "go to the next hottest", "next"},
    {{INPUT_BACK_TAB}, previous_hottest, "go to the one before", NULL},
    {{INPUT_ENTER, INPUT_RIGHT}, follow, "follow a jump or a call", "follow"},
    {{'T'}, show_layout, "the layout of the struct that the instruction touches", "layout"},
    {{'/'}, ask_search, "search", "search"},
    {{'n'}, search_next, "find the next match", NULL},
    {{'N'}, search_previous, "find the match before", NULL},
    {{'s'}, toggle_source, "show or hide the source", "source"},
    {{'j'}, toggle_arrows, "show or hide the jump arrows", NULL},
    {{'o'}, toggle_offsets, "show offsets or addresses", NULL},
    {{'l'}, toggle_paths, "show the whole paths of source files, or their names", NULL},
    {{'t'}, cycle_unit, "show percentages, periods or samples", NULL},
    {{'p'}, toggle_global, "take percentages of the function, or of the whole event", NULL},
    {{'b'}, toggle_hits, "weigh samples by their periods, or alike", NULL},
    {{0}, NULL, NULL, NULL},
};

static const struct page_type listing_type = {
    .bindings = bindings,
    .has_cursor = true,
    .rebuild = rebuild,
    .add_row = add_row,
    .fini = fini,
    .add_heading = add_heading,
    .moved = moved,
    .add_detail = add_detail,
    .undo = undo,
    .finish = finish,
};

struct page *listing_page_open(struct tui *tui, struct code code, bool at_code)
{
    struct listing_page *shown = page_push(tui, &listing_type, sizeof(*shown));
    shown->code = code;
    shown->starts_at_hottest = !at_code;
    shown->page.cursor = page_height(&shown->page) / 2; /* where restyle() will put the instruction */
    return &shown->page;
}
