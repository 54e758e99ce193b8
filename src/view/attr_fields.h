/* An event's attr as a list of named fields. */
#pragma once

#include "perfdata/recording.h"
#include "view/json.h"

/** Those that are not zero, in perf's names and order: "type: 1, size: 128, sample_type: IP|TID". */
void attr_fields_print(FILE *out, const struct perf_event_attr *attr);

void attr_fields_add_json(struct json_object *object, const struct perf_event_attr *attr);
