/* An address space at one moment: which binary is mapped where. The kernel has a space of its own. */
#pragma once

#include "binary/store.h"

struct mapping {
    uint64_t start, end, file_offset;
    struct binary *binary;
    bool executable;
    bool bound;    /* private: `bias` is known */
    uint64_t bias; /* private: from run-time addresses to the binary's */
};

struct space;

struct space *space_new(struct binary_store *store);
/** The space of a forked child. */
struct space *space_clone(const struct space *parent, int32_t child_pid);
void space_free(struct space *space);

/** Applies a PERF_RECORD_MMAP, which replaces what it overlaps, or a PERF_RECORD_KSYMBOL. */
void space_apply(struct space *space, const struct record *record);

/** Valid until the space changes. NULL if nothing is mapped there. */
const struct mapping *space_mapping_at(struct space *space, uint64_t run_addr);
size_t space_mapping_count(const struct space *space);
const struct mapping *space_mapping(const struct space *space, size_t index);

/** Runs for every frame of every sample. The time tells apart JIT functions that reuse an address. */
struct code space_resolve(struct space *space, uint64_t run_addr, uint64_t time_ns);

/** The reverse; 0 if that code is not mapped here. Serves the variables of a mapped binary too. */
uint64_t space_run_addr(struct space *space, struct code code);
