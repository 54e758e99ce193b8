/* The CALLCHAIN_DEFERRED records that are waiting in the queue, by thread and cookie. A zeroed set is empty. */
#pragma once

#include "perfdata/recording.h"

struct deferred_key {
    int64_t tid;
    uint64_t cookie;
};

struct deferred_chains {
    PRECIP_MAP(struct {
        struct deferred_key key;
        const struct deferred_record *record; /* NULL once it has left */
    }) entries;
    size_t left_count;
};

/* `bytes` stays valid from the one call to the other. Both pass over a malformed record. */
void deferred_add(struct deferred_chains *chains, const struct recording *recording,
                  const struct perf_event_header *bytes);
void deferred_remove(struct deferred_chains *chains, const struct recording *recording,
                     const struct perf_event_header *bytes);

/** `data` is NULL if no such record is waiting. */
struct precip_bytes deferred_frames(const struct deferred_chains *chains, struct deferred_key key);

void deferred_fini(struct deferred_chains *chains);
