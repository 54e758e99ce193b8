/* Reads the code of new sites. Many at once go much faster: in order of address, and on all cores. */
#pragma once

#include "skid/model.h"

/** Lists a new site whose samples may move. False if it has no code. */
bool examine_later(struct skid *skid, struct skid_site *site);

/** Examines all that are listed, and gives each a junction unless it is straight. */
void examine_listed(struct skid *skid);

/** The same, and all else that was left for a solve. */
void examine_all(struct skid *skid);
