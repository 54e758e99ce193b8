#include "view/evlist.h"
#include "cli/input.h"
#include "cli/output.h"

struct settings {
    struct input_settings input;
    bool verbose, json;
};

static struct precip_error *list_events(const struct settings *settings, const char *path, struct json_object *events)
{
    precip_auto(reader) *reader = NULL;
    PRECIP_TRY(reader_open(path, &reader));
    if (settings->json)
        reader_skip_to_end(reader);
    else
        evlist_read_enough(reader);
    if (reader_stats(reader)->damage)
        say("%s is damaged (%s); this counts what could be read", path, reader_stats(reader)->damage);
    struct screen screen = output_screen(stdout);
    if (settings->json)
        evlist_add_json(events, reader, settings->verbose);
    else
        evlist_print(&screen, reader, settings->verbose);
    return NULL;
}

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    precip_auto(json_object) *json = json_object_new_object();
    struct json_object *events = json_set_array(json, "events");
    if (!settings->input.paths.len)
        PRECIP_TRY(list_events(settings, "perf.data", events));
    precip_vec_each (path, &settings->input.paths)
        PRECIP_TRY(list_events(settings, *path, events));
    if (settings->json)
        json_print(stdout, precip_move(&json));
    return NULL;
}

static const struct cli_option options[] = {
    {"verbose", 'v', OPTION_FLAG, offsetof(struct settings, verbose), .help = "show each event's attr"},
    {"json", 0, OPTION_FLAG, offsetof(struct settings, json), .help = "print one JSON object"},
    {0},
};

const struct command command_evlist = {
    .name = "evlist",
    .summary = "list a recording's events, and say how precise they are",
    .description =
        "Lists the events of a recording. A line that starts with # follows each, with a verdict: exact, mixed "
        "or skid. It comes from the samples and the kind of event, since precise_ip is only a request, which timers "
        "ignore.",
    .examples = "precip evlist  # is perf.data precise?\n"
                "precip evlist -v -i other.data  # with all that was asked of the kernel",
    .groups = (const struct option_group[]){{input_file_options, offsetof(struct settings, input)}, {options, 0}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
