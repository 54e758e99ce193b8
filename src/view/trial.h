/* The result of `doctor --skid`. */
#pragma once

#include "record/trial.h"
#include "view/text.h"

void trial_print(const struct screen *screen, const struct trial *trial);
void trial_print_json(FILE *out, const struct trial *trial);
