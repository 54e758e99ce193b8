#include "view/format.h"

#include <stdarg.h>

#include "base/scope.h"

enum { SPILL_BYTES = 64 * 1024 };

void format_printf(text_buffer *buffer, const char *format, ...)
{
    precip_autofree char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        precip_out_of_memory();
    precip_vec_append(buffer, text, length);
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
