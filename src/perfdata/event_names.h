#pragma once

#include "perfdata/recording.h"

/** Names each event that the file left without a name, from its attr, as perf would. */
void event_names_complete(struct recording *recording);
