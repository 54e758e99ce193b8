/* What the linkers arrange in one binary: its global offset table, and the place of its thread-locals. */
#pragma once

#include "fields/catalog.h"
#include "fields/value.h"

struct linkage {
    bool is_fixed;          /* it is loaded where it was linked, so a constant may be an address */
    int64_t thread_pointer; /* from the start of the thread-locals */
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

/** What a load from the global offset table gives. False if `addr` lies outside it. */
bool linkage_load(const struct linkage *linkage, struct catalog *catalog, uint64_t addr, struct value *value);

/** The result of a call that looks up a thread-local, if `argument` shows that it is one. */
bool linkage_call(const struct linkage *linkage, struct value argument, struct value *result);
