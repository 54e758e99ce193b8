#include "view/annotate.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/data_types.h"
#include "view/trust.h"
#include "view/tui/tui.h"

/* Text for functions that the user did not name keeps to what is hot. */
#define UNNAMED_MIN_PERCENT 0.5
enum { UNNAMED_CONTEXT = 8 };

#define LIMIT_UNSET (-1.0)
#define CONTEXT_UNSET UINT64_MAX

struct settings {
    struct input_settings input;
    struct hit_filter filter;
    struct annotation_style style;
    const char *data_type, *event;
    enum option_switch source;
    enum colour_choice colour;
    double percent_limit;
    uint64_t context;
    uint32_t first_event; /* found once the profile is loaded */
    bool stdio, tui, json, line_summary, samples, period, quiet, type_stat;
};

static void apply_defaults(struct settings *settings)
{
    bool everything = settings->filter.symbols || settings->json;
    if (settings->percent_limit == LIMIT_UNSET)
        settings->percent_limit = everything ? 0 : UNNAMED_MIN_PERCENT;
    if (settings->context == CONTEXT_UNSET)
        settings->context = everything ? LISTING_WHOLE : UNNAMED_CONTEXT;
    settings->style.hide_source = settings->source == SWITCH_OFF;
    settings->style.unit = settings->samples ? UNIT_SAMPLES : settings->period ? UNIT_PERIOD : UNIT_PERCENT;
}

typedef PRECIP_VEC(struct heat *) heat_list;

static void heat_list_fini(heat_list *heats)
{
    precip_vec_each (heat, heats)
        heat_free(*heat);
    precip_vec_fini(heats);
}

/* One for each chosen event. */
static heat_list heats_of(const struct settings *settings, struct profile *profile)
{
    heat_list heats = {0};
    for (uint32_t event = 0; event < profile->events.len; event++)
        if (!settings->event || event == settings->first_event)
            precip_vec_push(&heats, heat_build(profile, event, &settings->filter));
    return heats;
}

static bool is_shown(const struct settings *settings, const struct heat *heat, const struct hot_function *function)
{
    return (function->blamed.samples || settings->filter.symbols) &&
           percent_of(function->blamed.period, heat->total.period) >= settings->percent_limit;
}

static struct listing *listing_of(const struct settings *settings, const struct heat *heat,
                                  const struct hot_function *function)
{
    struct listing_options options = {
        .context = MIN(settings->context, LISTING_WHOLE),
        .source = !settings->style.hide_source || settings->line_summary,
        .fields = !settings->style.hide_source,
    };
    return listing_build(heat, function, &options);
}

static void print_event(const struct settings *settings, const struct screen *screen, const struct heat *heat)
{
    size_t left_out = 0;
    precip_vec_each (function, &heat->functions) {
        if (!is_shown(settings, heat, function)) {
            left_out += function->blamed.samples > 0;
            continue;
        }
        precip_auto(listing) *listing = listing_of(settings, heat, function);
        annotate_print(screen, listing, &settings->style, settings->line_summary);
    }
    if (settings->quiet || !heat->functions.len)
        return;
    if (left_out)
        screen_printf(screen, STYLE_DIM, "# Functions below %g%% are left out (%zu); --percent-limit 0 shows them.\n",
                      settings->percent_limit, left_out);
    trust_print(screen, heat->profile, heat->event, "# ");
}

static void print_text(const struct settings *settings, const heat_list *heats)
{
    struct screen screen = output_paged_in(settings->colour);
    precip_vec_each (heat, heats)
        print_event(settings, &screen, *heat);
}

static void print_member(const char *lead, struct json_object *object)
{
    fputs(lead, stdout);
    json_write(stdout, object);
}

