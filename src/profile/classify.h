/* Finds the tally of a sample. This is the work done for each of millions, so recent answers are kept by address. */
#pragma once

#include "profile/source.h"

/* These go round each pass. Unless the source is in portions, its tallies are complete only once it is finished. */
void classify_start(struct profile_source *source);
void classify_finish(struct profile_source *source);

/** The first pass: adds a sample to its tally. */
void classify_count(struct profile_source *source, const struct record *record);
/** The same for as many of the reader's next records as have gists. Not for a source that needs portions or a range. */
void classify_count_gists(struct profile_source *source);

/** A replay: the sample's tally and portion, with its stack left in the source. NULL if it is left out. */
struct tally *classify_again(struct profile_source *source, const struct record *record, struct task **task,
                             struct portion_key *portion);
