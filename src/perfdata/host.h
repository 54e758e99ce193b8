/* Describes this machine in a recording that is about to be written. */
#pragma once

#include "perfdata/recording.h"

/** Sets the architecture, host name, kernel release, processor, CPU counts, memory and writer's version. */
void recording_describe_host(struct recording *recording);

/** Adds the format of each tracepoint event from `tracefs`, which is a mount point. Call it while probes exist. */
PRECIP_MUST_USE struct precip_error *recording_collect_formats(struct recording *recording, const char *tracefs);
