/* Branches on a loop's counter, whose pattern any predictor learns. */
#pragma once

#include "skid/routine.h"

/** Whether the branch tests nothing but constants and registers that the code nearby only steps. */
bool branch_tests_counter(struct step *branch);
