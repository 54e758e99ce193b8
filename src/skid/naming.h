/* What a routine's name says of it. */
#pragma once

#include "skid/routine.h"

/** Sets the routine's members that follow from its name. */
void naming_judge(struct routine *routine);

/** Whether a function of this name is what a PLT stub is for. */
bool stub_is_for(const struct routine *stub, const char *name);

/** Whether the stub is named after the routine, as `strlen@plt` is after `strlen` or `__strlen_avx2`. */
bool stub_names(const struct routine *stub, const struct routine *routine, bool exactly);
