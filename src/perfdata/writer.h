/*
 * Writes perf.data, in file or pipe form. A file is valid for precip and perf after every round, so it can be read
 * while it is written and after a kill or a full disk.
 */
#pragma once

#include "perfdata/recording.h"

struct writer;

struct writer_options {
    bool pipe;           /* the streaming form, which never seeks */
    int zstd_level;      /* 0 leaves the records uncompressed */
    bool aux_is_decoded; /* an SPE event comes as samples, so no tool should look for its AUX data */
};

/**
 * `fd` is borrowed, and in file form is an empty file that can seek. `recording` is complete, with every event and
 * id, and outlives the writer. One thread only. After an error every call fails, and what was flushed stays readable.
 */
PRECIP_MUST_USE struct precip_error *writer_open(int fd, const struct recording *recording,
                                                 const struct writer_options *options, struct writer **writer);
/** Without writer_finish the file stays marked as unfinished. */
void writer_free(struct writer *writer);
PRECIP_DEFINE_AUTO(writer)

/** Adds a record as record_encode lays it out for the writer's recording. E2BIG, which is not fatal, if it cannot. */
PRECIP_MUST_USE struct precip_error *writer_put_record(struct writer *writer, const struct record *record);

/** Bytes from an AUX area. */
struct aux_chunk {
    struct precip_bytes data;
    uint64_t offset;  /* of the first byte, in all that this area has produced */
    uint32_t index;   /* of the area */
    int32_t tid, cpu; /* -1 where the area is not bound to one */
};

/** For a recording with an Arm SPE event, whose file starts with what perf needs to decode it. */
PRECIP_MUST_USE struct precip_error *writer_put_aux(struct writer *writer, const struct aux_chunk *chunk);

/**
 * Ends a round, a pass over all ring buffers, and flushes: no record after the next round may be older than the
 * newest before this call. Costs nothing if nothing was added.
 */
PRECIP_MUST_USE struct precip_error *writer_end_round(struct writer *writer);

/** Flushes, writes the features as the recording now has them, and marks the file as finished. */
PRECIP_MUST_USE struct precip_error *writer_finish(struct writer *writer);

/** The bytes written so far. */
uint64_t writer_size(const struct writer *writer);
