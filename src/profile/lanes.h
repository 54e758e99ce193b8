/* Lays the arrows of a listing's jumps into the lanes of its margin. */
#pragma once

#include "profile/listing.h"

/** Needs each instruction's `target`. Jumps to one target share a lane, and short arrows take the inner lanes. */
void lanes_assign(struct listing *listing);

/** Draws one arrow into `cells` as it passes the instruction `at`. */
void lanes_draw(uint8_t cells[LISTING_LANES], unsigned lane, uint32_t from, uint32_t to, uint32_t at);
