#include "view/diff.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/json.h"

struct settings {
    struct input_settings input;
    struct table_spec table;
    const char *sort;
    struct diff_options view;
    bool stdio, json;
};

static bool measure_the_same(const struct profile_event *a, const struct profile_event *b)
{
    size_t length = strcspn(a->name, ":");
    bool same_but_for_modifiers = a->recorded->attr.type != PERF_TYPE_TRACEPOINT && length == strcspn(b->name, ":") &&
                                  !strncmp(a->name, b->name, length);
    return !strcmp(a->name, b->name) || same_but_for_modifiers ||
           (profile_event_is_clock(a) && profile_event_is_clock(b));
}

/* Prefers the event of the same name. Returns the number of events if there is none. */
static uint32_t counterpart_of(const struct profile_event *event, const struct profile *other)
{
    uint32_t found = other->events.len;
    for (uint32_t i = other->events.len; i--;) {
        if (!strcmp(other->events.items[i].name, event->name))
            return i;
        found = measure_the_same(event, &other->events.items[i]) ? i : found;
    }
    return found;
}

static struct precip_error *compare(const struct settings *settings, struct profile *before, struct profile *after,
                                    struct json_object *events)
{
    size_t compared = 0;
    for (uint32_t event = 0; event < before->events.len; event++) {
        struct table_spec first = settings->table, second = settings->table;
        first.event = event;
        second.event = counterpart_of(&before->events.items[event], after);
        if (!before->events.items[event].samples || second.event == after->events.len)
            continue;
        precip_auto(table) *old = NULL, *new = NULL;
        PRECIP_TRY(table_build(before, &first, &old));
        PRECIP_TRY(table_build(after, &second, &new));
        if (settings->json) {
            diff_add_json(json_push_object(events), (struct table *[]){old, new}, &settings->view);
        } else {
            struct screen screen = output_paged();
            fputs(compared ? "\n" : "", screen.out);
            diff_print(&screen, (struct table *[]){old, new}, &settings->view);
        }
        compared++;
    }
    if (!compared)
        return precip_error_new(EINVAL, "%s has no samples of an event that %s has too; record both with the same -e",
                                profile_source_path(before, 0), profile_source_path(after, 0));
    return NULL;
}

/* A name need only be in one of the two. */
static struct precip_error *check_names(const struct hit_filter *filter, struct profile *before, struct profile *after)
{
    precip_auto(precip_error) *error = hit_filter_check(filter, before);
    return error ? hit_filter_check(filter, after) : NULL;
}

static struct precip_error *run(void *given, char **operands, __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    if (operands[0] && operands[1] && operands[2])
        return precip_error_new(EINVAL, "diff compares two recordings; leave out %s", operands[2]);
    const char *paths[SIDES] = {operands[0] ?: "perf.data.old", (operands[0] ? operands[1] : NULL) ?: "perf.data"};
    PRECIP_TRY(key_list_parse(settings->sort, &settings->table.keys));
    settings->input.profile.by_cpu = key_list_needs_cpu(&settings->table.keys);
    settings->input.profile.by_function = key_list_is_coarse(&settings->table.keys);

    precip_auto(profile) *before = NULL, *after = NULL;
    PRECIP_TRY(input_load_files(&settings->input, &paths[BEFORE], 1, &before));
    PRECIP_TRY(input_load_files(&settings->input, &paths[AFTER], 1, &after));
    PRECIP_TRY(check_names(&settings->table.filter, before, after));
    precip_auto(json_object) *result = json_object_new_object();
    PRECIP_TRY(compare(settings, before, after, json_set_array(result, "events")));
    if (settings->json)
        json_print(stdout, precip_move(&result));
    return NULL;
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"sort", 's', OPTION_TEXT, SETTING(sort), "KEYS", .help = "match rows by these keys; symbol by default"},
    {"percent-limit", 0, OPTION_NUMBER, SETTING(view.percent_limit), "PERCENT",
     .help = "leave out unchanged rows below this share"},
    {"baseline-only", 'b', OPTION_FLAG, SETTING(view.baseline_only), .help = "leave out rows that only AFTER has"},
    {"quiet", 'q', OPTION_FLAG, SETTING(view.quiet), .help = "print the rows only"},
    {"force", 'f', OPTION_FLAG, SETTING(input.force), .help = INPUT_FORCE_HELP},
    {"stdio", 0, OPTION_FLAG, SETTING(stdio), .help = "print text, which is the default"},
    {"json", 0, OPTION_FLAG, SETTING(json), .help = "print one JSON object"},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .summary = "show what got slower or faster between two recordings",
    .operands = "[BEFORE [AFTER]]",
    .description =
        "Compares perf.data.old with perf.data, or the files named, function by function. Functions are "
        "matched by name, so the program may have been rebuilt or renamed. Both runs should do the same work."
        "\n\nA change is called slower or faster only if it is more than sampling noise and more than the "
        "drift of the whole run; the rest is dimmed.",
    .examples = "precip record ./old && precip record ./new && precip diff  # compare two builds\n"
                "precip diff -s dso,symbol a.data b.data  # keep functions of different libraries apart",
    .groups = (const struct option_group[]){{options, 0},
                                            {filter_options, SETTING(table.filter)},
                                            {input_range_options, SETTING(input)},
                                            {input_verbose_options, SETTING(input)},
                                            {input_code_options, SETTING(input)},
                                            {0}},
    .without_letters = "cC",
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.sort = "symbol", .table.visits = true},
    .run = run,
};
