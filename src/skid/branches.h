/* The previous instruction from a sample's branch stack. */
#pragma once

#include "skid/model.h"

/** NULL if the stack is filtered, or stale: it does not lead to the sampled instruction without another jump. */
struct step *branches_previous(struct skid *skid, const struct skid_evidence *evidence, struct step *sampled);
