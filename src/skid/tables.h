/* Finds where a routine's indirect jumps go by reading their tables. */
#pragma once

#include "skid/sweep.h"

/** Notes the cases in the sweeper, which is reading the routine. */
void tables_read(struct sweeper *sweeper, struct routine *routine);
