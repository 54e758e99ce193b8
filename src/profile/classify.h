/* Finds the tally of a sample. This is the work done for each of millions. */
#pragma once

#include "profile/spots.h"

static const place_id PLACE_UNEXPECTED = UINT32_MAX;

/** The first pass: adds a sample to its tally. */
void classify_count(struct profile_source *source, const struct record *record);

/* The parts of that, for a caller that takes several samples at once. */
struct task *classify_task(struct profile_source *source, int32_t pid, int32_t tid);
/** Announces a sample at an address that is not JIT code. */
place_id classify_expect(struct profile_source *source, const struct gist *gist, struct code code);
/** `raw` is what that gave, or else PLACE_UNEXPECTED. */
void classify_sample(struct profile_source *source, const struct record *record, place_id raw);
/** Where the sample's answers lead from a spot; NULL if they are new. */
struct spot *classify_by_answers(struct profile_source *source, const struct record *record, struct spot *spot);
void classify_note_time(struct profile_source *source, const struct record *record);
/** No multiple of SKID_WORK_INTERVAL may lie within the samples. */
void classify_end_samples(struct profile_source *source, size_t count);

/** A replay: the sample's tally and portion, with its stack left in the source. NULL if it is left out. */
struct tally *classify_again(struct profile_source *source, const struct record *record, struct task **task,
                             struct portion_key *portion);
