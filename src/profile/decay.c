/* Ages a live profile, and forgets what has faded so that its memory stays bounded. */
#include "profile/spots.h"

void profile_decay(struct profile *profile, double factor)
{
    tallies_scale(&profile->sources.items[0]->tallies, factor);
}

/* Puts what is left into new maps, under the new ids of its threads and stacks. */
static void renumber(struct tallies *tallies, const thread_id *threads, const stack_id *stacks)
{
    precip_scoped(tallies_fini) struct tallies old = *tallies;
    *tallies = (struct tallies){.seed = old.seed};
    precip_vec_each (tally, &old.list) {
        tally->key.thread = threads[tally->key.thread];
        if (!tally->samples)
            continue;
        uint32_t id = tallies_intern(tallies, &tally->key, 0);
        tallies->list.items[id] = *tally;
    }
    precip_vec_each (portion, &old.portions) {
        portion->key.tally.thread = threads[portion->key.tally.thread];
        portion->key.callers = stacks[portion->key.callers];
        if (portion->weight.samples)
            *precip_map_put(&tallies->portions, portion->key, NULL) = *portion;
    }
}

void profile_forget(struct profile *profile)
{
    struct profile_source *source = profile->sources.items[0];
    precip_autofree thread_id *threads = precip_alloc(names_thread_count(profile->names), sizeof(*threads));
    precip_autofree stack_id *stacks = precip_alloc(names_stack_count(profile->names), sizeof(*stacks));
    precip_vec_each (tally, &source->tallies.list)
        threads[tally->key.thread] |= tally->samples > 0;
    precip_vec_each (portion, &source->tallies.portions)
        if (portion->weight.samples)
            threads[portion->key.tally.thread] = stacks[portion->key.callers] = true;

    spots_finish(source);
    names_keep_only(profile->names, threads, stacks);
    renumber(&source->tallies, threads, stacks);
    tasks_clear_marks(source->tasks);
    source->callers.path.len = 0;
    profile->hits.len = 0;
    spots_start(source);
}
