#include "profile/table.h"
#include "view/data_types.h"
#include "view/json.h"

static void set_weight(struct json_object *object, struct weight weight, uint64_t whole)
{
    json_set_number(object, "percent", percent_of(weight.period, whole));
    json_set_count(object, "samples", weight.samples);
}

static void set_directions(struct json_object *object, uint64_t read, uint64_t written, const struct hot_type *type)
{
    json_set_number(object, "read_percent", percent_of(read, type->weight.period));
    json_set_number(object, "write_percent", percent_of(written, type->weight.period));
}

static void set_field(struct json_object *object, const struct hot_types *types, const struct hot_type *type,
                      const struct hot_field *hot)
{
    json_set_text(object, "field", hot->field->path);
    json_set_count(object, "offset", hot->field->offset);
    json_set_count(object, "size", hot->field->size);
    set_weight(object, hot->weight, type->weight.period);
    set_directions(object, hot->read_period, hot->write_period, type);
    struct json_object *lines = json_set_array(object, "lines");
    precip_vec_each (source, &hot->sources) {
        struct json_object *line = json_push_object(lines);
        json_set_text(line, "file", source->source.file);
        json_set_count(line, "line", source->source.line);
        json_set_text(line, "symbol", names_function(types->profile->names, source->function).name);
        set_weight(line, source->weight, type->weight.period);
    }
}

static void set_row(struct json_object *object, const struct hot_type *type, const struct layout_row *row)
{
    static const char *const kinds[] = {
        [LAYOUT_MEMBER] = "member", [LAYOUT_HOLE] = "hole", [LAYOUT_CACHE_LINE] = "cache_line"};
    json_set_text(object, "kind", kinds[row->kind]);
    json_set_count(object, "offset", row->offset);
    json_set_count(object, "size", row->size);
    json_set_count(object, "depth", row->depth);
    if (row->kind != LAYOUT_MEMBER)
        return;
    json_set_text(object, "name", row->name);
    json_set_text(object, "type", row->type_name);
    if (row->bits) {
        json_set_count(object, "first_bit", row->first_bit);
        json_set_count(object, "bits", row->bits);
    }
    set_weight(object, row->weight, type->weight.period);
    set_directions(object, row->read_period, row->write_period, type);
}

static void set_type(struct json_object *object, const struct hot_types *types, const struct hot_type *type)
{
    json_set_text(object, "type", type->type->name);
    json_set_count(object, "size", type->type->size);
    set_weight(object, type->weight, types->total.period);
    struct json_object *fields = json_set_array(object, "fields"), *layout = json_set_array(object, "layout");
    precip_vec_each (hot, &type->fields)
        set_field(json_push_object(fields), types, type, *hot);
    precip_vec_each (row, &type->layout)
        set_row(json_push_object(layout), type, row);
}

void data_types_add_json(struct json_object *object, const struct hot_types *types,
                         const struct data_types_options *options)
{
    struct json_object *shown = json_set_array(object, "types"), *all_advice = json_set_array(object, "advice");
    precip_vec_each (type, &types->types)
        if (data_types_shows(types, type, options))
            set_type(json_push_object(shown), types, type);
    precip_vec_each (advice, &types->advice) {
        struct json_object *item = json_push_object(all_advice);
        json_set_text(item, "kind", advice->kind == ADVICE_FALSE_SHARING ? "false_sharing" : "split_fields");
        json_set_text(item, "type", advice->type ? advice->type->name : NULL);
        json_set_number(item, "percent", percent_of(advice->period, types->total.period));
        json_set_text(item, "text", advice->text);
    }
    struct json_object *statistic = json_set_object(object, "type_stat");
    for (enum access_outcome outcome = 0; outcome < ACCESS_OUTCOME_COUNT; outcome++)
        json_set_count(statistic, access_outcome_name(outcome), types->outcomes[outcome].samples);
    if (types->remedy)
        json_set_text(object, "remedy", types->remedy);
}
