/* "Did you mean": the known name nearest to a mistyped one. */
#pragma once

#include <stddef.h>

struct precip_suggestion {
    const char *typed;
    const char *best; /* borrowed from an offer; NULL while nothing is near enough */
    size_t distance;
};

/** Start with `{.typed = name}` and offer every known name. */
void precip_suggestion_offer(struct precip_suggestion *suggestion, const char *known);
