/* What several families of sort keys need. */
#pragma once

#include "profile/keys.h"

/* For `text`: the value is an interned string, or a number to show as it is. */
const char *key_interned_text(struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX]);
const char *key_number_text(struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX]);

/** What lies at an address that a sample names, on either side of the split between process and kernel. */
struct code replayed_resolve(const struct replayed *sample, uint64_t run_addr);
