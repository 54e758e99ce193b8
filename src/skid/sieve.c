#include "skid/sieve.h"

enum {
    DEPTH = 10, /* instructions to run backwards */
    CROWD = 12, /* with more candidates than this, they are followed less far */
    CROWDED_DEPTH = 5,
    MAX_BITS = 64,
};

struct paths {
    uint64_t clues[MAX_BITS]; /* of each */
    size_t count;
    uint64_t trails;
    bool has_clueless;
};

static uint64_t bits_below(size_t bit)
{
    return bit < MAX_BITS ? (UINT64_C(1) << bit) - 1 : UINT64_MAX;
}

static bool lacks_clues(const struct trail *trail)
{
    for (size_t i = 0; i < trail->count; i++)
        if (!trail->paths[i])
            return true;
    return !trail->count;
}

static uint8_t add_trail(struct paths *paths, const struct trail *trail)
{
    for (size_t first = 1, end; trail->count && first < paths->count; first = end) {
        uint64_t later = paths->trails & ~bits_below(first + 1);
        end = later ? (size_t)__builtin_ctzll(later) : paths->count;
        if (end - first == trail->count && !memcmp(paths->clues + first, trail->paths, trail->count * sizeof(uint64_t)))
            return first;
    }
    if (lacks_clues(trail) || paths->count + trail->count > MAX_BITS) {
        paths->has_clueless = true;
        return CLUELESS;
    }
    size_t first = paths->count;
    memcpy(paths->clues + first, trail->paths, trail->count * sizeof(uint64_t));
    paths->trails |= UINT64_C(1) << first;
    paths->count += trail->count;
    return first;
}

static unsigned depth_for(const struct candidate *candidate, size_t count)
{
    /* An interpreter's many dispatches are all alike. */
    if (candidate->unproven || (count > CROWD && candidate->step->has_table))
        return 1;
    return count > CROWD ? CROWDED_DEPTH : DEPTH;
}

static void follow_candidates(struct rewinder *rewinder, candidate_list *candidates, bool open, struct paths *paths)
{
    size_t rivals = open, room = MAX(1, MIN(MAX_PATHS, (MAX_BITS - 1) / candidates->len));
    precip_vec_each (candidate, candidates)
        rivals += !candidate->unproven;
    /* The nearest clues are found first, so that they get room and are tested first. */
    precip_vec_each (candidate, candidates)
        if (rivals > 1 || candidate->unproven)
            rewind_trail(rewinder, candidate->step, 1, 1);
    precip_vec_each (candidate, candidates) {
        struct trail trail = {0};
        if (rivals > 1 || candidate->unproven)
            trail = rewind_trail(rewinder, candidate->step, depth_for(candidate, candidates->len), room);
        candidate->trail = add_trail(paths, &trail);
    }
}

const struct sieve *sieve_make(struct rewinder *rewinder, candidate_list *candidates, bool open,
                               struct precip_arena *arena)
{
    if (!sieve_is_of_use(rewinder->known, candidates->len, open))
        return NULL;
    struct paths paths = {.count = 1, .trails = 1, .has_clueless = open};
    rewinder_start(rewinder);
    follow_candidates(rewinder, candidates, open, &paths);
    if (paths.count == 1)
        return NULL;
    uint64_t all = bits_below(paths.count) - !paths.has_clueless, needing[MAX_CLUES] = {0};
    for (size_t path = 1; path < paths.count; path++)
        for (uint64_t left = paths.clues[path]; left; left &= left - 1)
            needing[__builtin_ctzll(left)] |= UINT64_C(1) << path;
    struct sieve *sieve = precip_arena_alloc(arena, sizeof(*sieve) + rewinder->count * sizeof(*sieve->tests));
    *sieve = (struct sieve){all, paths.trails, 0};
    for (size_t i = 0; i < rewinder->count; i++)
        if (needing[i] && needing[i] != all)
            sieve->tests[sieve->count++] = (struct sieve_test){needing[i], rewinder->clues[i]};
    return sieve;
}

/** The trail of the highest of some paths. */
static unsigned last_trail(const struct sieve *sieve, uint64_t paths)
{
    return MAX_BITS - 1 - __builtin_clzll(sieve->trails & (UINT64_MAX >> __builtin_clzll(paths)));
}

uint64_t sieve_apply(const struct sieve *sieve, const struct witness *witness)
{
    uint64_t alive = sieve->paths, fitting = 0;
    int flags = witness_flags(witness);
    for (const struct sieve_test *test = sieve->tests; test < sieve->tests + sieve->count; test++) {
        if (!(alive & test->paths) || !(alive & ~test->paths) || clue_holds(&test->clue, witness, flags))
            continue;
        alive &= ~test->paths;
        if (!(alive & bits_below(last_trail(sieve, alive))))
            break;
    }
    while (alive) {
        unsigned trail = last_trail(sieve, alive);
        fitting |= UINT64_C(1) << trail;
        alive &= bits_below(trail);
    }
    return fitting;
}
