/* The hot fields of the HTML page. */
#pragma once

#include "profile/hot_types.h"
#include "view/json.h"

/** Sets "types" and "advice". */
void html_add_fields(struct json_object *page, const struct hot_types *types);
