/* Writes a profile's recording again, with corrected addresses and finished stacks, for other tools to read. */
#pragma once

#include "perfdata/writer.h"
#include "profile/profile.h"

/** The profile has one source, and was loaded with stacks. The output holds no registers and no stack bytes. */
PRECIP_MUST_USE struct precip_error *profile_inject(struct profile *profile, int fd, struct writer_options options);
