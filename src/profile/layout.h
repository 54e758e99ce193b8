/* A hot type's members in order, with their shares, and what the order suggests. */
#pragma once

#include "profile/hot_types.h"

/** Fills `type->layout` from its fields. */
void layout_build(struct hot_type *type);

/** Adds advice if hot fields that would fit in one cache line lie in several. */
void layout_advise(struct hot_types *types, const struct hot_type *type);