/* One function at a time, because a tree of them all can take gigabytes. */
static void print_json(const struct settings *settings, const heat_list *heats)
{
    struct json_object *events = json_object_new_array();
    size_t printed = 0;
    fputs("{\"functions\":[", stdout);
    precip_vec_each (each, heats) {
        const struct heat *heat = *each;
        precip_vec_each (function, &heat->functions) {
            if (!is_shown(settings, heat, function))
                continue;
            precip_auto(listing) *listing = listing_of(settings, heat, function);
            print_member(printed++ ? "," : "", annotate_json(listing, settings->style.percent_type));
        }
        struct json_object *summary = json_push_object(events);
        json_set_text(summary, "name", heat->profile->events.items[heat->event].name);
        json_set_count(summary, "samples", heat->total.samples);
        trust_add_json(summary, heat->profile, heat->event);
    }
    print_member("],\"events\":", events);
    puts("}");
}

static struct precip_error *print_types(const struct settings *settings, struct profile *profile)
{
    struct data_types_options options = {settings->data_type, settings->percent_limit, settings->data_type != NULL,
                                         settings->type_stat};
    precip_auto(hot_types) *types = NULL;
    uint32_t event = settings->first_event;
    PRECIP_TRY(hot_types_build(profile, event, &settings->filter, &types));
    PRECIP_TRY(options.name && *options.name ? hot_types_check_name(types, options.name) : NULL);
    if (settings->json) {
        struct json_object *object = json_object_new_object();
        json_set_text(object, "event", profile->events.items[event].name);
        data_types_add_json(object, types, &options);
        trust_add_json(object, profile, event);
        json_print(stdout, object);
        return NULL;
    }
    struct screen screen = output_paged_in(settings->colour);
    data_types_print(&screen, types, &options);
    if (!settings->quiet)
        trust_print(&screen, profile, event, "# ");
    return NULL;
}

/* Starts in the hottest function. */
static struct precip_error *browse(const struct settings *settings, const struct heat *heat)
{
    struct table_spec spec = {.keys = {{&key_dso, &key_symbol}, 2}, .event = heat->event, .filter = settings->filter};
    spec.filter.symbols = NULL;
    precip_auto(tui) *tui = NULL;
    PRECIP_TRY(tui_open(&(struct tui_options){.command = "annotate", .annotation = settings->style}, &tui));
    tui_show_table(tui, heat->profile, &spec);
    tui_show_listing(tui, (struct code){heat->functions.items->binary, heat->functions.items->start});
    tui_serve(tui, -1);
    return NULL;
}

static struct precip_error *show_functions(const struct settings *settings, struct profile *profile)
{
    precip_scoped(heat_list_fini) heat_list heats = heats_of(settings, profile);
    const struct heat *first = NULL;
    precip_vec_each (heat, &heats)
        first = first ?: (*heat)->functions.len ? *heat : NULL;
    if (!first)
        return precip_error_new(ENOENT,
                                "there are no samples to annotate; 'precip report' shows what the recording has");
    if (settings->json)
        print_json(settings, &heats);
    else if (settings->tui || (!settings->stdio && output_is_interactive()))
        return browse(settings, first);
    else
        print_text(settings, &heats);
    return NULL;
}

/* A function that exists only inlined or cloned is shown within the functions that hold it, which `hosts` then names.
 */
static struct precip_error *check_names(struct settings *settings, struct profile *profile, char **hosts)
{
    precip_auto(precip_error) *error = hit_filter_check(&settings->filter, profile);
    if (!error || !settings->filter.symbols || settings->data_type || settings->type_stat)
        return precip_move(&error);
    struct hit_filter others = settings->filter;
    others.symbols = NULL;
    precip_auto(heat) *heat = heat_build(profile, settings->first_event, &others);
    if (!(*hosts = heat_hosts_of(heat, settings->filter.symbols)))
        return precip_move(&error);
    say("%s was inlined or cloned, so the functions that hold its code are shown", settings->filter.symbols);
    settings->filter.symbols = *hosts;
    return NULL;
}

