/* Ages a live profile, and forgets what has faded so that its memory stays bounded. */
#include "profile/source.h"

/* Rounds at random, or the many tallies of a single sample would vanish at once while large ones lingered. */
static uint64_t scale(uint64_t count, double factor, uint64_t *seed)
{
    double chance = (double)(precip_hash_mix(precip_hash_mix(0, ++*seed), 0) >> 11) * 0x1p-53;
    return (uint64_t)((double)count * factor + chance);
}

void profile_decay(struct profile *profile, double factor)
{
    struct profile_source *source = profile->sources.items[0];
    precip_vec_each (samples, &source->observed)
        *samples = scale(*samples, factor, &source->decay_seed);
    precip_vec_each (tally, &source->tallies) {
        uint64_t left = scale(tally->samples, factor, &source->decay_seed);
        tally->period = (uint64_t)((double)tally->period * (double)left / (double)MAX(tally->samples, 1));
        tally->samples = left;
    }
}

void profile_forget(struct profile *profile)
{
    struct profile_source *source = profile->sources.items[0];
    precip_autofree thread_id *threads = precip_alloc(names_thread_count(profile->names), sizeof(*threads));
    precip_autofree stack_id *stacks = precip_alloc(names_stack_count(profile->names), sizeof(*stacks));
    precip_vec_each (tally, &source->tallies)
        if (tally->samples)
            threads[tally->key.thread] = stacks[tally->key.callers] = true;
    names_keep_only(profile->names, threads, stacks);
    tasks_clear_marks(source->tasks);
    source->callers.path.len = 0;
    profile->hits.len = 0;

    precip_scoped(precip_map_fini) __auto_type old = source->tallies;
    memset(&source->tallies, 0, sizeof(source->tallies));
    precip_vec_each (tally, &old) {
        if (!tally->samples)
            continue;
        tally->key.thread = threads[tally->key.thread];
        tally->key.callers = stacks[tally->key.callers];
        *precip_map_put(&source->tallies, tally->key, NULL) = *tally;
    }
}
