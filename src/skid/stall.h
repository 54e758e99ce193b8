/* How long an instruction can keep an interrupt waiting. */
#pragma once

#include "skid/flow.h"

enum stall {
    STALL_NONE,   /* a cycle or so; that includes the stack and globals, which are in the cache */
    STALL_SHORT,  /* a few cycles */
    STALL_MEMORY, /* nothing, or hundreds of cycles */
    STALL_LONG,   /* always tens of cycles or more */
};

enum stall step_stall(struct step *step);
