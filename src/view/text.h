/* Users' text made safe to show, and the colours of a terminal. Needs a UTF-8 LC_CTYPE, which main() sets. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vec.h"

typedef PRECIP_VEC(char) text_buffer;

/** Appends valid UTF-8 without control characters: other bytes become \xNN. Adds no NUL. */
void text_append_safe(text_buffer *buffer, const char *text, size_t length);

/** The same as a new string, which the caller frees. */
char *text_safe(const char *text);

/** For formats that quote control characters themselves: only bytes that are not UTF-8 become \xNN. */
char *text_valid(const char *text);

/** The columns that safe text takes. */
size_t text_width(const char *safe);

/** Safe text in at most `width` columns, with an ellipsis if it is cut. The caller frees. */
char *text_fit(const char *text, size_t width);

/** The same for a function's name: template arguments go first, then leading scopes, so the name itself stays. */
char *text_fit_symbol(const char *name, size_t width);

/** Writes `text` safely, and pads it with spaces to `width` columns. */
void text_put(FILE *out, const char *text, size_t width);

/** Ends a line that already holds a lead as wide as `lead`, which starts each further line. Width 0 never wraps. */
void text_wrap(FILE *out, const char *text, size_t width, const char *lead);

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_DIM,
    STYLE_WARM,
    STYLE_HOT,
    STYLE_GOOD,
    STYLE_SOURCE,
    STYLE_JUMP,
    STYLE_FIELD,
    STYLE_COUNT
};

/** Where a text view writes. */
struct screen {
    FILE *out;
    bool colour;
    size_t width; /* 0 when it is not a terminal: nothing is shortened */
};

/** Switches to a style, if the screen has colour. */
void screen_style(const struct screen *screen, enum style style);
/** Prints in a style and switches back. The arguments must be safe already. */
__attribute__((format(printf, 3, 4))) void screen_printf(const struct screen *screen, enum style style,
                                                         const char *format, ...);
enum style style_of_percent(double percent);
