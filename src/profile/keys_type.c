/* Sort keys for the data that the blamed instruction touches. */
#include <inttypes.h>
#include <json-c/json.h>

#include "profile/hot_types.h"
#include "profile/keys.h"

static bool fields_need_replay(const struct profile *profile)
{
    /* The analysis is a cache, and changes nothing that a reader of the profile sees. */
    return profile_fields_need_replay((struct profile *)profile);
}

/* Most instructions always touch one place in one type, and then the sample need not be looked at. */
static struct access field_access(const struct key_input *input)
{
    struct access access = profile_access_of(input->profile, input->place, NULL);
    return access.is_open && input->replayed ? profile_access_of(input->profile, input->place, input->replayed)
                                             : access;
}

static const char *own_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                            __attribute__((unused)) char buffer[KEY_TEXT_MAX])
{
    return (const char *)value;
}

static uint64_t type_value(const struct key_input *input)
{
    struct access access = field_access(input);
    return (uintptr_t)access_type_name(&access);
}

const struct sort_key key_type = {
    .name = "type",
    .heading = "Data Type",
    .needs_replay = fields_need_replay,
    .remedy = hot_types_remark,
    .value = type_value,
    .text = own_text,
};

static uint64_t typeoff_value(const struct key_input *input)
{
    struct access access = field_access(input);
    if (access.field)
        return (uintptr_t)access.field;
    /* Outcomes that share a name share a row. */
    return access.outcome == ACCESS_STACK_SPILL ? ACCESS_STACK_OPERATION : MIN(access.outcome, ACCESS_NO_CODE);
}

static const struct field *field_in(uint64_t value)
{
    return value < ACCESS_OUTCOME_COUNT ? NULL : (const struct field *)value;
}

static const char *type_in(uint64_t value)
{
    return field_in(value) ? field_in(value)->type->name : access_type_name(&(struct access){.outcome = value});
}

static const char *typeoff_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                                char buffer[KEY_TEXT_MAX])
{
    enum { NAME_MAX_BYTES = KEY_TEXT_MAX / 2 };
    const struct field *field = field_in(value);
    if (!field || !*field->path)
        return type_in(value);
    snprintf(buffer, KEY_TEXT_MAX, "%.*s +%#" PRIx64 " (%s)", NAME_MAX_BYTES, field->type->name, field->offset,
             field->path);
    return buffer;
}

static void typeoff_json(__attribute__((unused)) struct profile *profile, uint64_t value, struct json_object *row)
{
    const struct field *field = field_in(value);
    json_object_object_add(row, "type", json_object_new_string(type_in(value)));
    json_object_object_add(row, "offset", json_object_new_uint64(field ? field->offset : 0));
    json_object_object_add(row, "field", json_object_new_string(field ? field->path : ""));
}

const struct sort_key key_typeoff = {
    .name = "typeoff",
    .alias = "field",
    .heading = "Data Type Offset",
    .needs_replay = fields_need_replay,
    .remedy = hot_types_remark,
    .value = typeoff_value,
    .text = typeoff_text,
    .json = typeoff_json,
};

static uint64_t typecln_value(const struct key_input *input)
{
    struct access access = field_access(input);
    return (uintptr_t)profile_type_line(input->profile, &access);
}

static const char *typecln_text(__attribute__((unused)) struct profile *profile, uint64_t value,
                                char buffer[KEY_TEXT_MAX])
{
    const struct type_line *line = (const struct type_line *)value;
    if (line->line >= 0)
        snprintf(buffer, KEY_TEXT_MAX, "%s: cache-line %" PRId64, line->type, line->line);
    else
        snprintf(buffer, KEY_TEXT_MAX, "%s%s", line->type, *line->type == '(' ? "" : ": cache-line varies");
    return buffer;
}

static void typecln_json(__attribute__((unused)) struct profile *profile, uint64_t value, struct json_object *row)
{
    const struct type_line *line = (const struct type_line *)value;
    json_object_object_add(row, "type", json_object_new_string(line->type));
    json_object_object_add(row, "cache_line", line->line < 0 ? NULL : json_object_new_int64(line->line));
}

const struct sort_key key_typecln = {
    .name = "typecln",
    .heading = "Data Type Cacheline",
    .needs_replay = fields_need_replay,
    .remedy = hot_types_remark,
    .value = typecln_value,
    .text = typecln_text,
    .json = typecln_json,
};

static uint64_t region_value(const struct key_input *input)
{
    static const char *const names[] = {
        [REGION_UNKNOWN] = "(unknown)",
        [REGION_STACK] = "[stack]",
        [REGION_HEAP] = "[heap]",
        [REGION_GLOBAL] = "[static]",
        [REGION_THREAD_LOCAL] = "[thread-local]",
        [REGION_FILE] = "[file]",
    };
    struct access access = profile_access_of(input->profile, input->place, input->replayed);
    if (access.name)
        return (uintptr_t)names_intern(input->profile->names, access.name);
    return (uintptr_t)(access.outcome == ACCESS_NONE ? access_type_name(&access) : names[access.region]);
}

const struct sort_key key_region = {
    .name = "region",
    .heading = "Data Region",
    .needs_replay = profile_has_addresses,
    .value = region_value,
    .text = own_text,
};

const struct sort_key *const type_keys[] = {&key_type, &key_typeoff, &key_typecln, &key_region, NULL};
