#include "profile/spots.h"

enum { FEWEST_SETS = 1 << 8, FILE_BYTES_A_SET = 256 };

void spot_flush(struct profile_source *source, struct spot *spot)
{
    if (spot->uncounted)
        tally_add(&source->tallies, &source->tallies.list.items[spot->tally], spot->uncounted,
                  source->events.items[gist_event(spot->key.kind)].usual_period);
    spot->uncounted = 0;
}

void spots_start(struct profile_source *source)
{
    uint64_t wanted = source->reader ? reader_stats(source->reader)->bytes_total / FILE_BYTES_A_SET : MOST_SETS / 4;
    for (source->spots.sets = FEWEST_SETS; source->spots.sets < MIN(wanted, MOST_SETS);)
        source->spots.sets *= 2;
    char *memory = precip_arena_alloc(&source->spot_memory,
                                      source->spots.sets * SPOT_WAYS * sizeof(struct spot) + PRECIP_CACHE_LINE);
    source->spots.items = (struct spot *)roundup((uintptr_t)memory, PRECIP_CACHE_LINE);
}

static void flush_spots(struct profile_source *source)
{
    enum { AHEAD = 32 };
    size_t count = source->in_portions ? 0 : source->spots.sets * SPOT_WAYS;
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && source->spots.items[i + AHEAD].uncounted)
            __builtin_prefetch(&source->tallies.list.items[source->spots.items[i + AHEAD].tally].samples);
        spot_flush(source, &source->spots.items[i]);
    }
}

void spots_finish(struct profile_source *source)
{
    flush_spots(source);
    precip_arena_fini(&source->spot_memory);
}

/* Once periods vary, it matters which sample gets which lot, so none may wait in a spot any more. */
void spot_count_in_tally(struct profile_source *source, struct spot *spot, uint64_t period)
{
    struct source_event *event = &source->events.items[gist_event(spot->key.kind)];
    if (!event->has_samples) {
        event->usual_period = period;
        event->has_samples = event->is_steady = true;
    } else if (event->is_steady && period != event->usual_period) {
        event->is_steady = false;
        flush_spots(source);
    }
    spot_flush(source, spot);
    tally_add(&source->tallies, &source->tallies.list.items[spot->tally], 1, period);
}
