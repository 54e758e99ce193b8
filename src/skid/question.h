/* The parts of a sample that its observation depends on. A caller that remembers the answers need not observe again. */
#pragma once

#include "skid/model.h"

/** Right at a function's first instruction and at a return; 0 if the sample does not hold it. */
uint64_t question_return_address(const struct record *record, const struct witness *witness, uint64_t unwound_caller);

/** Adds a question to the sighting. */
void question_ask(struct skid *skid, struct skid_sighting *sighting, struct question question);
