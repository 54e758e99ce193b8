#include "view/diff.h"

#include <inttypes.h>

#include "base/clock.h"
#include "view/json.h"
#include "view/trust.h"

enum { WIDEST_KEY = 40 };

static double share_of(const struct diff *diff, const struct diff_row *row, int side)
{
    return percent_of(row->sides[side].period, diff->total.sides[side].period);
}

static bool is_shown(const struct diff *diff, const struct diff_row *row, const struct diff_options *options)
{
    if (options->baseline_only && !row->sides[BEFORE].samples)
        return false;
    return row->significant || MAX(share_of(diff, row, BEFORE), share_of(diff, row, AFTER)) >= options->percent_limit;
}

static double own_change(const struct diff_row *row)
{
    return percent_of(row->sides[AFTER].period, row->sides[BEFORE].period) - 100;
}

static const char *verdict_of(const struct diff_row *row)
{
    return !row->significant ? "noise" : row->sides[AFTER].period > row->sides[BEFORE].period ? "slower" : "faster";
}

static enum style style_of(const struct diff_row *row)
{
    return !row->significant                                      ? STYLE_DIM
           : row->sides[AFTER].period > row->sides[BEFORE].period ? STYLE_HOT
                                                                  : STYLE_GOOD;
}

static void print_side(const struct screen *screen, const struct table *table, const char *label)
{
    const struct profile_event *event = &table->profile->events.items[table->spec.event];
    precip_autofree char *path = text_safe(profile_source_path(table->profile, 0)), *name = text_safe(event->name);
    fprintf(screen->out, "# %s %s, %" PRIu64 " samples of '%s'", label, path, event->samples, name);
    if (profile_event_is_clock(event))
        fprintf(screen->out, ", %.3f s", (double)event->period / PRECIP_NS_PER_S);
    fputc('\n', screen->out);
    trust_print(screen, table->profile, table->spec.event, "#   ");
}

static void print_summary(const struct screen *screen, struct table *const tables[SIDES], const struct diff *diff)
{
    print_side(screen, tables[BEFORE], "Before:");
    print_side(screen, tables[AFTER], "After: ");
    screen_printf(screen, style_of(&diff->total), "# Total: %+.1f%% (%s)\n", diff_change(diff, &diff->total),
                  verdict_of(&diff->total));
    fputs("#\n", screen->out);
}

static void print_texts(const struct screen *screen, const char *const *texts, const size_t *widths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputs("  ", screen->out);
        text_put(screen->out, texts[i], i + 1 < count ? widths[i] : 0);
    }
    screen_style(screen, STYLE_PLAIN);
    fputc('\n', screen->out);
}

static void print_figures(const struct screen *screen, const struct diff *diff, const struct diff_row *row)
{
    screen_style(screen, style_of(row));
    fprintf(screen->out, "  %7.2f%%  %7.2f%%  %+8.2f%%  ", share_of(diff, row, BEFORE), share_of(diff, row, AFTER),
            diff_change(diff, row));
    if (row->sides[BEFORE].period)
        fprintf(screen->out, "%+9.1f%%", own_change(row));
    else
        fprintf(screen->out, "%10s", "new");
    fprintf(screen->out, "  %-7s", verdict_of(row));
}

void diff_print(const struct screen *screen, struct table *const tables[SIDES], const struct diff_options *options)
{
    precip_scoped(diff_fini) struct diff diff = diff_of(tables);
    const char *headings[KEYS_MAX];
    size_t widths[KEYS_MAX];
    for (size_t i = 0; i < diff.keys.len; i++) {
        widths[i] = strlen(headings[i] = diff.keys.items[i]->heading);
        precip_vec_each (row, &diff.rows)
            if (is_shown(&diff, row, options))
                widths[i] = MAX(widths[i], MIN(text_width(row->texts[i]), WIDEST_KEY));
    }
    if (!options->quiet) {
        print_summary(screen, tables, &diff);
        screen_style(screen, STYLE_HEADING);
        fprintf(screen->out, "# %8s  %8s  %9s  %10s  %-7s", "Before", "After", "Of total", "Of itself", "Verdict");
        print_texts(screen, headings, widths, diff.keys.len);
    }
    precip_vec_each (row, &diff.rows) {
        if (!is_shown(&diff, row, options))
            continue;
        print_figures(screen, &diff, row);
        print_texts(screen, row->texts, widths, diff.keys.len);
    }
}

static void add_figures(struct json_object *object, const struct diff *diff, const struct diff_row *row)
{
    json_set_number(object, "before_percent", share_of(diff, row, BEFORE));
    json_set_number(object, "after_percent", share_of(diff, row, AFTER));
    json_set_count(object, "before_samples", row->sides[BEFORE].samples);
    json_set_count(object, "after_samples", row->sides[AFTER].samples);
    json_set_number(object, "change_percent", diff_change(diff, row));
    json_set_bool(object, "significant", row->significant);
    json_set_text(object, "verdict", verdict_of(row));
}

void diff_add_json(struct json_object *event, struct table *const tables[SIDES], const struct diff_options *options)
{
    precip_scoped(diff_fini) struct diff diff = diff_of(tables);
    json_set_text(event, "name", tables[BEFORE]->profile->events.items[tables[BEFORE]->spec.event].name);
    add_figures(event, &diff, &diff.total);
    trust_add_json(json_set_object(event, "before"), tables[BEFORE]->profile, tables[BEFORE]->spec.event);
    trust_add_json(json_set_object(event, "after"), tables[AFTER]->profile, tables[AFTER]->spec.event);
    struct json_object *rows = json_set_array(event, "rows");
    precip_vec_each (row, &diff.rows) {
        if (!is_shown(&diff, row, options))
            continue;
        struct json_object *object = json_push_object(rows);
        add_figures(object, &diff, row);
        for (size_t i = 0; i < diff.keys.len; i++)
            json_set_text(object, diff.keys.items[i]->name, row->texts[i]);
    }
}
