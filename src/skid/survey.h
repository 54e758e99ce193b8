/* What one event's samples show of calls, returns and computed jumps in the whole profile. */
#pragma once

#include "skid/model.h"

enum { MAX_GUESSES = 8 };

/** A function that was entered while a call's return address was on top of the stack. */
struct callee {
    struct routine *routine;
    float weight;
    struct callee *next;
};

struct survey {
    struct skid *skid;
    uint32_t event;
    PRECIP_MAP(struct call_entry {
        struct step *key;
        struct callee *callees;
    }) calls;
    PRECIP_MAP(struct { struct routine *key; }) sampled;
    PRECIP_VEC(struct routine *) stubs, variants;
    struct precip_index by_name;               /* of `sampled`, without versions and "@plt" */
    struct ranked indirect_calls[MAX_GUESSES]; /* the most frequent whose targets no sample shows */
    struct precip_arena arena;
};

/** Also sets the junctions' `foreseen` and `inflows`, which last as long as the survey. */
struct survey survey_take(struct skid *skid, uint32_t event);
void survey_fini(struct survey *survey);

const struct callee *survey_callees(const struct survey *survey, struct step *call);
bool survey_has_samples(const struct survey *survey, struct routine *routine);

struct namesakes {
    struct routine *items[MAX_GUESSES];
    size_t count;
};

/** By name, the sampled functions that a stub leads to, or the sampled stubs that lead to a function. */
struct namesakes survey_namesakes(const struct survey *survey, struct routine *routine);
