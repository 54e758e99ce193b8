/* The trust summary: how far to believe an event's figures, with causes and remedies. Silent about what is fine. */
#pragma once

#include "profile/profile.h"

struct trust {
    PRECIP_VEC(char *) lines; /* whole sentences, not yet safe for a terminal */
};

struct trust trust_of(struct profile *profile, uint32_t event);
void trust_fini(struct trust *trust);
