/* The first stage of a solve: takes over the weight that was added since the last one. */
#pragma once

#include "skid/model.h"

/** Of an event whose sites have all been examined. Sets the weights of its arrivals and observations too. */
struct census census_take(struct skid *skid, uint32_t event);
void census_fini(struct census *census);

/** A site's junction. One that is made only now joins the census, and its site stays in `straight` as well. */
struct junction *census_junction(struct skid *skid, struct census *census, struct skid_site *site);
