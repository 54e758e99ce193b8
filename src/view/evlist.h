/* The events of a recording, each with a verdict on how precise its samples are. */
#pragma once

#include "perfdata/reader.h"
#include "view/json.h"
#include "view/text.h"

/** Reads a small file whole, and a large one until more samples could change no verdict. */
void evlist_read_enough(struct reader *reader);

/* The text needs that much to have been read, and JSON all of it. */
void evlist_print(const struct screen *screen, const struct reader *reader, bool verbose);
void evlist_add_json(struct json_object *events, const struct reader *reader, bool verbose);
