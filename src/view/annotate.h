/* What `annotate` prints for one function. */
#pragma once

#include "view/annotation.h"
#include "view/json.h"

/** With `line_summary`, the hottest source lines come first. */
void annotate_print(const struct screen *screen, const struct listing *listing, const struct annotation_style *style,
                    bool line_summary);

struct json_object *annotate_json(const struct listing *listing, enum percent_type type);
