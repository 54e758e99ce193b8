/* The first pass over a file, which counts runs of samples by their gists. */
#pragma once

#include "profile/source.h"

/** Counts as many of the reader's next records as have gists. */
void runs_count(struct profile_source *source);
