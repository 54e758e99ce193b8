/* What one event's samples show of calls, returns and computed jumps in the whole profile. */
#pragma once

#include "skid/model.h"

enum { MAX_GUESSES = 8, MAX_CALLERS = 32 };

/** A function that was entered while a call's return address was on top of the stack. */
struct callee {
    struct routine *routine;
    float weight;
    struct callee *next;
};

struct survey {
    struct skid *skid;
    struct census *census;
    uint32_t number;
    PRECIP_MAP(struct call_entry {
        struct step *key;
        struct callee *callees;
    }) calls;
    PRECIP_VEC(struct routine *) sampled, stubs, variants;
    struct precip_index by_name; /* of `sampled`, without versions and "@plt" */
    struct ranked indirect_calls[MAX_GUESSES];
    bool has_ranked; /* those */
    PRECIP_MAP(struct caller_ranking {
        struct ranking_key {
            const void *of; /* the routine that is called, or the flow in which suspects were looked for */
            uint64_t everywhere;
        } key;
        struct ranked best[MAX_CALLERS];
    }) rankings; /* that many arrivals share */
    struct precip_arena arena;
};

/** Also sets the junctions' `foreseen` and `inflows`, which last as long as the survey. */
struct survey survey_take(struct skid *skid, struct census *census);
void survey_fini(struct survey *survey);

/** The most frequent whose targets no sample shows; MAX_GUESSES places. */
const struct ranked *survey_indirect_calls(struct survey *survey);
const struct callee *survey_callees(const struct survey *survey, struct step *call);

static inline bool survey_has_samples(const struct survey *survey, const struct routine *routine)
{
    return routine->surveyed == survey->number;
}

struct namesakes {
    struct routine *items[MAX_GUESSES];
    size_t count;
};

/** By name, the sampled functions that a stub leads to, or the sampled stubs that lead to a function. */
struct namesakes survey_namesakes(const struct survey *survey, struct routine *routine);
