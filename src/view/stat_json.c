#include "view/stat_json.h"

#include "base/clock.h"
#include "view/stat_figures.h"

static void add_json_row(struct json_object *object, const struct counts *counts, const struct count_row *row)
{
    static const char *const statuses[] = {"not supported", "not counted", "counted"};
    struct stat_figure figure = stat_figure_of(counts, row);
    json_set_text(object, "name", row->name);
    json_set_text(object, "pmu", row->pmu);
    if (row->place.cpu >= 0)
        json_set_count(object, "cpu", row->place.cpu);
    if (row->place.tid) {
        json_set_count(object, "tid", row->place.tid);
        json_set_text(object, "comm", row->comm);
    }
    if (row->place.cgroup)
        json_set_text(object, "cgroup", row->place.cgroup);
    json_set_text(object, "status", statuses[row->status]);
    if (row->status != COUNT_COUNTED)
        json_set_text(object, "value", NULL);
    else if (row->fractional || row->value.count > 1)
        json_set_number(object, "value", row->value.value);
    else
        json_set_count(object, "value", row->value.value);
    json_set_text(object, "unit", row->unit);
    if (row->value.count > 1)
        json_set_number(object, "error_percent", mean_error_percent(&row->value));
    json_set_count(object, "enabled_ns", row->enabled_ns.value);
    json_set_count(object, "running_ns", row->running_ns.value);
    json_set_number(object, "running_percent", count_running_percent(row));
    json_set_bool(object, "user_only", row->user_only);
    if (figure.unit) {
        json_set_number(object, "metric_value", figure.value);
        json_set_text(object, "metric_unit", figure.unit);
    }
}

static void add_json_counts(struct json_object *object, const struct counts *counts)
{
    json_set_count(object, "elapsed_ns", counts->elapsed_s.value * PRECIP_NS_PER_S);
    struct json_object *events = json_set_array(object, "events");
    precip_vec_each (row, &counts->rows)
        add_json_row(json_push_object(events), counts, row);
}

void stat_json_add_interval(struct json_object *intervals, const struct counts *counts)
{
    struct json_object *interval = json_push_object(intervals);
    json_set_count(interval, "time_ns", counts->seconds_since_start * PRECIP_NS_PER_S);
    add_json_counts(interval, counts);
}

struct json_object *stat_json_of(const struct counts *counts, struct json_object *intervals)
{
    struct json_object *object = json_object_new_object();
    json_set_text(object, "subject", counts->subject);
    json_set_count(object, "runs", counts->elapsed_s.count);
    if (intervals)
        json_object_object_add(object, "intervals", intervals);
    else
        add_json_counts(object, counts);
    if (counts->elapsed_s.count > 1)
        json_set_number(object, "elapsed_error_percent", mean_error_percent(&counts->elapsed_s));
    if (counts->user_s.count) {
        json_set_count(object, "user_ns", counts->user_s.value * PRECIP_NS_PER_S);
        json_set_count(object, "system_ns", counts->system_s.value * PRECIP_NS_PER_S);
    }
    struct json_object *notes = json_set_array(object, "notes");
    precip_vec_each (note, &counts->notes)
        json_object_array_add(notes, json_text(*note));
    return object;
}
