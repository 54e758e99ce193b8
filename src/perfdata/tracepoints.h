/* The fields of tracepoint samples, printed by the formats that the recording holds. */
#pragma once

#include "perfdata/recording.h"

/** Parses each format when it is first needed. */
struct tracepoint_printer *tracepoint_printer_new(void);
void tracepoint_printer_free(struct tracepoint_printer *printer);

/** Valid until the next call for this recording, and not yet safe for a terminal. "" without a usable format. */
const char *tracepoint_text(const struct recording *recording, const struct record *sample);
