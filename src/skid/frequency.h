/* How often code ran, as far as the samples show. The unit is the samples that a cheap instruction gets. */
#pragma once

#include "skid/model.h"

/** How many times the samples of the code after it a peak must have, to be taken for a stall. */
enum { STALL_PEAK = 16 };

/** The start of a step's basic block, or of as much of it as counts for its frequency. */
struct step *frequency_block_start(struct step *step);

float frequency_of(struct step *step, const struct census *census);

/** How often a conditional branch went to `to`, from the frequencies around it. */
float frequency_of_branch(struct step *branch, struct step *to, const struct census *census);

/** How often code may have run although the samples do not show it, as happens beside a long stall. */
float frequency_at_most(struct step *step, const struct census *census);

/** The calls in the small loop that holds a step; 0 if there is no such loop. */
int frequency_calls_in_loop(struct step *step);

/** The samples on the instructions that run exactly as often as a call or a jump. */
float frequency_samples_beside(struct step *transfer, const struct census *census);

/** Whether the arrival has far more samples than the code after it. */
bool frequency_shows_stall(const struct census *census, const struct arrival *arrival);

/** Whether it also stands out in the whole profile. */
bool frequency_shows_great_stall(const struct census *census, const struct arrival *arrival);

/** The samples on the instructions before and after a step in memory, as far as a small loop reaches. */
float frequency_samples_around(const struct step *step, const struct census *census);

/** The arm of a conditional branch that is not `arm`. NULL if it lies in another routine. */
struct step *frequency_other_arm(struct step *branch, const struct step *arm);
