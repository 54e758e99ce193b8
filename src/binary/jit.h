/* A process's JIT code as one binary, named from its jitdump and its perf map. */
#pragma once

#include "binary/internal.h"
#include "binary/jit_table.h"

#define KEPT_JIT "jit-1"

/** The parts of the cache entry. */
enum { JIT_MAP, JIT_MAP_DATES, JIT_DUMP };

struct jit {
    int32_t pid;
    struct binary *parent;   /* whose code it inherited by fork, or NULL */
    const char *dump_path;   /* NULL until the process maps its jitdump */
    uint64_t dump_opened_ns; /* 0 if the samples' clock is the jitdump's */
    struct jit_watch *watch; /* while the process runs */
    /* The last is current. Those before it were read from a running process, and results may point into them. */
    PRECIP_VEC(struct jit_table *) tables;
    size_t log_size;
    uint64_t next_reload_ns, reload_interval_ns;
};

/** Whether an MMAP record maps memory that holds JIT code. */
bool jit_is_code_mapping(const struct record *record);
/** Whether it is the mapping by which a process announces its jitdump. */
bool jit_is_dump_mapping(const struct record *record);

/** For the process of either of those records, which is its first. */
struct binary *jit_binary(struct binary_store *store, const struct record *record);
struct binary *jit_fork(struct binary *parent, int32_t child_pid);
void jit_set_dump(struct binary *binary, const struct record *record);
void jit_fini(struct binary *binary);

struct code jit_resolve(struct binary *binary, uint64_t run_addr, uint64_t time_ns);
uint64_t jit_run_addr(struct binary *binary, uint64_t addr);
struct symbol_table jit_symbols(struct binary *binary);
const char *jit_symbol_name(struct binary *binary, const struct symbol *symbol);
struct precip_bytes jit_bytes(struct binary *binary, uint64_t addr);
struct source_line jit_line_at(struct binary *binary, uint64_t addr);

/** The logs, from the cache or from where the process wrote them. They live as long as the store. */
struct cache_entry jit_find_logs(struct binary *binary);

/* Following a running process, whose files may lie in a container and vanish with it. */
/** The id by which the process knows itself, in its pid namespace. */
int32_t jit_inner_pid(int32_t pid);
void jit_watch_start(struct binary *binary);
void jit_watch_dump(struct binary *binary);
/** Maps the logs as they now stand; jit_watch_unmap releases them. */
struct cache_entry jit_watch_map(struct binary *binary);
void jit_watch_unmap(struct cache_entry *logs);
void jit_watch_stop(struct binary *binary);
