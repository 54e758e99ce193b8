/* Finds the state before each block of a function, by running the blocks until nothing changes. */
#pragma once

#include "fields/body.h"

void solve_body(struct body *body);
