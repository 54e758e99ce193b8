/* Step 2: which instruction held up retirement, given the one that ran last. */
#pragma once

#include "skid/model.h"

enum { MAX_BLAMED = 10 };

/** Parts that add up to 1. */
struct blame {
    struct share shares[MAX_BLAMED];
    size_t count;
};

/** Marks the code that a stall before this site can spill into. Call it for every site before blame_edge. */
void blame_note_stall(const struct census *census, const struct skid_site *site);

/** Divides the samples that came by one edge. All arrivals must have been weighed. */
void blame_edge(const struct census *census, const struct arrival *arrival, const struct edge *edge,
                struct blame *blame);
/** A quick test: false only if all of the edge's blame stays in the sampled function. */
bool blame_may_leave_function(const struct census *census, const struct arrival *arrival, const struct edge *edge);

/** As blame_edge, for the samples of a straight site. False if `detail` needs no shares, as all stay in the function.
 */
bool blame_straight(const struct census *census, const struct skid_site *site, enum skid_detail detail,
                    struct blame *blame);
