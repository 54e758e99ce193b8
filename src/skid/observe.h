/* What observing a sample leaves for later. */
#pragma once

#include "skid/model.h"

/** Finds the observation of the next item of skid->chained that lacks one. False if none does, or if its site
 * has not been examined. */
bool observe_next_chained(struct skid *skid);
