/* The reverse of recording_decode: lays a record out for its event's attr. */
#pragma once

#include "perfdata/recording.h"

/** Room for any record. */
union record_buffer {
    struct perf_event_header header;
    uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/**
 * Encodes for event `record->event` of `recording`, which need not be the recording that it was decoded from: fields
 * that the attr does not ask for are dropped, and those that the record lacks are zero. An `id` of 0 stands for the
 * event's first. Stack bytes take only the room that they need.
 *
 * SAMPLE, MMAP, COMM, FORK, EXIT, LOST, LOST_SAMPLES and KSYMBOL are built from the record's fields; an MMAP becomes an
 * MMAP2 unless it is the kernel's and has no build id. Other types keep the body of `record->bytes`, if any, and get a
 * new trailer. False if the result would not fit in a record.
 */
bool record_encode(const struct recording *recording, const struct record *record, union record_buffer *out);
