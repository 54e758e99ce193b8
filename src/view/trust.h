/* The trust summary: how far to believe an event's figures, with causes and remedies. Silent about what is fine. */
#pragma once

#include "profile/profile.h"
#include "view/text.h"

struct trust {
    PRECIP_VEC(char *) lines; /* whole sentences, not yet safe for a terminal */
    size_t warnings;          /* how many of the first lines tell of missing data */
};

struct trust trust_of(struct profile *profile, uint32_t event);
void trust_fini(struct trust *trust);

/** Starts each line with `lead`, and wraps to the screen. */
void trust_print(const struct screen *screen, struct profile *profile, uint32_t event, const char *lead);

/** Sends what is missing from any event to `notices`, for output that has no room for the summary. */
void trust_warn(struct profile *profile, const struct precip_notices *notices);

struct json_object;

/** Adds "trust", with the sentences and the figures behind them. */
void trust_add_json(struct json_object *object, struct profile *profile, uint32_t event);
