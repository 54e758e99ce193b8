/* What the instructions around an access do with its value. That tells apart members which share their bytes. */
#pragma once

#include "skid/flow.h"

enum use { USE_UNKNOWN, USE_INTEGER, USE_POINTER, USE_FLOAT };

struct usage {
    enum use use;
    uint64_t bits;     /* those that matter, from the first byte accessed; 0 if that is not known */
    bool written_back; /* it is a load, and a store to the same place follows */
};

/** `constants` has the registers whose values are known before the step. */
struct usage usage_of(struct step *step, const struct regs *constants);
