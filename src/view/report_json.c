#include "view/report.h"

#include "view/json.h"
#include "view/trust.h"

static void set_keys(struct json_object *object, struct profile *profile, const struct key_list *keys,
                     const uint64_t *values)
{
    for (size_t i = 0; i < keys->len; i++) {
        char buffer[KEY_TEXT_MAX];
        if (keys->items[i]->json)
            keys->items[i]->json(profile, values[i], object);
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
