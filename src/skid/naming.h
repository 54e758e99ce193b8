/* What a routine's name says of it. */
#pragma once

#include "skid/routine.h"

/** Sets the routine's members that follow from its name. */
void naming_judge(struct routine *routine);

/** Whether the stub is named after the routine, as `strlen@plt` is after `strlen` or `__strlen_avx2`. */
bool stub_names(const struct routine *stub, const struct routine *routine, bool exactly);
