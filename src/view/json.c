#include "view/json.h"

#include <math.h>

#include "base/scope.h"
#include "view/text.h"

static struct json_object *required(struct json_object *object)
{
    if (!object)
        precip_out_of_memory();
    return object;
}

static struct json_object *set(struct json_object *object, const char *key, struct json_object *value)
{
    if (json_object_object_add(object, key, value))
        precip_out_of_memory();
    return value;
}

struct json_object *json_text(const char *text)
{
    if (!text)
        return NULL;
    precip_autofree char *valid = text_valid(text);
    return required(json_object_new_string(valid));
}

static struct json_object *json_number(double number)
{
    char text[64];
    if (!isfinite(number))
        return NULL;
    snprintf(text, sizeof(text), "%.15g", round(number * 1e4) / 1e4);
    return required(json_object_new_double_s(number, text));
}

void json_set_text(struct json_object *object, const char *key, const char *text)
{
    set(object, key, json_text(text));
}

void json_set_count(struct json_object *object, const char *key, uint64_t count)
{
    set(object, key, required(json_object_new_uint64(count)));
}

void json_set_integer(struct json_object *object, const char *key, int64_t integer)
{
    set(object, key, required(json_object_new_int64(integer)));
}

void json_set_number(struct json_object *object, const char *key, double number)
{
    set(object, key, json_number(number));
}

void json_set_bool(struct json_object *object, const char *key, bool value)
{
    set(object, key, required(json_object_new_boolean(value)));
}

struct json_object *json_set_array(struct json_object *object, const char *key)
{
    return set(object, key, required(json_object_new_array()));
}

struct json_object *json_set_object(struct json_object *object, const char *key)
{
    return set(object, key, required(json_object_new_object()));
}

void json_push(struct json_object *array, struct json_object *item)
{
    if (json_object_array_add(array, item))
        precip_out_of_memory();
}

struct json_object *json_push_object(struct json_object *array)
{
    struct json_object *object = required(json_object_new_object());
    json_push(array, object);
    return object;
}

void json_write(FILE *out, struct json_object *object)
{
    const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        precip_out_of_memory();
    fputs(text, out);
    json_object_put(object);
}

void json_print(FILE *out, struct json_object *object)
{
    json_write(out, object);
    fputc('\n', out);
}
