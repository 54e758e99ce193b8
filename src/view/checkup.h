/* The output of `doctor`. */
#pragma once

#include "record/checkup.h"
#include "view/text.h"

void checkup_print(const struct screen *screen, const struct checkup *checkup);
void checkup_print_json(FILE *out, const struct checkup *checkup);
