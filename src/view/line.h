/* One line of safe text in several styles, which is printed or drawn by the terminal UI. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "view/text.h"

struct line_span {
    size_t start, length;
    enum style style;
};

struct line {
    text_buffer text;
    PRECIP_VEC(struct line_span) spans;
    size_t width; /* columns so far */
    size_t limit; /* what passes this column is cut; 0 for no limit */
};

/** Empties the line and keeps its memory. */
void line_start(struct line *line, size_t limit);
void line_fini(struct line *line);

/** The columns left. */
size_t line_room(const struct line *line);

/** These take any text. */
void line_add(struct line *line, enum style style, const char *text);
__attribute__((format(printf, 3, 4))) void line_addf(struct line *line, enum style style, const char *format, ...);
/** A function's name, shortened to `width` columns or the room left. */
void line_add_symbol(struct line *line, enum style style, const char *name, size_t width);

void line_append(struct line *line, const struct line *more);

/** Adds spaces up to `column`. */
void line_pad(struct line *line, size_t column);

/** Whether the line holds `wanted`, in any case. */
bool line_contains(struct line *line, const char *wanted);

void line_print(const struct screen *screen, const struct line *line);
