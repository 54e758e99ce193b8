/* Builds text in a buffer. The number forms are for output of millions of lines, where printf is the bottleneck. */
#pragma once

#include <stdint.h>

#include "view/text.h"

static inline void format_string(text_buffer *buffer, const char *text)
{
    precip_vec_append(buffer, text, strlen(text));
}

static inline void format_safe(text_buffer *buffer, const char *text)
{
    text_append_safe(buffer, text, strlen(text));
}

/** Right-aligned in `width` columns, at most 20, which `fill` pads. */
static inline void format_number(text_buffer *buffer, uint64_t number, unsigned base, size_t width, char fill)
{
    enum { ROOM = 20 };
    char digits[2 * ROOM];
    size_t first = ROOM;
    memset(digits, fill, sizeof(digits));
    do
        digits[--first] = "0123456789abcdef"[number % base];
    while (number /= base);
    first = MIN(first, ROOM - width);
    /* A copy of fixed size needs no call. */
    precip_vec_reserve(buffer, ROOM);
    memcpy(buffer->items + buffer->len, digits + first, ROOM);
    buffer->len += ROOM - first;
}

__attribute__((format(printf, 2, 3))) void format_printf(text_buffer *buffer, const char *format, ...);

/** Writes the buffer out and empties it, once it is large. */
void format_spill(text_buffer *buffer, FILE *out);
void format_flush(text_buffer *buffer, FILE *out);
