#include "profile/spots.h"

_Static_assert(MOST_SETS - 1 <= UINT16_MAX, "a tally names its set");

enum { FEWEST_SETS = 1 << 8, LIVE_SETS = 1 << 13, FILE_BYTES_A_SET = 256 };

/** Gives the tally the samples that wait in the spot. */
static void spot_flush(struct profile_source *source, struct spot *spot)
{
    if (!spot->uncounted)
        return;
    struct tally *tally = &source->tallies.list.items[spot->tally];
    tally_add(&source->tallies, tally, spot->uncounted, source->events.items[tally->key.event].usual_period);
    spot->uncounted = 0;
}

void spots_start(struct profile_source *source)
{
    uint64_t wanted = source->reader ? reader_stats(source->reader)->bytes_total / FILE_BYTES_A_SET : LIVE_SETS;
    for (source->spots.sets = FEWEST_SETS; source->spots.sets < MIN(wanted, MOST_SETS);)
        source->spots.sets *= 2;
    char *memory = precip_arena_alloc(&source->spot_memory,
                                      source->spots.sets * SPOT_WAYS * sizeof(struct spot) + PRECIP_CACHE_LINE);
    source->spots.items = (struct spot *)roundup((uintptr_t)memory, PRECIP_CACHE_LINE);
}

void spots_finish(struct profile_source *source)
{
    enum { AHEAD = 32 };
    size_t count = source->in_portions ? 0 : source->spots.sets * SPOT_WAYS;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && source->spots.items[i + AHEAD].uncounted)
            __builtin_prefetch(&source->tallies.list.items[source->spots.items[i + AHEAD].tally].samples);
        spot_flush(source, &source->spots.items[i]);
    }
    precip_arena_fini(&source->spot_memory);
}

/* Where periods vary it matters which sample gets which lot, so only one spot may hold samples back from a tally. */
void spot_attach(struct profile_source *source, struct spot *spot, uint32_t id)
{
    struct tally *tally = &source->tallies.list.items[id];
    struct spot *set = source->spots.items + (size_t)tally->spot_set * SPOT_WAYS;
    for (struct spot *other = set; other < set + SPOT_WAYS; other++) {
        if (other != spot && !other->asks && other->tally == id) {
            spot_flush(source, other);
            other->key.task = 0;
        }
    }
    spot->tally = id;
    spot->asks = false;
    tally->spot_set = (spot - source->spots.items) / SPOT_WAYS;
}

/* The newer spot of a set comes first. */
struct spot *spot_put(struct profile_source *source, const struct spot_key *key, place_id raw)
{
    struct spot *spot = spot_find(source->spots, key), *set = spot_set_of(source->spots, key, key->ip);
    spot_flush(source, spot ?: &set[1]);
    if (spot)
        return spot;
    set[1] = set[0];
    set[0] = (struct spot){*key, .raw = raw};
    return set;
}

void spot_count_in_tally(struct profile_source *source, struct spot *spot, uint32_t event, uint64_t period)
{
    uint64_t *usual = &source->events.items[event].usual_period;
    spot_flush(source, spot);
    *usual = *usual ?: period;
    tally_add(&source->tallies, &source->tallies.list.items[spot->tally], 1, period);
}
