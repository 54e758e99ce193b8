#include "view/summary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "view/annotation.h"
#include "view/data_types.h"
#include "view/trust.h"

/* What fits one screen. Shares are in percent of all samples. */
enum { FUNCTIONS = 8, DETAILED_FUNCTIONS = 3, LINES_EACH = 2, INSNS_EACH = 2, CALLERS = 3 };
enum { DEFAULT_WIDTH = 120, LINE_INDENT = 4, INSN_INDENT = 8, NOTE_COLUMN = 62 };
static const double SMALLEST_FUNCTION = 0.5, SMALLEST_DETAILED = 3, SMALLEST_DETAIL = 0.2, MAIN_CALLER = 60;

struct summary {
    const struct screen *screen;
    struct profile *profile;
    struct heat *heat;
    struct table *table;
    struct line line;
};

static double share_of(const struct summary *summary, struct weight weight)
{
    return percent_of(weight.period, summary->heat->total.period);
}

static void start_line(struct summary *summary, size_t indent, struct weight weight)
{
    line_start(&summary->line, summary->screen->width ?: DEFAULT_WIDTH);
    line_pad(&summary->line, indent);
    line_addf(&summary->line, style_of_percent(share_of(summary, weight)), "%6.1f%%  ", share_of(summary, weight));
}

static void start_note(struct summary *summary)
{
    line_add(&summary->line, STYLE_PLAIN, "  ");
    line_pad(&summary->line, MIN(NOTE_COLUMN, summary->line.limit / 2));
}

/* A detail is worth a line if it is the first, or not far behind the first. */
static bool is_worth_showing(const struct summary *summary, struct weight weight, struct weight first)
{
    enum { BEHIND = 8 };
    return share_of(summary, weight) >= SMALLEST_DETAIL && weight.period >= first.period / BEHIND;
}

static void print_insn(struct summary *summary, const struct listing *listing, const struct listing_insn *insn)
{
    start_line(summary, INSN_INDENT, insn->blamed);
    line_addf(&summary->line, STYLE_DIM, "+0x%" PRIx64 "  ", insn->addr - listing->function->start);
    line_add(&summary->line, STYLE_PLAIN, insn->text);
    if (insn->field) {
        start_note(summary);
        line_add(&summary->line, STYLE_FIELD, insn->field);
    }
    line_print(summary->screen, &summary->line);
}

/* `source` is NULL for the instructions of the whole function. */
static void print_insns(struct summary *summary, const struct listing *listing, const struct source_line *source)
{
    struct weight first = {0};
    size_t shown = 0;
    precip_vec_each (index, &listing->hottest) {
        const struct listing_insn *insn = &listing->insns.items[*index];
        if (source && (insn->source.line != source->line || insn->source.file != source->file))
            continue;
        first = shown ? first : insn->blamed;
        if (shown++ == INSNS_EACH || !is_worth_showing(summary, insn->blamed, first))
            return;
        print_insn(summary, listing, insn);
    }
}

static void print_details(struct summary *summary, const struct hot_function *function)
{
    precip_auto(listing) *listing = listing_build(summary->heat, function, &(struct listing_options){0, true, true});
    size_t shown = 0;
    precip_vec_each (line, &listing->lines) {
        if (!line->source.file || shown == LINES_EACH ||
            !is_worth_showing(summary, line->blamed, listing->lines.items->blamed))
            break;
        precip_autofree char *text = annotation_source_text(listing, line->source);
        start_line(summary, LINE_INDENT, line->blamed);
        line_addf(&summary->line, STYLE_DIM, "%s:%u  ", basename(line->source.file), line->source.line);
        line_add(&summary->line, STYLE_SOURCE, text);
        line_print(summary->screen, &summary->line);
        print_insns(summary, listing, &line->source);
        shown++;
    }
    if (!shown && !listing->problem)
        print_insns(summary, listing, NULL);
}

/* Follows the callers for as long as most of the function's samples share one. */
static void add_callers(struct summary *summary, const struct hot_function *function)
{
    const struct row *row = summary->table->rows.items;
    while (row->values[0] != function->id)
        row++;
    struct call_node *node = table_call_tree(summary->table, row, CALLS_TO_CALLERS);
    for (int shown = 0; shown < CALLERS;) {
        struct call_nodes callers = table_call_children(summary->table, node);
        if (!callers.len || percent_of(callers.items[0]->period, row->period) < MAIN_CALLER)
            return;
        bool recurses = callers.items[0]->function == node->function;
        node = callers.items[0];
        if (recurses)
            continue;
        const char *name = names_function(summary->profile->names, node->function).name;
        if (strlen(name) + strlen(" ← ") > line_room(&summary->line))
            return;
        line_addf(&summary->line, STYLE_DIM, " ← %s", name);
        shown = strcmp(name, "main") ? shown + 1 : CALLERS;
    }
}

static void print_function(struct summary *summary, const struct hot_function *function, bool detailed)
{
    start_line(summary, 0, function->blamed);
    line_add_symbol(&summary->line, STYLE_HEADING, function->name, summary->line.limit / 2);
    line_addf(&summary->line, STYLE_PLAIN, "  (%s)", dso_name(function->binary));
    add_callers(summary, function);
    line_print(summary->screen, &summary->line);
    if (detailed && share_of(summary, function->blamed) >= SMALLEST_DETAILED)
        print_details(summary, function);
}

static void print_title(const struct screen *screen, const struct profile_event *event)
{
    precip_autofree char *name = text_safe(event->name);
    screen_printf(screen, STYLE_HEADING, "\nHot functions, with their hottest lines and instructions\n");
    screen_printf(screen, STYLE_DIM, "Shares are of all %" PRIu64 " samples of %s", event->samples, name);
    if (profile_event_is_clock(event))
        screen_printf(screen, STYLE_DIM, " (%.2f s of CPU time)", (double)event->period / PRECIP_NS_PER_S);
    screen_printf(screen, STYLE_DIM, "; ← marks callers.\n\n");
}

static void print_functions(struct summary *summary)
{
    struct weight rest = summary->heat->total;
    size_t shown = 0;
    precip_vec_each (function, &summary->heat->functions) {
        if (shown == FUNCTIONS || !function->blamed.period ||
            (shown && share_of(summary, function->blamed) < SMALLEST_FUNCTION))
            break;
        print_function(summary, function, shown++ < DETAILED_FUNCTIONS);
        rest.period -= function->blamed.period;
    }
    if (share_of(summary, rest) >= SMALLEST_FUNCTION)
        screen_printf(summary->screen, STYLE_DIM, "%6.1f%%  in other functions\n", share_of(summary, rest));
}

struct precip_error *summary_print(const struct screen *screen, struct profile *profile, uint32_t event)
{
    precip_auto(table) *table = NULL;
    PRECIP_TRY(table_build(profile, &(struct table_spec){.keys = {{&key_symbol}, 1}, .event = event}, &table));
    precip_auto(heat) *heat = heat_build(profile, event, NULL);
    struct summary summary = {.screen = screen, .profile = profile, .heat = heat, .table = table};
    if (table->samples) {
        print_title(screen, &profile->events.items[event]);
        print_functions(&summary);
    }
    line_fini(&summary.line);
    precip_auto(hot_types) *types = NULL;
    PRECIP_TRY(hot_types_build(profile, event, &(struct hit_filter){0}, &types));
    data_types_summarise(screen, types);
    screen_printf(screen, STYLE_HEADING, "\nHow far to trust this\n");
    trust_print(screen, profile, event, "  ");
    return NULL;
}
