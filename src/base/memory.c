#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((weak)) _Noreturn void precip_out_of_memory(void)
{
    abort();
}

static void *required(void *memory)
{
    if (!memory)
        precip_out_of_memory();
    return memory;
}

void *precip_alloc(size_t count, size_t size)
{
    return required(calloc(MAX(count, 1), MAX(size, 1)));
}

char *precip_strdup(const char *text)
{
    return required(strdup(text));
}

char *precip_vformat(const char *format, va_list args)
{
    char *text;
    return required(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *precip_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = precip_vformat(format, args);
    va_end(args);
    return text;
}
