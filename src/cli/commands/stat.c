#include "view/stat.h"

#include <fcntl.h>
#include <time.h>

#include "cli/event_options.h"
#include "cli/output.h"
#include "cli/pmus.h"
#include "cli/target_options.h"
#include "record/counting.h"

struct settings {
    struct event_settings events;
    struct counting_options counting;
    const char *separator, *output;
    bool json, append;
    enum option_switch big_numbers, scale;
};

/** The file is emptied only when there is something to put in it, so a mistyped command costs no earlier result. */
struct destination {
    const struct settings *settings;
    struct stat_view view;
    time_t started;
    bool begun;
};

static void destination_fini(struct destination *destination)
{
    precip_cleanup_file(&destination->view.out);
    stat_view_fini(&destination->view);
}

static struct precip_error *destination_open(struct destination *destination, const struct settings *settings)
{
    const char *path = settings->output, *separator = settings->separator;
    *destination = (struct destination){.settings = settings, .started = time(NULL)};
    destination->view = (struct stat_view){
        /* Unlike stderr itself, a copy is buffered. */
        .out = path ? fopen(path, "ae") : fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO), "w"),
        .separator = separator && !strcmp(separator, "\\t") ? "\t" : separator,
        .json = settings->json,
        .plain_numbers = settings->big_numbers == SWITCH_OFF,
        .without_comments = path,
    };
    return destination->view.out ? NULL : precip_error_errno("cannot write %s", path ?: "to stderr");
}

static void begin(struct destination *destination, const struct counts *counts)
{
    const struct settings *settings = destination->settings;
    if (destination->begun || !settings->output)
        return;
    destination->begun = true;
    precip_vec_each (note, &counts->notes)
        say("%s", *note);
    if (!settings->append && ftruncate(fileno(destination->view.out), 0) && errno != EINVAL)
        say("cannot empty %s: %s", settings->output, strerror(errno));
    if (!settings->json)
        fprintf(destination->view.out, "# started on %s\n", ctime(&destination->started));
}

static bool show_interval(void *context, const struct counts *counts)
{
    struct destination *destination = context;
    begin(destination, counts);
    stat_view_interval(&destination->view, counts);
    return !fflush(destination->view.out);
}

static struct precip_error *run(void *given, char **operands, int *status)
{
    struct settings *settings = given;
    precip_auto(precip_event_list) *events = NULL;
    precip_scoped(destination_fini) struct destination destination = {0};
    precip_scoped(counts_fini) struct counts counts = {0};
    if (settings->json && settings->separator)
        return precip_error_new(EINVAL, "--json cannot be combined with -x");
    if (settings->output && !strcmp(settings->output, "-"))
        settings->output = NULL;
    settings->counting.unscaled = settings->scale == SWITCH_OFF;
    settings->counting.on_interval = show_interval;
    settings->counting.context = &destination;

    PRECIP_TRY(event_settings_list(&settings->events, &events));
    PRECIP_TRY(destination_open(&destination, settings));
    PRECIP_TRY(counting_run(&settings->counting, events, operands, &counts, status));
    begin(&destination, &counts);
    stat_view_end(&destination.view, &counts);
    if (fflush(destination.view.out) || ferror(destination.view.out))
        return precip_error_errno("cannot write %s", settings->output ?: "to stderr");
    return NULL;
}

#define AT(member) offsetof(struct settings, member)

static const struct cli_option options[] = {
    {"detailed", 'd', OPTION_REPEAT, AT(counting.detail), .help = "add cache events; up to three times for more"},
    {"null", 'n', OPTION_FLAG, AT(counting.no_events), .help = "count nothing, and only time the command"},
    {"repeat", 'r', OPTION_COUNT, AT(counting.runs), "N",
     .help = "run N times, and show means and their errors; 0 until Ctrl-C"},
    {"interval-print", 'I', OPTION_COUNT, AT(counting.interval_ms), "MS",
     .help = "show the counts of every MS milliseconds"},
    {"interval-count", 0, OPTION_COUNT, AT(counting.max_intervals), "N", .help = "stop after N intervals"},
    {"delay", 'D', OPTION_COUNT, AT(counting.delay_ms), "MS", .help = "start counting after MS milliseconds"},
    {"timeout", 0, OPTION_COUNT, AT(counting.timeout_ms), "MS", .help = "stop after MS milliseconds"},
    {"no-aggr", 'A', OPTION_FLAG, AT(counting.per_cpu), .help = "show each CPU apart"},
    {"per-thread", 0, OPTION_FLAG, AT(counting.per_thread), .help = "show each thread of -p or -t apart"},
    {"scale", 0, OPTION_SWITCH, AT(scale), .help = "estimate the counts of events that ran part of the time (default)"},
    {"big-num", 'B', OPTION_SWITCH, AT(big_numbers), .help = "put commas between thousands (default)"},
    {"field-separator", 'x', OPTION_TEXT, AT(separator), "TEXT", .help = "print columns for scripts, parted by TEXT"},
    {"json", 'j', OPTION_FLAG, AT(json), .help = "print one JSON object"},
    {"json-output", 0, OPTION_FLAG, AT(json), .help = "perf's name for --json"},
    {"output", 'o', OPTION_PATH, AT(output), "FILE", .help = "write to FILE, not to stderr"},
    {"append", 0, OPTION_FLAG, AT(append), .help = "add to the file of -o"},
    {0},
};

const struct command command_stat = {
    .name = "stat",
    .summary = "count events while a command runs",
    .operands = "[--] [COMMAND [ARG...]]",
    .description = "Counts events for a command and its children, for running processes, or for the whole system. "
                   "With -p, -t, -a, -C or -G, a command only says for how long. The counts go to stderr, and the exit "
                   "status is the command's.\n\n"
                   "Where perf_event_open is denied, CPU time, faults, context switches, I/O and peak memory are taken "
                   "from /proc.",
    .examples = "precip stat -- make  # the default table\n"
                "precip stat -r 10 -e '{cycles,instructions}' -- ./bench  # a group, with the spread of ten runs\n"
                "precip stat -I 1000 -x, -p 1234  # columns for a script, every second",
    .groups = (const struct option_group[]){{event_options, AT(events)},
                                            {target_options, AT(counting.targets)},
                                            {options, 0},
                                            {pmu_options, AT(events.pmus)},
                                            {0}},
    .operands_end_options = true,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.counting.runs = 1},
    .run = run,
};
