/* Small steps in reading paths, names and text. */
#pragma once

#include "base/cursor.h"

static inline bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static inline bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) && !strcmp(text + strlen(text) - strlen(suffix), suffix);
}

/** -1 unless it is a hex digit. */
static inline int hex_value(int character)
{
    unsigned digit = character - '0', letter = (character | ('a' - 'A')) - 'a';
    return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
}

/** A cursor over text, after any byte order mark. */
static inline struct precip_cursor text_cursor(struct precip_bytes text)
{
    static const uint8_t mark[] = {0xef, 0xbb, 0xbf};
    struct precip_cursor cursor = precip_cursor_over(text.data, text.size);
    if (text.size >= sizeof(mark) && !memcmp(text.data, mark, sizeof(mark)))
        precip_cursor_take(&cursor, sizeof(mark), 1);
    return cursor;
}

/** Steps over a line and its LF, CRLF or CR, and returns it without them. */
static inline struct precip_cursor take_line(struct precip_cursor *text)
{
    size_t length = 0;
    while (length < text->left && text->at[length] != '\n' && text->at[length] != '\r')
        length++;
    struct precip_cursor line = precip_cursor_split(text, length);
    if (precip_cursor_u8(text) == '\r' && text->left && *text->at == '\n')
        precip_cursor_u8(text);
    return line;
}
