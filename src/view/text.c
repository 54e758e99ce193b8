#include "view/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <wchar.h>
#include <wctype.h>

#include "base/scope.h"

#define ELLIPSIS "…"

enum { LAST_CODE_POINT = 0x10ffff, ESCAPE_LENGTH = 4 };

static bool is_plain_ascii(char byte)
{
    return byte >= ' ' && byte <= '~';
}

/* Overrides and isolates would reorder the rest of a line. */
static bool sets_direction(wchar_t wide)
{
    return (wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
}

/* XML forbids these two, and one would spoil a whole picture. */
static bool is_noncharacter(wchar_t wide)
{
    return wide == 0xfffe || wide == 0xffff;
}

/* The length of the character at `text`; 0 if the bytes are not UTF-8. */
static size_t decode(const char *text, size_t length, wchar_t *wide)
{
    size_t used = mbrtowc(wide, text, length, &(mbstate_t){0});
    return used > length || *wide > LAST_CODE_POINT ? 0 : used;
}

static void append_escaped(text_buffer *buffer, const char *text, size_t length, bool keep_controls)
{
    for (const char *end = text + length; text < end;) {
        size_t good = 0;
        while (text + good < end && is_plain_ascii(text[good]))
            good++;
        wchar_t wide = 0;
        if (!good && (good = decode(text, end - text, &wide)) && !keep_controls)
            good = iswcntrl(wide) || sets_direction(wide) || is_noncharacter(wide) ? 0 : good;
        if (good) {
            precip_vec_append(buffer, text, good);
        } else {
            char escape[ESCAPE_LENGTH + 1];
            snprintf(escape, sizeof(escape), "\\x%02x", (unsigned char)*text);
            precip_vec_append(buffer, escape, ESCAPE_LENGTH);
        }
        text += MAX(good, 1);
    }
}

void text_append_safe(text_buffer *buffer, const char *text, size_t length)
{
    append_escaped(buffer, text, length, false);
}

static char *escaped(const char *text, bool keep_controls)
{
    text_buffer buffer = {0};
    append_escaped(&buffer, text, strlen(text), keep_controls);
    precip_vec_push(&buffer, '\0');
    return buffer.items;
}

char *text_safe(const char *text)
{
    return escaped(text, false);
}

char *text_valid(const char *text)
{
    return escaped(text, true);
}

/* The length of the longest beginning of `safe` that fits in `*columns`, which becomes its width. */
static size_t measure(const char *safe, size_t *columns)
{
    size_t at = 0, width = 0;
    while (safe[at]) {
        wchar_t wide = 0;
        size_t used = is_plain_ascii(safe[at]) ? 0 : decode(safe + at, strnlen(safe + at, MB_CUR_MAX), &wide);
        size_t wanted = used && wcwidth(wide) >= 0 ? wcwidth(wide) : 1;
        if (width + wanted > *columns)
            break;
        width += wanted;
        at += MAX(used, 1);
    }
    *columns = width;
    return at;
}

size_t text_width(const char *safe)
{
    size_t columns = SIZE_MAX;
    measure(safe, &columns);
    return columns;
}

char *text_fit(const char *text, size_t width)
{
    precip_autofree char *safe = text_safe(text);
    if (text_width(safe) <= width)
        return precip_move(&safe);
    size_t columns = width ? width - 1 : 0;
    return precip_format("%.*s%s", (int)measure(safe, &columns), safe, width ? ELLIPSIS : "");
}

/* How the byte at `at` changes the nesting of template arguments. The brackets of operators and arrows do not. */
static int bracket_step(const char *name, const char *at)
{
    const char *before = at;
    while (before > name && strchr("<>=-", before[-1]))
        before--;
    size_t keyword = strlen("operator");
    if ((size_t)(before - name) >= keyword && !strncmp(before - keyword, "operator", keyword))
        return 0;
    return *at == '<' ? 1 : *at == '>' && (at == name || at[-1] != '-') ? -1 : 0;
}

/* Leaves out the template arguments that are nested deeper than `kept`. */
static char *without_arguments(const char *name, int kept)
{
    text_buffer shorter = {0};
    int depth = 0;
    for (const char *at = name; *at; at++) {
        int step = *at == '<' || *at == '>' ? bracket_step(name, at) : 0;
        depth += MIN(step, 0);
        if (depth <= kept)
            precip_vec_push(&shorter, *at);
        if (step > 0 && depth++ == kept)
            precip_vec_append(&shorter, ELLIPSIS, strlen(ELLIPSIS));
    }
    precip_vec_push(&shorter, '\0');
    return shorter.items;
}

/* A closure's own name says nothing, so the function around it stays. */
static bool names_a_function(const char *scopes)
{
    return *scopes != '{' && *scopes != '$' && strncmp(scopes, "operator()", strlen("operator()")) != 0;
}

char *text_fit_symbol(const char *name, size_t width)
{
    precip_autofree char *shorter = text_safe(name);
    for (int kept = 1; kept >= 0 && text_width(shorter) > width; kept--) {
        precip_autofree char *longer = shorter;
        shorter = without_arguments(longer, kept);
    }
    const char *rest = shorter;
    for (const char *scope;
         text_width(rest) + (rest != shorter) > width && (scope = strstr(rest, "::")) && names_a_function(scope + 2);)
        rest = scope + 2;
    precip_autofree char *marked = precip_format("%s%s", rest == shorter ? "" : ELLIPSIS, rest);
    return text_fit(marked, width);
}

void text_put(FILE *out, const char *text, size_t width)
{
    precip_autofree char *safe = text_safe(text);
    size_t used = text_width(safe);
    fprintf(out, "%s%*s", safe, (int)(width - MIN(used, width)), "");
}

void text_wrap(FILE *out, const char *text, size_t width, const char *lead)
{
    precip_autofree char *safe = text_safe(text);
    size_t room = width > text_width(lead) ? width - text_width(lead) : SIZE_MAX;
    for (const char *line = safe; *line;) {
        size_t columns = room, length = measure(line, &columns);
        const char *space = line[length] ? memrchr(line, ' ', length + 1) : NULL;
        length = space ? (size_t)(space - line) : length + strcspn(line + length, " ");
        fprintf(out, "%s%.*s\n", line == safe ? "" : lead, (int)length, line);
        line += length + strspn(line + length, " ");
    }
}

void screen_style(const struct screen *screen, enum style style)
{
    static const char *const sequences[STYLE_COUNT] = {
        [STYLE_PLAIN] = "0",     [STYLE_HEADING] = "0;1", [STYLE_DIM] = "0;2",
        [STYLE_WARM] = "0;33",   [STYLE_HOT] = "0;31",    [STYLE_GOOD] = "0;32",
        [STYLE_SOURCE] = "0;34", [STYLE_JUMP] = "0;36",   [STYLE_FIELD] = "0;35",
    };
    if (screen->colour)
        fprintf(screen->out, "\033[%sm", sequences[style]);
}

void screen_printf(const struct screen *screen, enum style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    screen_style(screen, style);
    vfprintf(screen->out, format, args);
    screen_style(screen, STYLE_PLAIN);
    va_end(args);
}

enum style style_of_percent(double percent)
{
    return percent >= 5 ? STYLE_HOT : percent >= 0.5 ? STYLE_WARM : STYLE_PLAIN;
}
