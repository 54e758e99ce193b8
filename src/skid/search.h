/* The edges of one arrival, while they are being appended to the census's. */
#pragma once

#include "skid/survey.h"

struct search {
    struct census *census;
    struct survey *survey;
    const struct arrival *arrival;
    size_t first_edge;
};

static inline size_t search_count(const struct search *search)
{
    return search->census->edges.len - search->first_edge;
}

static inline struct edge *search_edge(const struct search *search, size_t i)
{
    return &search->census->edges.items[search->first_edge + i];
}

/** The edge from that step, which is added if there is none. */
struct edge *search_add(struct search *search, struct step *from, bool guessed);
void search_add_all(struct search *search, struct steps steps, bool guessed);

/** For an entry whose call no sample names. */
void search_callers(struct search *search);

/** A jump through memory can go to any label. It replaces the edges of a peak that none of them can explain. */
void search_hidden_jumps(struct search *search);
/** A quick test that such a peak passes. */
bool search_may_hide_jump(const struct skid_site *site, float weight);
/** A stub that is not named after the entry led to a function that jumped on. Replaces the edges of a great stall. */
void search_behind_stub(struct search *search);
/** Whether the stack pointer changes just before a jump, which makes it a tail call. */
bool search_leaves_frame(struct step *jump);
