/* Jump tables and tables of labels: where a routine's indirect jumps can go. */
#pragma once

#include "skid/flow.h"

/** Links each indirect jump whose table can be found to the instructions that the table names. */
void tables_link(struct routine *routine);
