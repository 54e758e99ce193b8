/*
 * Compilers often give no location to a pointer that is a cast of another: from a header to the struct that starts
 * with it, or from a list node to the struct around it. The variable's type and scope remain, and tell what was meant.
 */
#pragma once

#include "fields/body.h"
#include "fields/part.h"

/** The part of a larger struct around `type`, if just one reading fits the variables without a location at `addr`. */
struct part cast_part(const struct body *body, uint64_t addr, struct type *type, struct probe probe);
