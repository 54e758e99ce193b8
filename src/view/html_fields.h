/* What the files that make the HTML page's data share. */
#pragma once

#include "profile/hot_types.h"
#include "view/json.h"

enum { HTML_TEXT_WIDTH = 200 };

/** Sets "types" and "advice". */
void html_add_fields(struct json_object *page, const struct hot_types *types);

/** Sets text that is safe to show, and short enough to keep the page small. */
void html_set_text(struct json_object *object, const char *key, const char *text);

/** Appends safe text, uncut. */
void html_push_text(struct json_object *array, const char *text);
