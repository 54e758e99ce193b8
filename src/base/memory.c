#include "base/memory.h"

#include <stdarg.h>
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

char *precip_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return required(length < 0 ? NULL : text);
}
