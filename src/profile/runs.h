/* The first pass where no stacks are wanted, which counts runs of samples by their gists. */
#pragma once

#include "profile/source.h"

/** Counts as many of the reader's next records as have gists. Not for a source that needs portions or a range. */
void runs_count(struct profile_source *source);
