/* The terminal: messages, the pager and the progress bar. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "view/text.h"

/** Writes "precip: <line>" to stderr, safely. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/** Notices that go to say(). */
struct precip_notices stderr_notices(void);

/** Whether a full-screen view can run: both stdin and stdout are a capable terminal. */
bool output_is_interactive(void);

/** A screen for this stream, with colour and a width only on a terminal. */
struct screen output_screen(FILE *stream);

/** The screen of stdout, which goes through a pager on a terminal. */
struct screen output_paged(void);

/** In the order of COLOUR_CHOICES. */
enum colour_choice { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };
#define COLOUR_CHOICES "auto|always|never"
struct screen output_paged_in(enum colour_choice colour);

/** Flushes stdout. If its reader has left, drops what was written and returns false. */
bool output_has_reader(void);

/** Flushes stdout and waits for the pager. main() calls it. */
PRECIP_MUST_USE struct precip_error *output_finish(void);

/** Draws a bar on stderr, if that is a terminal and the job has run for a second. `done == total` clears it. */
void output_progress(void *unused, uint64_t done, uint64_t total);
