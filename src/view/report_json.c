#include "view/report.h"

#include "view/json.h"
#include "view/trust.h"

/* A key's strings are as the recording has them, which need not be UTF-8. */
static void set_members(struct json_object *object, struct profile *profile, const struct sort_key *key, uint64_t value)
{
    precip_auto(json_object) *members = json_object_new_object();
    key->json(profile, value, members);
    json_object_object_foreach(members, name, member)
    {
        bool is_text = json_object_is_type(member, json_type_string);
        json_object_object_add(object, name,
                               is_text ? json_text(json_object_get_string(member)) : json_object_get(member));
    }
}

static void set_keys(struct json_object *object, struct profile *profile, const struct key_list *keys,
                     const uint64_t *values)
{
    for (size_t i = 0; i < keys->len; i++) {
        char buffer[KEY_TEXT_MAX];
        if (keys->items[i]->json)
            set_members(object, profile, keys->items[i], values[i]);
        else
            json_set_text(object, keys->items[i]->name, keys->items[i]->text(profile, values[i], buffer));
    }
}

static void add_row(struct json_object *rows, const struct table *table, const struct row *row)
{
    struct json_object *object = json_push_object(rows);
    json_set_number(object, "percent", percent_of(row->period, table->period));
    if (table->spec.children)
        json_set_number(object, "children_percent", percent_of(row->total_period, table->period));
    json_set_count(object, "samples", row->samples);
    json_set_count(object, "period", row->period);
    set_keys(object, table->profile, &table->spec.keys, row->values);
    if (row->inlined)
        json_set_bool(object, "inlined", true);
}

static struct precip_error *add_event(struct json_object *events, struct profile *profile,
                                      const struct report_options *options, uint32_t event)
{
    precip_auto(table) *table = NULL;
    struct table_spec spec = options->table;
    spec.event = event;
    PRECIP_TRY(table_build(profile, &spec, &table));
    struct json_object *object = json_push_object(events);
    json_set_text(object, "name", profile->events.items[event].name);
    json_set_count(object, "samples", table->samples);
    json_set_count(object, "period", table->period);
    trust_add_json(object, profile, event);
    precip_autofree char *remedy = table_remedy(table);
    if (remedy)
        json_set_text(object, "remedy", remedy);
    struct json_object *rows = json_set_array(object, "rows");
    precip_vec_each (row, &table->rows)
        if (report_shows(options, table, row))
            add_row(rows, table, row);
    return NULL;
}

struct precip_error *report_add_json(struct json_object *object, struct profile *profile,
                                     const struct report_options *options)
{
    struct json_object *events = json_set_array(object, "events");
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (profile_event_is_shown(profile, event))
            PRECIP_TRY(add_event(events, profile, options, event));
    return NULL;
}
