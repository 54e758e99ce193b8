/* What a recording says of itself, for `report --header`, and what records it holds, for `report --stats`. */
#pragma once

#include "perfdata/reader.h"
#include "view/json.h"

void file_header_print(FILE *out, const struct reader *reader);
void file_header_add_json(struct json_object *object, const struct reader *reader);

/* The reader has been read to its end. */
void file_stats_print(FILE *out, const struct reader *reader);
void file_stats_add_json(struct json_object *object, const struct reader *reader);
