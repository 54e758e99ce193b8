/* The text of one instruction, cut to fit its buffer. */
#pragma once

#include <stddef.h>

struct insn_line {
    char *at;
    size_t left;
};

__attribute__((format(printf, 2, 3))) void line_put(struct insn_line *line, const char *format, ...);
