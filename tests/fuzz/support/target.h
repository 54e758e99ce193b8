#pragma once

#include <stddef.h>
#include <stdint.h>

/** What each fuzz target defines. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
