/* Turns what a machine of the other byte order wrote into native order, in place. */
#pragma once

#include "perfdata/recording.h"

void swap_words(void *words, size_t count);
void swap_attr(struct perf_event_attr *attr);

/** A kernel-type record whose header is native already. Raw bytes and stack bytes stay as they are. */
void swap_record(const struct recording *recording, struct perf_event_header *record);
