/* Users' text in the data of the HTML page. */
#pragma once

#include "base/scope.h"
#include "view/json.h"
#include "view/text.h"

enum { HTML_TEXT_WIDTH = 200 };

/** Safe to show, and short enough to keep the page small. */
static inline void html_set_text(struct json_object *object, const char *key, const char *text)
{
    precip_autofree char *shown = text_fit(text, HTML_TEXT_WIDTH);
    json_set_text(object, key, shown);
}

/** Safe to show, and uncut. */
static inline void html_push_text(struct json_object *array, const char *text)
{
    precip_autofree char *safe = text_safe(text);
    json_object_array_add(array, json_text(safe));
}
