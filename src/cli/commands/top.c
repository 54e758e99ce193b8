#include "base/clock.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/pmus.h"
#include "cli/record_options.h"
#include "cli/target_options.h"
#include "record/recorder.h"
#include "view/report.h"
#include "view/tui/tui.h"

#define DECAY (7.0 / 8) /* at each refresh, as in perf */
#define SHORTEST_DELAY_S 0.1
#define LONGEST_DELAY_S 86400.0
#define FIRST_SCREEN_NS (500 * PRECIP_NS_PER_MS)
enum { TURN_MS = 50 }; /* the keyboard and the recorder take turns */

struct settings {
    struct record_settings record;
    struct input_settings input;
    struct report_options report;
    const char *sort;
    double delay_s;
    uint64_t entries;
    enum option_switch children;
    bool stdio, tui, zero, samples;
};

struct top {
    const struct settings *settings;
    struct tui *tui; /* NULL for text */
    struct recorder *recorder;
    struct profile *profile;
    struct record_options options;
    uint64_t due_ns;
    bool reader_left;
};

static void top_fini(struct top *top)
{
    tui_free(top->tui);
    profile_free(top->profile);
    recorder_free(top->recorder);
    precip_event_list_free(top->options.events);
}

/* Nothing decays while the screen is frozen, so samples would pile up without bound. */
static struct precip_error *feed(void *context, const struct record *record)
{
    struct top *top = context;
    if (record->type != PERF_RECORD_SAMPLE || !top->tui || !tui_is_frozen(top->tui))
        profile_feed(top->profile, record);
    return NULL;
}

static void settle(struct profile *profile)
{
    profile_forget(profile);
    profile_settle(profile);
}

static struct precip_error *print_table(struct top *top)
{
    struct screen screen = output_screen(stdout);
    PRECIP_TRY(report_print(&screen, top->profile, &top->settings->report));
    putchar('\n');
    top->reader_left = !output_has_reader();
    return ferror(stdout) ? precip_error_errno("cannot write to stdout") : NULL;
}

static struct precip_error *refresh(struct top *top)
{
    top->due_ns = precip_now_ns() + (uint64_t)(top->settings->delay_s * PRECIP_NS_PER_S);
    settle(top->profile);
    if (top->tui)
        tui_refresh(top->tui);
    else
        PRECIP_TRY(print_table(top));
    profile_decay(top->profile, top->settings->zero ? 0 : DECAY);
    return NULL;
}

/* Returns when the targets end or the user leaves. */
static struct precip_error *watch(struct top *top)
{
    uint64_t delay_ns = (uint64_t)(top->settings->delay_s * PRECIP_NS_PER_S);
    top->due_ns = precip_now_ns() + (top->tui ? MIN(delay_ns, FIRST_SCREEN_NS) : delay_ns);
    while (!recorder_has_ended(top->recorder) && !top->reader_left && (!top->tui || tui_serve(top->tui, TURN_MS))) {
        PRECIP_TRY(recorder_step(top->recorder, top->tui ? 0 : TURN_MS));
        if (precip_now_ns() >= top->due_ns && !(top->tui && tui_is_frozen(top->tui)))
            PRECIP_TRY(refresh(top));
    }
    return NULL;
}

static struct precip_error *start(struct top *top, char *const *argv)
{
    const struct settings *settings = top->settings;
    PRECIP_TRY(record_settings_resolve(&settings->record, &top->options));
    /* First, so that the command's output is held back too. */
    if (settings->tui || (!settings->stdio && output_is_interactive()))
        PRECIP_TRY(tui_open(&(struct tui_options){.command = "top",
                                                  .live = true,
                                                  .show_samples = settings->samples,
                                                  .percent_limit = settings->report.percent_limit},
                            &top->tui));
    PRECIP_TRY(
        recorder_new(&top->options, argv, &(struct recorder_sink){.record = feed, .context = top}, &top->recorder));
    struct profile_options options = input_profile_options(&settings->input);
    options.stacks = top->options.call_graph != CALL_GRAPH_NONE;
    options.binaries.live = true;
    options.progress = NULL;
    PRECIP_TRY(profile_open_live(recorder_recording(top->recorder), &options, &top->profile));
    if (top->tui)
        tui_show_table(top->tui, top->profile, &settings->report.table);
    return recorder_start(top->recorder);
}

