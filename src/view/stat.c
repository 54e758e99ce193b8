#include "view/stat.h"

#include <math.h>

#include "base/scope.h"
#include "view/stat_figures.h"
#include "view/stat_json.h"
#include "view/text.h"

/* perf's layout. */
enum { VALUE_WIDTH = 18, UNIT_WIDTH = 4, NAME_WIDTH = 32, FIGURE_UNIT_WIDTH = 25, CPU_WIDTH = 7, THREAD_WIDTH = 24 };
enum { NUMBER_SIZE = 512, DIGITS_IN_GROUP = 3 };

static void format_value(const struct count_row *row, bool grouped, char text[NUMBER_SIZE])
{
    char plain[NUMBER_SIZE / 2];
    if (row->status != COUNT_COUNTED) {
        snprintf(text, NUMBER_SIZE, "<not %s>", row->status == COUNT_NOT_COUNTED ? "counted" : "supported");
        return;
    }
    snprintf(plain, sizeof(plain), "%.*f", row->fractional ? 2 : 0, row->value.value);
    size_t whole = strspn(plain, "0123456789");
    for (size_t i = 0; plain[i]; i++) {
        if (grouped && i && i < whole && (whole - i) % DIGITS_IN_GROUP == 0)
            *text++ = ',';
        *text++ = plain[i];
    }
    *text = '\0';
}

/** NULL where places are not kept apart. The caller frees. */
static char *place_label(const struct count_row *row)
{
    if (row->place.tid)
        return precip_format("%s-%d", row->comm, row->place.tid);
    return row->place.cpu >= 0 ? precip_format("CPU%d", row->place.cpu) : NULL;
}

static void put_field(const struct stat_view *view, const char *text)
{
    text_put(view->out, text, 0);
    fputs(view->separator, view->out);
}

static void print_columns(const struct stat_view *view, const struct counts *counts, const struct count_row *row)
{
    char value[NUMBER_SIZE];
    const char *separator = view->separator;
    precip_autofree char *place = place_label(row);
    struct stat_figure figure = stat_figure_of(counts, row);
    format_value(row, false, value);
    if (view->intervals_shown)
        fprintf(view->out, "%.9f%s", counts->seconds_since_start, separator);
    /* A thread names itself, and must not add a column. */
    for (char *at = place; row->place.tid && *separator && (at = strstr(at, separator)) && at < strrchr(place, '-');
         at++)
        *at = '_';
    if (place)
        put_field(view, place);
    put_field(view, value);
    put_field(view, row->unit);
    put_field(view, row->name);
    if (row->place.cgroup)
        put_field(view, row->place.cgroup);
    if (counts->elapsed_s.count > 1)
        fprintf(view->out, "%.2f%%%s", mean_error_percent(&row->value), separator);
    fprintf(view->out, "%.0f%s%.2f%s", row->running_ns.value, separator, count_running_percent(row), separator);
    if (figure.unit)
        fprintf(view->out, "%.*f", figure.decimals, figure.value);
    fprintf(view->out, "%s%s\n", separator, figure.unit ?: "");
}

/** Returns the padding that would bring the line to where the spread goes. */
static int print_figure(FILE *out, struct stat_figure figure)
{
    const int before_unit = strlen(" # 1234.567 ");
    if (!figure.unit)
        return before_unit + FIGURE_UNIT_WIDTH;
    const char *mark = figure.is_percent ? "%" : figure.decimals < 3 ? " " : "";
    fprintf(out, " # %*.*f%s %s", *mark ? 7 : 8, figure.decimals, figure.value, mark, figure.unit);
    return MAX(0, FIGURE_UNIT_WIDTH - (int)strlen(figure.unit));
}

