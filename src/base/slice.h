#pragma once

/**
 * For a thread that must run soon after it wakes, though every CPU is busy. From Linux 6.12 anyone may ask for a short
 * time slice, which is served first; earlier kernels ignore the request.
 */
void precip_ask_for_short_slices(void);
