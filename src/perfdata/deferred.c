#include "perfdata/deferred.h"

#include "perfdata/format.h"

struct deferred_record {
    struct perf_event_header header;
    uint64_t cookie, depth, frames[];
};

static bool key_of(const struct recording *recording, const struct deferred_record *deferred, struct deferred_key *key)
{
    struct record record;
    size_t size = deferred->header.size;
    if (size < sizeof(*deferred) || deferred->depth > (size - sizeof(*deferred)) / WORD ||
        !recording_decode(recording, &deferred->header, &record))
        return false;
    *key = (struct deferred_key){record.tid, deferred->cookie};
    return true;
}

void deferred_add(struct deferred_chains *chains, const struct recording *recording,
                  const struct perf_event_header *bytes)
{
    struct deferred_key key;
    if (key_of(recording, (const void *)bytes, &key))
        precip_map_put(&chains->entries, key, NULL)->record = (const void *)bytes;
}

static void drop_what_has_left(struct deferred_chains *chains)
{
    struct deferred_chains kept = {0};
    precip_vec_each (entry, &chains->entries)
        if (entry->record)
            precip_map_put(&kept.entries, entry->key, NULL)->record = entry->record;
    deferred_fini(chains);
    *chains = kept;
}

void deferred_remove(struct deferred_chains *chains, const struct recording *recording,
                     const struct perf_event_header *bytes)
{
    struct deferred_key key;
    if (!key_of(recording, (const void *)bytes, &key))
        return;
    __auto_type entry = precip_map_find(&chains->entries, key);
    if (!entry || entry->record != (const void *)bytes)
        return;
    entry->record = NULL;
    if (++chains->left_count > chains->entries.len / 2)
        drop_what_has_left(chains);
}

struct precip_bytes deferred_frames(const struct deferred_chains *chains, struct deferred_key key)
{
    __auto_type entry = precip_map_find(&chains->entries, key);
    if (!entry || !entry->record)
        return (struct precip_bytes){0};
    return (struct precip_bytes){(const uint8_t *)entry->record->frames, entry->record->depth * WORD};
}

void deferred_fini(struct deferred_chains *chains)
{
    precip_map_fini(&chains->entries);
}
