#include "view/report.h"
#include "cli/input.h"
#include "cli/output.h"
#include "view/file_info.h"
#include "view/tui/tui.h"

struct settings {
    struct input_settings input;
    struct report_options report;
    const char *sort, *fields, *call_graph;
    enum option_switch children, inlines, group;
    enum colour_choice colour;
    enum { PERCENTAGE_ABSOLUTE, PERCENTAGE_RELATIVE } percentage;
    bool stdio, tui, json, samples, period, inverted, header, header_only, stats;
};

static const char *default_keys(const struct settings *settings)
{
    if (settings->report.table.branches)
        return "comm,dso_from,symbol_from,symbol_to,mispredict";
    return settings->report.table.by_latency ? "local_weight,mem,symbol,dso,symbol_daddr,snoop,tlb,locked"
                                             : "comm,dso,symbol";
}

static struct precip_error *choose_columns(struct settings *settings)
{
    struct column_list *columns = &settings->report.columns;
    struct key_list *keys = &settings->report.table.keys;
    bool wanted[COLUMN_KEY] = {true, true, settings->samples, settings->period};
    for (enum column_kind kind = 0; kind < COLUMN_KEY && !settings->fields; kind++)
        if (wanted[kind])
            column_list_add(columns, (struct column){kind, NULL});
    PRECIP_TRY(column_list_parse(settings->fields ?: "", columns, keys));
    PRECIP_TRY(column_list_parse(settings->sort ?: keys->len ? "" : default_keys(settings), columns, keys));
    settings->input.profile.by_cpu = key_list_needs_cpu(keys);
    return keys->len ? NULL : key_list_parse("", keys);
}

static struct precip_error *choose_stacks(struct settings *settings)
{
    struct report_options *report = &settings->report;
    report->graph = GRAPH_DEFAULTS;
    report->graph.threshold = report->percent_limit ?: report->graph.threshold;
    PRECIP_TRY(graph_options_parse(settings->call_graph ?: "", &report->graph));
    report->table.by_samples = report->graph.value == VALUE_COUNT;
    if (settings->inverted)
        report->graph.order = ORDER_CALLER;
    if (settings->json || report->table.branches)
        report->graph.style = GRAPH_NONE;
    bool by_default = !settings->json && !report->table.by_latency &&
                      column_list_holds(&report->columns, (struct column){COLUMN_CHILDREN, NULL});
    report->table.children = settings->children ? settings->children == SWITCH_ON : by_default;
    report->table.inlines = settings->inlines != SWITCH_OFF;
    settings->input.profile.stacks = report->table.children || report->graph.style != GRAPH_NONE;
    return NULL;
}

/* --header-only and --stats need no profile. */
static struct precip_error *describe_files(const struct settings *settings)
{
    size_t count;
    const char *const *paths = input_paths(&settings->input, &count);
    precip_auto(json_object) *result = json_object_new_object();
    struct json_object *files = json_set_array(result, "files");
    for (size_t i = 0; i < count; i++) {
        precip_auto(reader) *reader = NULL;
        PRECIP_TRY(reader_open(paths[i], &reader));
        struct json_object *file = json_push_object(files);
        if (settings->header || settings->header_only)
            settings->json ? file_header_add_json(file, reader) : file_header_print(output_paged().out, reader);
        if (settings->stats) {
            reader_skip_to_end(reader);
            settings->json ? file_stats_add_json(file, reader) : file_stats_print(output_paged().out, reader);
        }
    }
    if (settings->json)
        json_print(stdout, precip_move(&result));
    return NULL;
}

static struct precip_error *print_json(const struct settings *settings, struct profile *profile)
{
    precip_auto(json_object) *result = json_object_new_object();
    struct json_object *files = settings->header ? json_set_array(result, "files") : NULL;
    for (size_t i = 0; files && i < profile->sources.len; i++)
        file_header_add_json(json_push_object(files), profile_reader(profile, i));
    PRECIP_TRY(report_add_json(result, profile, &settings->report));
    json_print(stdout, precip_move(&result));
    return NULL;
}

static struct precip_error *print_text(const struct settings *settings, struct profile *profile)
{
    struct screen screen = output_paged_in(settings->colour);
    for (size_t i = 0; settings->header && i < profile->sources.len; i++)
        file_header_print(screen.out, profile_reader(profile, i));
    return report_print(&screen, profile, &settings->report);
}

static struct precip_error *browse(struct settings *settings, struct profile *profile)
{
    struct tui_options options = {
        .command = "report",
        .percent_limit = settings->report.percent_limit,
        .show_samples = column_list_holds(&settings->report.columns, (struct column){COLUMN_SAMPLES, NULL}),
        .show_period = column_list_holds(&settings->report.columns, (struct column){COLUMN_PERIOD, NULL}),
        .callers_first = settings->report.graph.order ? settings->report.graph.order == ORDER_CALLEE
                                                      : !settings->report.table.children,
    };
    PRECIP_TRY(profile_find_event(profile, NULL, &settings->report.table.event));
    return tui_report(profile, &settings->report.table, &options);
}

