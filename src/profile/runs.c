#include "profile/runs.h"

#include "profile/classify.h"

enum { LONGEST_RUN = 4096 };
_Static_assert(SKID_WORK_INTERVAL % LONGEST_RUN == 0, "a run ends where correction works ahead");

enum hardship { HAS_NO_SPOT, HAS_QUESTION, HAS_SPOT };

/** A run of samples, as far as their gists are read. Those that their spots alone cannot place are hard. */
struct run {
    struct gists gists;
    size_t hard_count;
    struct hard_sample {
        uint16_t position, hardship;
        union {
            place_id raw; /* without a spot */
            question_id question;
        };
        uint64_t task; /* as in its spot's key */
    } hard[LONGEST_RUN];
};

static void count_easy_samples(struct profile_source *source, struct run *run)
{
    enum { SPOTS_AHEAD = 40, GISTS_AHEAD = 128 };
    const struct spot_table spots = source->spots;
    const struct gist *gist = run->gists.items, *end = gist + run->gists.len;
    struct hard_sample *hard = run->hard;
    const bool needs_records = source->in_portions || source->range.limited;
    while (gist < end && gist->evidence != EVIDENCE_UNREAD) {
        /* Hard samples so far would still need the thread as it was. */
        if (gist != run->gists.items && tasks_would_replace(source->tasks, gist->pid, gist->tid))
            break;
        const struct task task = *classify_task(source, gist->pid, gist->tid);
        do {
            struct spot_key key = spot_key_of(gist, &task);
            if (end - gist > GISTS_AHEAD)
                __builtin_prefetch(gist + GISTS_AHEAD);
            if (end - gist > SPOTS_AHEAD)
                __builtin_prefetch(spot_set_of(spots, &key, gist[SPOTS_AHEAD].ip));
            struct spot *spot = spot_find(spots, &key);
            if (spot && gist->evidence < spot->differs_from && !needs_records) {
                spot_count(source, spot, gist_event(gist->kind), gist->period);
                continue;
            }
            if (gist->evidence == EVIDENCE_UNREAD)
                break;
            bool asks = spot && spot->asks && gist->evidence < EVIDENCE_SPECIAL && !needs_records;
            *hard++ = (struct hard_sample){gist - run->gists.items,
                                           asks   ? HAS_QUESTION
                                           : spot ? HAS_SPOT
                                                  : HAS_NO_SPOT,
                                           {asks ? spot->question : PLACE_UNEXPECTED},
                                           key.task};
            /* The samples of a tally are dealt their lots in turn, so later ones must wait behind this. */
            if (spot && !needs_records)
                spot->differs_from = EVIDENCE_NONE;
        } while (++gist < end && gist->pid == task.pid && gist->tid == task.tid);
    }
    run->gists.len = gist - run->gists.items;
    run->hard_count = hard - run->hard;
}

/** Without a binary for JIT code, which depends on the time. */
static struct code code_of(struct profile_source *source, const struct gist *gist)
{
    struct space *space = source_space_of(source, gist->kind, tasks_get(source->tasks, gist->pid, gist->tid));
    struct code code = space_resolve(space, gist->ip, 0);
    names_prefetch_place(source->profile->names, code);
    return code.binary && !binary_is_jit(code.binary) ? code : (struct code){0};
}

static void expect_new_samples(struct profile_source *source, struct run *run)
{
    enum { AT_ONCE = 16 };
    struct code codes[AT_ONCE];
    for (size_t first = 0; first < run->hard_count; first += AT_ONCE) {
        struct hard_sample *hard = run->hard + first;
        size_t count = MIN(AT_ONCE, run->hard_count - first);
        for (size_t i = 0; i < count; i++)
            codes[i] = hard[i].hardship == HAS_NO_SPOT ? code_of(source, &run->gists.items[hard[i].position])
                                                       : (struct code){0};
        for (size_t i = 0; i < count; i++)
            if (codes[i].binary)
                hard[i].raw = classify_expect(source, &run->gists.items[hard[i].position], codes[i]);
    }
}

static void prefetch_hard_sample(const struct profile_source *source, const struct hard_sample *hard)
{
    reader_prefetch(source->reader, hard->position);
    if (hard->hardship == HAS_QUESTION)
        skid_prefetch_question(source->skid, hard->question);
}

static struct spot_key answer(struct profile_source *source, const struct hard_sample *hard)
{
    const struct record *record = reader_peek(source->reader, hard->position);
    struct spot_key key =
        spot_key_of_answer(&(struct spot_key){.task = hard->task}, hard->question,
                           skid_answer(source->skid, hard->question, record, sample_first_caller(record)));
    __builtin_prefetch(spot_set_of(source->spots, &key, key.ip));
    return key;
}

static void count_hard_sample(struct profile_source *source, const struct gist *gist, const struct hard_sample *hard,
                              const struct spot_key *answered)
{
    struct spot *spot = hard->hardship == HAS_QUESTION ? spot_find(source->spots, answered) : NULL;
    if (spot && spot->asks)
        spot = classify_by_answers(source, reader_peek(source->reader, hard->position), spot);
    if (spot && gist->evidence < spot->differs_from)
        spot_count(source, spot, gist_event(gist->kind), gist->period);
    else
        classify_sample(source, reader_peek(source->reader, hard->position),
                        hard->hardship == HAS_NO_SPOT ? hard->raw : PLACE_UNEXPECTED);
}

/* Each stage fetches what the next one needs. */
static void count_hard_samples(struct profile_source *source, const struct run *run)
{
    enum { STAGE = 4 };
    struct spot_key answers[STAGE] = {0};
    for (size_t next = 0; next < run->hard_count + 2 * STAGE; next++) {
        size_t to_answer = next - STAGE, to_count = to_answer - STAGE;
        if (next < run->hard_count)
            prefetch_hard_sample(source, &run->hard[next]);
        if (to_count < run->hard_count)
            count_hard_sample(source, &run->gists.items[run->hard[to_count].position], &run->hard[to_count],
                              &answers[next % STAGE]);
        if (to_answer < run->hard_count && run->hard[to_answer].hardship == HAS_QUESTION)
            answers[next % STAGE] = answer(source, &run->hard[to_answer]);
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
        expect_new_samples(source, &run);
        count_hard_samples(source, &run);
        classify_end_samples(source, run.gists.len);
        note_last_times(source, run.gists);
        reader_skip_gists(source->reader, run.gists.len);
    }
}
