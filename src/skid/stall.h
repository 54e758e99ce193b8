/* How long an instruction can keep an interrupt waiting. */
#pragma once

#include "skid/flow.h"

enum stall {
    STALL_NONE,   /* a cycle or so; that includes the stack and globals, which are in the cache */
    STALL_SHORT,  /* a few cycles */
    STALL_MEMORY, /* nothing, or hundreds of cycles */
    STALL_LONG,   /* always tens of cycles or more */
};

/* Any thread may ask these. */
enum stall step_stall(struct step *step);
bool step_reads_memory(struct step *step);
bool step_writes_memory(struct step *step);
/** Whether it can fuse with a conditional branch that follows. */
bool step_is_fusible(struct step *step);