static struct precip_error *choose_table(struct settings *settings, bool has_command)
{
    struct report_options *report = &settings->report;
    struct target_options *target = &settings->record.target;
    if (settings->delay_s < SHORTEST_DELAY_S || settings->delay_s > LONGEST_DELAY_S)
        return precip_error_new(EINVAL, "-d takes from %g to %g seconds", SHORTEST_DELAY_S, LONGEST_DELAY_S);
    target->all_cpus |= !has_command && !target->pids && !target->tids && !target->cpus && !target->cgroups;
    settings->record.forget_code = true;

    report->max_rows = settings->entries;
    report->graph.style = GRAPH_NONE;
    report->table.children = settings->children != SWITCH_OFF;
    PRECIP_TRY(column_list_parse(settings->samples ? "overhead_children,overhead,sample" : "overhead_children,overhead",
                                 &report->columns, &report->table.keys));
    PRECIP_TRY(column_list_parse(settings->sort, &report->columns, &report->table.keys));
    settings->record.sample_cpu = settings->input.profile.by_cpu = key_list_needs_cpu(&report->table.keys);
    return report->table.keys.len ? NULL : key_list_parse("", &report->table.keys);
}

static struct precip_error *run(void *given, char **operands, int *status)
{
    PRECIP_TRY(choose_table(given, operands[0]));
    precip_scoped(top_fini) struct top top = {.settings = given};
    PRECIP_TRY(start(&top, operands));
    PRECIP_TRY(watch(&top));

    bool user_left = !recorder_has_ended(top.recorder);
    tui_free(precip_move(&top.tui));
    PRECIP_TRY(recorder_stop(top.recorder));
    int command_status = recorder_finish(top.recorder, false);
    if (user_left)
        return NULL;
    *status = command_status;
    settle(top.profile);
    return print_table(&top);
}

#define SETTING(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"stdio", 0, OPTION_FLAG, SETTING(stdio), .help = "print a table at each refresh, also on a terminal"},
    {"tui", 0, OPTION_FLAG, SETTING(tui), .help = "browse in the terminal, which is the default there"},
    {"delay", 'd', OPTION_NUMBER, SETTING(delay_s), "SECONDS", .help = "the time between refreshes (default: 2)"},
    {"zero", 'z', OPTION_FLAG, SETTING(zero), .help = "show only the samples since the last refresh"},
    {"entries", 'E', OPTION_COUNT, SETTING(entries), "N", .help = "print this many rows of text (default: 20)"},
    {"sort", 's', OPTION_TEXT, SETTING(sort), "KEYS", .help = "group by these, as in report (default: dso,symbol)"},
    {"children", 0, OPTION_SWITCH, SETTING(children), .help = "add callees' samples to their callers; on with -g"},
    {"show-nr-samples", 'n', OPTION_FLAG, SETTING(samples), .help = "add a column of sample counts"},
    {"percent-limit", 0, OPTION_NUMBER, SETTING(report.percent_limit), "PERCENT",
     .help = "leave out rows below this share"},
    {"comms", 0, OPTION_TEXT, SETTING(report.table.filter.comms), "LIST", .help = "only these commands"},
    {"dsos", 0, OPTION_TEXT, SETTING(report.table.filter.dsos), "LIST", .help = "only these shared objects"},
    {"symbols", 0, OPTION_TEXT, SETTING(report.table.filter.symbols), "LIST", .help = "only these functions"},
    {"hide_kernel_symbols", 'K', OPTION_FLAG, SETTING(record.user_only), .help = "the same as --all-user"},
    {"hide_user_symbols", 'U', OPTION_FLAG, SETTING(record.kernel_only), .help = "the same as --all-kernel"},
    {0},
};

const struct command command_top = {
    .name = "top",
    .summary = "watch the system, processes or a command live",
    .operands = "[--] [COMMAND [ARG...]]",
    .description =
        "Shows the screens of report and annotate while it samples, and writes no file. Without a command or "
        "a target it watches the whole system. Older samples lose an eighth of their weight at each "
        "refresh. When the targets end, the last table is printed as text.",
    .examples = "precip top  # the whole system\n"
                "precip top -g -p 1234  # a running process, with callers\n"
                "precip top --stdio -d 5 -z -- ./app  # a table for every five seconds",
    .groups = (const struct option_group[]){{options, 0},
                                            {event_options, SETTING(record.events)},
                                            {sampling_options, SETTING(record)},
                                            {target_options, SETTING(record.target)},
                                            {input_code_options, SETTING(input)},
                                            {pmu_options, SETTING(record.events.pmus)},
                                            {0}},
    .operands_end_options = true,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.sort = "dso,symbol", .delay_s = 2, .entries = 20},
    .run = run,
};
