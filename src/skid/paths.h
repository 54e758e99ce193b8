/* Step 1 for samples that several candidates fit: divides an arrival's samples among its edges. */
#pragma once

#include "skid/model.h"

/** Sets the weight of the arrival's edges, and `odds`, `prev` and `how` of its observations. */
void paths_weigh(const struct census *census, struct arrival *arrival, struct precip_arena *arena);
