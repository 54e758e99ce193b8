/* Runs instructions on values instead of numbers. */
#pragma once

#include "fields/scene.h"

/** Runs `scene->block` from the state before it, up to the instruction at `stop` or to its end. */
void execute_block(struct scene *scene, uint64_t stop);