static struct precip_error *run(void *given, __attribute__((unused)) char **operands,
                                __attribute__((unused)) int *status)
{
    struct settings *settings = given;
    precip_auto(profile) *profile = NULL;
    if (settings->header_only || settings->stats)
        return describe_files(settings);
    settings->report.group = settings->group == SWITCH_ON;
    settings->report.table.relative = settings->percentage == PERCENTAGE_RELATIVE;
    PRECIP_TRY(choose_columns(settings));
    PRECIP_TRY(choose_stacks(settings));
    bool wants_text = settings->stdio || settings->header || settings->report.quiet || settings->report.separator ||
                      settings->report.group;
    bool browses = !settings->json && (settings->tui || (!wants_text && output_is_interactive()));
    settings->input.profile.by_function = !browses && key_list_is_coarse(&settings->report.table.keys);
    PRECIP_TRY(input_load(&settings->input, &profile));
    PRECIP_TRY(hit_filter_check(&settings->report.table.filter, profile));
    if (browses)
        return browse(settings, profile);
    return settings->json ? print_json(settings, profile) : print_text(settings, profile);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"stdio", 0, OPTION_FLAG, SETTING(stdio), .help = "print text, also on a terminal"},
    {"stdio-color", 0, OPTION_CHOICE, SETTING(colour), COLOUR_CHOICES, "when text has colour; auto means on a terminal",
     "always"},
    {"tui", 0, OPTION_FLAG, SETTING(tui), .help = "browse in the terminal, which is the default there"},
    {"json", 0, OPTION_FLAG, SETTING(json), .help = "print one JSON object"},
    {"sort", 's', OPTION_TEXT, SETTING(sort), "KEYS",
     .help = "group by these: comm, dso, symbol, srcline, srcfile, symoff, pid, tid, tgid, cpu, type, typeoff, "
             "typecln, mem and more"},
    {"fields", 'F', OPTION_TEXT, SETTING(fields), "COLUMNS",
     .help = "overhead, overhead_children, sample, period and sort keys, in order"},
    {"show-nr-samples", 'n', OPTION_FLAG, SETTING(samples), .help = "add a column of sample counts"},
    {"show-total-period", 0, OPTION_FLAG, SETTING(period), .help = "add a column of event counts"},
    {"percent-limit", 0, OPTION_NUMBER, SETTING(report.percent_limit), "PERCENT",
     .help = "leave out rows below this share"},
    {"percentage", 0, OPTION_CHOICE, SETTING(percentage), "absolute|relative",
     .help = "shares of the whole event, or of the samples that pass the filters"},
    {"hide-unresolved", 'U', OPTION_FLAG, SETTING(report.table.filter.named_only),
     .help = "leave out code without a symbol"},
    {"symbol-filter", 0, OPTION_TEXT, SETTING(report.table.filter.symbol_part), "TEXT",
     .help = "only functions whose names hold this"},
    {"group", 0, OPTION_SWITCH, SETTING(group), .help = "print one table, with a column for each event"},
    {"children", 0, OPTION_SWITCH, SETTING(children),
     .help = "add callees' samples to their callers; on for text with stacks"},
    {"call-graph", 'g', OPTION_TEXT, SETTING(call_graph), "HOW",
     "graph, fractal, flat, folded or none; caller or callee; a threshold in percent; a limit on lines; percent, "
     "period or count",
     "graph"},
    {"max-stack", 0, OPTION_COUNT, SETTING(report.table.max_stack), "N",
     .help = "count only the innermost N addresses of a stack"},
    {"inverted", 'G', OPTION_FLAG, SETTING(inverted), .help = "the same as -g caller"},
    {"inline", 0, OPTION_SWITCH, SETTING(inlines), .help = "show inlined functions as frames; on by default"},
    {"branch-stack", 'b', OPTION_FLAG, SETTING(report.table.branches),
     .help = "count the recorded branches instead of samples"},
    {"mem-mode", 0, OPTION_FLAG, SETTING(report.table.by_latency),
     .help = "weigh samples by latency, and sort by data source and address"},
    {"field-separator", 't', OPTION_TEXT, SETTING(report.separator), "TEXT",
     .help = "part columns by this, without padding"},
    {"header", 0, OPTION_FLAG, SETTING(header), .help = "start with what the recording says of itself"},
    {"header-only", 0, OPTION_FLAG, SETTING(header_only), .help = "print only that"},
    {"stats", 0, OPTION_FLAG, SETTING(stats), .help = "print only how many records of each type there are"},
    {"quiet", 'q', OPTION_FLAG, SETTING(report.quiet), .help = "print the rows only"},
    {0},
};

const struct command command_report = {
    .name = "report",
    .summary = "show where a recording's samples fall",
    .description = "Groups the samples of a recording by command, shared object and function, or by other keys. Each "
                   "sample counts for the instruction that is blamed for it, and a summary says how far to trust that.",
    .examples = "precip report  # browse perf.data\n"
                "precip report --stdio --no-children -s srcline  # the hottest source lines\n"
                "precip report --no-children -g callee -S memcpy  # who calls memcpy\n"
                "precip report -s type,typeoff  # the hottest struct fields",
    .groups = (const struct option_group[]){{input_file_options, SETTING(input)},
                                            {options, 0},
                                            {filter_options, SETTING(report.table.filter)},
                                            {input_range_options, SETTING(input)},
                                            {input_code_options, SETTING(input)},
                                            {input_verbose_options, SETTING(input)},
                                            {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