static struct precip_error *run(void *given, char **operands, __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    if (operands[0] && (operands[1] || settings->filter.symbols))
        return precip_error_new(EINVAL, "name the functions once, parted by commas");
    settings->filter.symbols = operands[0] ?: settings->filter.symbols;
    apply_defaults(settings);

    precip_auto(profile) *profile = NULL;
    precip_autofree char *hosts = NULL;
    PRECIP_TRY(input_load(&settings->input, &profile));
    PRECIP_TRY(profile_find_event(profile, settings->event, &settings->first_event));
    PRECIP_TRY(check_names(settings, profile, &hosts));
    if (settings->data_type || settings->type_stat)
        return print_types(settings, profile);
    return show_functions(settings, profile);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"symbol", 's', OPTION_TEXT, SETTING(filter.symbols), "LIST", .help = "these functions, instead of all hot ones"},
    {"dsos", 'd', OPTION_TEXT, SETTING(filter.dsos), "LIST", .help = "only these shared objects"},
    {"comms", 'c', OPTION_TEXT, SETTING(filter.comms), "LIST", .help = "only these commands"},
    {"stdio", 0, OPTION_FLAG, SETTING(stdio), .help = "print text, also on a terminal"},
    {"stdio2", 0, OPTION_FLAG, SETTING(stdio), .help = "the same as --stdio"},
    {"stdio-color", 0, OPTION_CHOICE, SETTING(colour), COLOUR_CHOICES, "when text has colour; auto means on a terminal",
     "always"},
    {"tui", 0, OPTION_FLAG, SETTING(tui), .help = "browse in the terminal, which is the default there"},
    {"json", 0, OPTION_FLAG, SETTING(json), .help = "print one JSON object"},
    {"print-line", 'l', OPTION_FLAG, SETTING(line_summary), .help = "list the hottest source lines first"},
    {"full-paths", 'P', OPTION_FLAG, SETTING(style.full_paths), .help = "show the whole paths of source files"},
    {"source", 0, OPTION_SWITCH, SETTING(source), .help = "show source lines and fields; on by default"},
    {"show-nr-samples", 'n', OPTION_FLAG, SETTING(samples), .help = "show counts of samples instead of percentages"},
    {"show-total-period", 0, OPTION_FLAG, SETTING(period), .help = "show event counts instead of percentages"},
    {"percent-type", 0, OPTION_CHOICE, SETTING(style.percent_type), "local-period|global-period|local-hits|global-hits",
     .help = "percentages of the function or of the event, by period or by samples"},
    {"percent-limit", 0, OPTION_NUMBER, SETTING(percent_limit), "PERCENT",
     .help = "leave out functions below this share; 0.5 for text without a symbol"},
    {"context", 0, OPTION_COUNT, SETTING(context), "N",
     .help = "print only N instructions around those with samples; 8 for text without a symbol"},
    {"data-type", 0, OPTION_TEXT, SETTING(data_type), "NAME", "show the layouts of the hot types, or of this one", ""},
    {"type-stat", 0, OPTION_FLAG, SETTING(type_stat),
     .help = "say how many samples have a type, and why the rest have none"},
    {"event", 'e', OPTION_TEXT, SETTING(event), "NAME", .help = "only this event; for types the default is the first"},
    {"quiet", 'q', OPTION_FLAG, SETTING(quiet), .help = "leave out the trust summary"},
    {0},
};

const struct command command_annotate = {
    .name = "annotate",
    .summary = "show a function's source and instructions with their samples",
    .operands = "[SYMBOL]",
    .description = "Lists a function's instructions between their source lines. The first column is each instruction's "
                   "share of the blame. The second is the share that was recorded at its address, which is what perf "
                   "shows; an interrupt names the instruction after the slow one, so the two usually differ.",
    .examples = "precip annotate  # browse the hottest function\n"
                "precip annotate --stdio -l -s main  # main's hottest lines, then its listing\n"
                "precip annotate --stdio --context 2 parse  # only the code around the samples\n"
                "precip annotate --data-type  # the layouts of the hottest structs",
    .groups = (const struct option_group[]){{input_file_options, SETTING(input)},
                                            {options, 0},
                                            {input_range_options, SETTING(input)},
                                            {input_code_options, SETTING(input)},
                                            {input_verbose_options, SETTING(input)},
                                            {0}},
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.percent_limit = LIMIT_UNSET, .context = CONTEXT_UNSET},
    .run = run,
};
