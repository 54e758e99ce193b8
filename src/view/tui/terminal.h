/* The terminal in full-screen mode. It is restored however the process ends or is suspended. One at a time. */
#pragma once

#include "base/error.h"
#include "view/line.h"

/** Other keys are their bytes. */
enum input {
    INPUT_NONE = 0,
    INPUT_TAB = '\t',
    INPUT_ENTER = '\n',
    INPUT_ESCAPE = 0x1b,
    INPUT_BACKSPACE = 0x7f,
    INPUT_UP = 0x100,
    INPUT_DOWN,
    INPUT_LEFT,
    INPUT_RIGHT,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_HOME,
    INPUT_END,
    INPUT_BACK_TAB,
    INPUT_F1,
    INPUT_RESIZE,
    INPUT_HANG_UP,
};

enum look { LOOK_PLAIN, LOOK_BAR, LOOK_SELECTED };

/** Meanwhile stdin is empty, and stdout and stderr go to a file that terminal_close() plays back. */
PRECIP_MUST_USE struct precip_error *terminal_open(void);
void terminal_close(void);

size_t terminal_rows(void);
size_t terminal_columns(void);

/** INPUT_NONE if nothing came in time. A timeout of 0 takes only what is waiting. */
int terminal_read(int timeout_ms);

/** As in "Enter" or "q". The caller frees. */
char *terminal_input_name(int input);

/** These draw out of sight, until terminal_show(). */
void terminal_clear(void);
void terminal_draw(size_t row, size_t column, const struct line *line, enum look look);
void terminal_show(void);
