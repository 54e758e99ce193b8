/* How often each way into an arrival was taken. */
#pragma once

#include "skid/survey.h"

/** Sets `flow` of the arrival's edges. */
void edge_flows_estimate(const struct survey *survey, const struct arrival *arrival);
