#include "view/line.h"

#include <stdarg.h>

#include "base/scope.h"

void line_start(struct line *line, size_t limit)
{
    line->text.len = line->spans.len = line->width = 0;
    line->limit = limit;
}

void line_fini(struct line *line)
{
    precip_vec_fini(&line->text);
    precip_vec_fini(&line->spans);
}

size_t line_room(const struct line *line)
{
    return line->limit ? line->limit - line->width : SIZE_MAX;
}

static const char *text_from(struct line *line, size_t start)
{
    precip_vec_reserve(&line->text, 1);
    line->text.items[line->text.len] = '\0';
    return line->text.items + start;
}

static void end_span(struct line *line, enum style style, size_t start, size_t width)
{
    line->width += width;
    if (line->spans.len && precip_vec_last(&line->spans)->style == style)
        precip_vec_last(&line->spans)->length += line->text.len - start;
    else if (line->text.len > start)
        precip_vec_push(&line->spans, {start, line->text.len - start, style});
}

void line_add(struct line *line, enum style style, const char *text)
{
    size_t start = line->text.len;
    text_append_safe(&line->text, text, strlen(text));
    size_t width = text_width(text_from(line, start));
    if (width > line_room(line)) {
        precip_autofree char *cut = text_fit(text, line_room(line));
        line->text.len = start;
        precip_vec_append(&line->text, cut, strlen(cut));
        end_span(line, style, start, text_width(cut));
        line_pad(line, line->limit); /* a wide character may have left a column, which nothing must take */
    } else {
        end_span(line, style, start, width);
    }
}

void line_addf(struct line *line, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    precip_autofree char *text = precip_vformat(format, args);
    va_end(args);
    line_add(line, style, text);
}

void line_add_symbol(struct line *line, enum style style, const char *name, size_t width)
{
    precip_autofree char *fitted = text_fit_symbol(name, MIN(width, line_room(line)));
    line_add(line, style, fitted);
}

void line_append(struct line *line, const struct line *more)
{
    precip_vec_each (span, &more->spans)
        line_addf(line, span->style, "%.*s", (int)span->length, more->text.items + span->start);
}

void line_pad(struct line *line, size_t column)
{
    size_t start = line->text.len, count = column > line->width ? MIN(column - line->width, line_room(line)) : 0;
    memset(precip_vec_extend(&line->text, count), ' ', count);
    end_span(line, STYLE_PLAIN, start, count);
}

bool line_contains(struct line *line, const char *wanted)
{
    return strcasestr(text_from(line, 0), wanted);
}

void line_print(const struct screen *screen, const struct line *line)
{
    size_t end = line->text.len;
    while (end && line->text.items[end - 1] == ' ')
        end--;
    precip_vec_each (span, &line->spans) {
        if (span->start >= end)
            break;
        screen_style(screen, span->style);
        fwrite(line->text.items + span->start, 1, MIN(span->length, end - span->start), screen->out);
    }
    screen_style(screen, STYLE_PLAIN);
    fputc('\n', screen->out);
}
