/* The ways into each arrival: its candidates, and those that the rest of the profile supplies. */
#pragma once

#include "skid/survey.h"

/** Fills the edges of the survey's census. */
void edges_list(struct survey *survey);
