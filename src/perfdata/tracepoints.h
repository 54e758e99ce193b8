/* The fields of tracepoint samples, printed by the formats that the recording holds. */
#pragma once

#include "perfdata/recording.h"

/** Parses each format when it is first needed. */
struct tracepoint_printer *tracepoint_printer_new(void);
void tracepoint_printer_free(struct tracepoint_printer *printer);

/** Names the kernel's function at an address and moves the address to its start; NULL if there is none. */
struct kernel_namer {
    char *(*name)(void *context, unsigned long long *run_addr, char **module);
    void *context;
};

/** Valid until the next call for this recording, and not yet safe for a terminal. "" without a usable format. */
const char *tracepoint_text(const struct recording *recording, const struct record *sample, struct kernel_namer namer);
