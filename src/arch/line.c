#include "arch/line.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

void line_put(struct insn_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(line->at, line->left, format, arguments);
    va_end(arguments);
    length = MIN(length, line->left ? line->left - 1 : 0);
    line->at += length;
    line->left -= length;
}
