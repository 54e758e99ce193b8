/* json-c, with users' text made valid. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/scope.h"

static inline void json_object_free(struct json_object *object)
{
    json_object_put(object);
}
PRECIP_DEFINE_AUTO(json_object)

/** A string in which bytes that are not UTF-8 become \xNN. NULL gives null. */
struct json_object *json_text(const char *text);

void json_set_text(struct json_object *object, const char *key, const char *text);
void json_set_count(struct json_object *object, const char *key, uint64_t count);
void json_set_integer(struct json_object *object, const char *key, int64_t integer);
/** Rounded to four decimals. What is not finite gives null. */
void json_set_number(struct json_object *object, const char *key, double number);
void json_set_bool(struct json_object *object, const char *key, bool value);

/* These return the new, empty member, which its parent owns. */
struct json_object *json_set_array(struct json_object *object, const char *key);
struct json_object *json_set_object(struct json_object *object, const char *key);
struct json_object *json_push_object(struct json_object *array);

void json_push(struct json_object *array, struct json_object *item);

/* These write the object and free it; json_print ends the line. */
void json_write(FILE *out, struct json_object *object);
void json_print(FILE *out, struct json_object *object);
