/* Events that name a symbol: uprobe:PATH:SYMBOL and mem:SYMBOL. libprecip reads no ELF files, so this does. */
#pragma once

#include "precip/event.h"
#include "record/workload.h"

/** A list that can parse uprobe:PATH:SYMBOL. */
PRECIP_MUST_USE struct precip_error *symbol_events_list_new(struct precip_event_list **list);

/**
 * Readies each mem:SYMBOL to be opened: for a `program` that symbol_events_start() will start, or if that is NULL for
 * the running process `attached`.
 */
PRECIP_MUST_USE struct precip_error *symbol_events_bind(struct precip_event_list *list, const char *program,
                                                        pid_t attached);

/**
 * workload_start(), for a command whose events are open. If any is a mem:SYMBOL, it stops the command before its first
 * instruction and moves the breakpoints to where the program was loaded.
 */
PRECIP_MUST_USE struct precip_error *symbol_events_start(struct precip_event_list *list, struct workload *workload);
