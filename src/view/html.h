/* One self-contained page: the flame graph, the function table, listings, hot fields and the trust summary. */
#pragma once

#include "profile/table.h"

/** The page's size is bounded: what is too light to fit is left out, and the page says so. */
PRECIP_MUST_USE struct precip_error *html_write(FILE *out, struct profile *profile, uint32_t event,
                                                const struct hit_filter *filter, bool inlines);
