/* The first stage of a solve: takes over the weight that was added since the last one. */
#pragma once

#include "skid/model.h"

/** Examines the sites that are new, sets the weights of sites and arrivals, and lists skid->arrivals. */
void weights_total(struct skid *skid);

/** A site's junction. One that is made only now joins the solve, with all of the site's weight. */
struct junction *weights_junction(struct skid *skid, struct skid_site *site);
