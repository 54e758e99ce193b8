/* What the linkers arrange in one binary: its global offset table, and the place of its thread-locals. */
#pragma once

#include "fields/catalog.h"
#include "fields/value.h"

struct thread_symbol {
    uint64_t start, size;
    const char *name;
};

struct linkage {
    bool is_fixed;          /* it is loaded where it was linked, so a constant may be an address */
    int64_t thread_pointer; /* from the start of the thread-locals */
    bool has_thread_symbols;
    PRECIP_VEC(struct thread_symbol) thread_symbols;
    uint64_t table_start, table_end;
    PRECIP_MAP(struct linkage_slot {
        uint64_t key;
        struct value value;
        const char *symbol; /* if another binary defines it */
        bool is_argument;   /* its address is passed to a function, which gives `value` */
    }) slots;
};

void linkage_init(struct linkage *linkage, struct binary *binary);
void linkage_fini(struct linkage *linkage);

/** The thread-local at this offset from the first, or NULL. */
const struct thread_symbol *linkage_thread_symbol(struct linkage *linkage, struct binary *binary, uint64_t offset);

/** What a load from the global offset table gives. False if `addr` lies outside it. */
bool linkage_load(const struct linkage *linkage, struct catalog *catalog, uint64_t addr, struct value *value);

/** The result of a call that looks up a thread-local, if `argument` shows that it is one. */
bool linkage_call(const struct linkage *linkage, struct value argument, struct value *result);
