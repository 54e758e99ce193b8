/* The ways into each arrival: its candidates, and those that the rest of the profile supplies, with their flows. */
#pragma once

#include "skid/model.h"

/** Fills skid->edges, once the weights of sites and arrivals are known. */
void edges_list(struct skid *skid);
