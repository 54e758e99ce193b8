/* What this machine lets this user measure, found by trying each thing. */
#pragma once

#include "base/vec.h"

enum finding_state { FINDING_OK, FINDING_LIMITED, FINDING_UNAVAILABLE };

struct finding {
    const char *name; /* for programs */
    const char *title;
    enum finding_state state;
    char *detail;
    const char *remedy; /* NULL if there is none, or no need */
};

struct checkup {
    PRECIP_VEC(struct finding) findings;
    const char *sampler;  /* what record would use: "precise", "cycles", "timer", "tracer" or "none" */
    const char *accuracy; /* what that means, in a sentence */
};

struct checkup checkup_run(void);
void checkup_fini(struct checkup *checkup);
