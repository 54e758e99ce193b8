#include "view/export/html_fields.h"

#include <inttypes.h>

#include "profile/table.h"
#include "view/export/html_text.h"

enum { MAX_TYPES = 12, MAX_LAYOUT_ROWS = 300, MAX_SOURCES = 3, MAX_ADVICE = 8 };

static void set_sources(struct json_object *object, const struct hot_field *hot)
{
    struct json_object *sources = json_set_array(object, "sources");
    for (size_t i = 0; i < MIN(hot->sources.len, MAX_SOURCES); i++) {
        struct source_line source = hot->sources.items[i].source;
        precip_autofree char *where = source.file ? precip_format("%s:%u", basename(source.file), source.line) : NULL;
        if (where)
            html_push_text(sources, where);
    }
}

static void set_row(struct json_object *object, const struct hot_types *types, const struct layout_row *row)
{
    if (row->kind == LAYOUT_CACHE_LINE) {
        json_set_count(object, "cacheLine", row->offset / PRECIP_CACHE_LINE);
        return;
    }
    precip_autofree char *size = row->bits ? precip_format(":%u", row->bits) : precip_format("%" PRIu64, row->size);
    json_set_count(object, "offset", row->offset);
    json_set_text(object, "size", size);
    json_set_count(object, "depth", row->depth);
    json_set_bool(object, "hole", row->kind == LAYOUT_HOLE);
    html_set_text(object, "name", row->name);
    html_set_text(object, "type", row->type_name);
    json_set_number(object, "percent", percent_of(row->weight.period, types->total.period));
    json_set_number(object, "reads", percent_of(row->read_period, types->total.period));
    json_set_number(object, "writes", percent_of(row->write_period, types->total.period));
    if (row->hot)
        set_sources(object, row->hot);
}

/* A long layout keeps only the rows that have samples. */
static void set_type(struct json_object *object, const struct hot_types *types, const struct hot_type *hot)
{
    html_set_text(object, "name", hot->type->name);
    json_set_count(object, "size", hot->type->size);
    json_set_number(object, "percent", percent_of(hot->weight.period, types->total.period));
    struct json_object *layout = json_set_array(object, "layout");
    precip_vec_each (row, &hot->layout)
        if ((hot->layout.len <= MAX_LAYOUT_ROWS || row->weight.samples) &&
            json_object_array_length(layout) < MAX_LAYOUT_ROWS)
            set_row(json_push_object(layout), types, row);
}

void html_add_fields(struct json_object *page, const struct hot_types *types)
{
    struct json_object *shown = json_set_array(page, "types"), *advice = json_set_array(page, "advice");
    precip_vec_each (hot, &types->types)
        if (type_is_record(hot->type) && json_object_array_length(shown) < MAX_TYPES)
            set_type(json_push_object(shown), types, hot);
    for (size_t i = 0; i < MIN(types->advice.len, MAX_ADVICE); i++)
        html_push_text(advice, types->advice.items[i].text);
    if (types->remedy)
        html_push_text(advice, types->remedy);
}
