/* Finds the binaries that a recording names, and owns them. */
#pragma once

#include "binary/binary.h"
#include "perfdata/record.h"

struct binary_store;

/** NULL selects the default. The strings must outlive the store. */
struct binary_options {
    const char *symfs, *vmlinux, *kallsyms;
    const char *source_map; /* OLD=NEW[,OLD=NEW...] */
    bool no_demangle;
    bool live; /* the processes are running now, so their files are reached through /proc */
    struct precip_notices notices;
};

struct binary_store *binary_store_new(const struct binary_options *options);
void binary_store_free(struct binary_store *store);
PRECIP_DEFINE_AUTO(binary_store)

struct recording;

/** Says which machine the mappings that follow came from, so that another machine's files are not taken for them. */
void binary_store_set_origin(struct binary_store *store, const struct recording *recording);

size_t binary_store_count(const struct binary_store *store);
struct binary *binary_store_at(const struct binary_store *store, size_t index);

/** For a recorder: completes an MMAP record with what tells this build of the file from any other. */
void binary_describe(struct binary *binary, struct record_mmap *mmap);

/** Keeps the binary's code in the user's cache, so that it outlives a rebuild or its container. */
void binary_keep(struct binary *binary);

/**
 * For a recorder, which calls it several times a second with the time on the samples' clock. Notes how far each perf
 * map has grown, which dates its lines, and keeps the JIT files of processes that have ended. The rest are kept when
 * the store is freed.
 */
void binary_store_watch_jit(struct binary_store *store, uint64_t now_ns);

/**
 * A line of source without its ending; not NUL-terminated. No bytes if the file or the line is not there. For a file
 * that has been edited and rebuilt since the recording, words that say so.
 */
struct precip_bytes binary_store_source(struct binary_store *store, struct source_line where);
