/* Small tests on paths, names and text. */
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

/** The size of the byte order mark that the text starts with, or 0. */
static inline size_t utf8_mark_size(struct precip_bytes text)
{
    static const uint8_t mark[] = {0xef, 0xbb, 0xbf};
    return text.size >= sizeof(mark) && !memcmp(text.data, mark, sizeof(mark)) ? sizeof(mark) : 0;
}
