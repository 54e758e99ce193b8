#include "profile/runs.h"

#include "profile/classify.h"

enum { LONGEST_RUN = 1024 };
_Static_assert(SKID_WORK_INTERVAL % LONGEST_RUN == 0, "a run ends where correction works ahead");

/** A run of samples, as far as their gists are read. Those that their spots cannot answer are hard. */
struct run {
    struct gists gists;
    size_t hard_count;
    struct hard_sample {
        const struct spot *spot; /* only a hint, since spots move */
        size_t position;
    } hard[LONGEST_RUN];
};

static void count_easy_samples(struct profile_source *source, struct run *run)
{
    enum { SPOTS_AHEAD = 16, GISTS_AHEAD = 64 };
    const struct spot_table spots = source->spots;
    const struct gist *gist = run->gists.items, *end = gist + run->gists.len;
    struct hard_sample *hard = run->hard;
    while (gist < end && gist->evidence != EVIDENCE_UNREAD) {
        /* The hard samples so far still need the thread as it was. */
        if (hard != run->hard && tasks_would_replace(source->tasks, gist->pid, gist->tid))
            break;
        const struct task task = *classify_task(source, gist->pid, gist->tid);
        do {
            struct spot_key key = spot_key_of(gist, &task);
            if (end - gist > GISTS_AHEAD)
                __builtin_prefetch(gist + GISTS_AHEAD);
            if (end - gist > SPOTS_AHEAD)
                __builtin_prefetch(spot_set_of(spots, &key, gist[SPOTS_AHEAD].ip));
            struct spot *spot = spot_find(spots, &key);
            if (spot && gist->evidence < spot->differs_from) {
                spot_count(source, spot, gist->period);
                continue;
            }
            if (gist->evidence == EVIDENCE_UNREAD)
                break;
            *hard++ = (struct hard_sample){spot, gist - run->gists.items};
            /* The samples of a tally are dealt their lots in turn, so later ones must wait behind this. */
            if (spot)
                spot->differs_from = EVIDENCE_NONE;
        } while (++gist < end && gist->pid == task.pid && gist->tid == task.tid);
    }
    run->gists.len = gist - run->gists.items;
    run->hard_count = hard - run->hard;
}

static void prefetch_hard_gist(struct profile_source *source, struct gists gists, struct hard_sample hard)
{
    const struct gist *gist = &gists.items[hard.position];
    const struct spot *spot = hard.spot;
    reader_prefetch(source->reader, hard.position);
    if (spot) {
        __builtin_prefetch(&source->tallies.list.items[spot->tally]);
        __builtin_prefetch(source->sites.len ? source->sites.items[spot->raw] : NULL);
    } else if ((gist->kind & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
        struct space *space = tasks_get(source->tasks, gist->pid, gist->tid)->space;
        names_prefetch_place(source->profile->names, space_resolve(space, gist->ip, 0));
    }
}

static void count_hard_samples(struct profile_source *source, const struct run *run)
{
    enum { AHEAD = 6 };
    for (size_t i = 0; i < run->hard_count + AHEAD; i++) {
        if (i < run->hard_count)
            prefetch_hard_gist(source, run->gists, run->hard[i]);
        if (i >= AHEAD)
            classify_sample(source, reader_peek(source->reader, run->hard[i - AHEAD].position));
    }
}

/* An event's first sample is a hard one, but its last may not be. */
static void note_last_times(struct profile_source *source, struct gists gists)
{
    for (size_t i = gists.len, events_left = source->events.len; events_left && i--;) {
        struct source_event *event = &source->events.items[gist_event(gists.items[i].kind)];
        if (event->timed_at == source->samples)
            continue;
        event->timed_at = source->samples;
        events_left--;
        classify_note_time(source, reader_peek(source->reader, i));
    }
}

void runs_count(struct profile_source *source)
{
    for (struct run run;;) {
        run.gists = reader_gists(source->reader, LONGEST_RUN - source->samples % LONGEST_RUN);
        count_easy_samples(source, &run);
        if (!run.gists.len)
            return;
        count_hard_samples(source, &run);
        classify_end_samples(source, run.gists.len);
        note_last_times(source, run.gists);
        reader_skip_gists(source->reader, run.gists.len);
    }
}
