/* The answer of `run`, on one screen: hot functions, their hottest lines and instructions, and how far to trust them.
 */
#pragma once

#include "profile/profile.h"
#include "view/text.h"

PRECIP_MUST_USE struct precip_error *summary_print(const struct screen *screen, struct profile *profile,
                                                   uint32_t event);
