#include "view/format.h"

#include <stdarg.h>

#include "base/scope.h"

enum { SPILL_BYTES = 64 * 1024 };

void format_printf(text_buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    precip_autofree char *text = precip_vformat(format, args);
    va_end(args);
    format_string(buffer, text);
}

void format_spill(text_buffer *buffer, FILE *out)
{
    if (buffer->len >= SPILL_BYTES)
        format_flush(buffer, out);
}

void format_flush(text_buffer *buffer, FILE *out)
{
    if (buffer->len)
        fwrite(buffer->items, 1, buffer->len, out);
    buffer->len = 0;
}
