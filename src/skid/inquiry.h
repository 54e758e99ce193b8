/* What the rules of blame share. Each rule takes the part of an edge's samples that its pattern explains. */
#pragma once

#include "skid/blame.h"

struct inquiry {
    const struct census *census;
    struct step *sampled;
    struct share last; /* blames the instruction that ran last */
    float weight;      /* of the edge */
    float left;        /* the weight that no rule has taken */
    struct blame *blame;
};

/** Gives `share` up to `weight` of what is left. */
void inquiry_take(struct inquiry *inquiry, struct share share, float weight);

/** Moves blame one instruction back. False if the stack would change by more than a verdict can say. */
bool share_step_back(struct share *share, struct step *earlier);

/** What waited behind a long stall retires in a burst, and catches some of the interrupts that the stall held up. */
void blame_spill(struct inquiry *inquiry);

/** After a misprediction nothing is in flight, so the interrupt waits for the first instruction of the right path. */
void blame_refill(struct inquiry *inquiry);
/** Nor can the next condition be loaded ahead of time, so a load that hits shows its latency. */
void blame_exposed_condition(struct inquiry *inquiry);
bool refill_may_leave_routine(const struct step *last);