static void print_line(const struct stat_view *view, const struct counts *counts, const struct count_row *row,
                       size_t name_width)
{
    FILE *out = view->out;
    char value[NUMBER_SIZE];
    precip_autofree char *place = place_label(row);
    precip_autofree char *name =
        precip_format("%s%s%s", row->name, row->place.cgroup ? " " : "", row->place.cgroup ?: "");
    struct stat_figure figure = stat_figure_of(counts, row);
    bool has_spread = row->value.count > 1, is_partial = row->running_ns.value < row->enabled_ns.value;
    format_value(row, !view->plain_numbers, value);
    if (view->intervals_shown)
        fprintf(out, "%16.9f ", counts->seconds_since_start);
    if (place)
        text_put(out, place, row->place.tid ? THREAD_WIDTH : CPU_WIDTH);
    fprintf(out, "%*s ", VALUE_WIDTH, value);
    text_put(out, row->unit, UNIT_WIDTH);
    fputc(' ', out);
    text_put(out, name, figure.unit || has_spread || is_partial ? name_width : 0);
    int padding = print_figure(out, figure);
    if (has_spread || is_partial)
        fprintf(out, "%*s", padding, "");
    if (has_spread)
        fprintf(out, " ( +-%6.2f%% )", mean_error_percent(&row->value));
    if (is_partial)
        fprintf(out, " (%.2f%%)", count_running_percent(row));
    fputc('\n', out);
}

static void print_rows(const struct stat_view *view, const struct counts *counts)
{
    size_t name_width = NAME_WIDTH;
    precip_vec_each (row, &counts->rows)
        name_width = MAX(name_width, strlen(row->name) + (row->place.cgroup ? 1 + strlen(row->place.cgroup) : 0));
    precip_vec_each (row, &counts->rows) {
        if (view->separator)
            print_columns(view, counts, row);
        else if (row->status != COUNT_NOT_SUPPORTED || !row->by_default || !counts->notes.len)
            print_line(view, counts, row, name_width);
    }
}

static void print_times(FILE *out, const struct counts *counts)
{
    const struct mean *elapsed = &counts->elapsed_s;
    if (elapsed->count > 1) {
        /* Two digits more than the error makes certain. */
        double error = mean_error(elapsed);
        int decimals = error > 0 ? MIN(9, MAX(0, 2 - (int)floor(log10(error)))) : 9;
        fprintf(out, "\n%*.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n", VALUE_WIDTH, decimals, elapsed->value,
                decimals, error, mean_error_percent(elapsed));
    } else {
        fprintf(out, "\n%*.9f seconds time elapsed\n", VALUE_WIDTH, elapsed->value);
    }
    if (counts->user_s.count)
        fprintf(out, "\n%*.9f seconds user\n%*.9f seconds sys\n", VALUE_WIDTH, counts->user_s.value, VALUE_WIDTH,
                counts->system_s.value);
    fputc('\n', out);
}

static void print_table(const struct stat_view *view, const struct counts *counts)
{
    fputs("\n Performance counter stats for ", view->out);
    text_put(view->out, counts->subject, 0);
    if (counts->elapsed_s.count > 1)
        fprintf(view->out, " (%ju runs)", (uintmax_t)counts->elapsed_s.count);
    fputs(":\n\n", view->out);
    print_rows(view, counts);
    print_times(view->out, counts);
}

static void print_notes(const struct stat_view *view, const struct counts *counts, bool as_comments)
{
    if (as_comments && view->without_comments)
        return;
    precip_vec_each (note, &counts->notes) {
        fputs(as_comments ? "# " : " ", view->out);
        text_put(view->out, *note, 0);
        fputc('\n', view->out);
    }
}

void stat_view_fini(struct stat_view *view)
{
    json_object_put(view->intervals);
}

void stat_view_interval(struct stat_view *view, const struct counts *counts)
{
    bool is_first = !view->intervals_shown++;
    if (view->json) {
        view->intervals = view->intervals ?: json_object_new_array();
        stat_json_add_interval(view->intervals, counts);
        return;
    }
    if (is_first)
        print_notes(view, counts, true);
    if (is_first && !view->separator) {
        const struct count_row *row = counts->rows.len ? counts->rows.items : &(struct count_row){.place.cpu = -1};
        int width = row->place.tid ? THREAD_WIDTH : row->place.cpu >= 0 ? CPU_WIDTH : 0;
        fprintf(view->out, "#%15s %-*s%*s unit events\n", "time", width,
                !width           ? ""
                : row->place.tid ? "comm-tid"
                                 : "CPU",
                VALUE_WIDTH, "counts");
    }
    print_rows(view, counts);
}

void stat_view_end(struct stat_view *view, const struct counts *counts)
{
    if (view->json) {
        json_print(view->out, stat_json_of(counts, precip_move(&view->intervals)));
    } else if (!view->intervals_shown && view->separator) {
        print_notes(view, counts, true);
        print_rows(view, counts);
    } else if (!view->intervals_shown) {
        print_table(view, counts);
        print_notes(view, counts, false);
    }
}
