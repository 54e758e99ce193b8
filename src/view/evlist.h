/* The events of a recording, each with a verdict on how precise its samples are. */
#pragma once

#include "perfdata/reader.h"
#include "view/json.h"
#include "view/text.h"

/* The reader has been read to its end. */
void evlist_print(const struct screen *screen, const struct reader *reader, bool verbose);
void evlist_add_json(struct json_object *events, const struct reader *reader, bool verbose);
