#include "cli/record_options.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/suggest.h"
#include "cli/output.h"
#include "cli/pmus.h"

enum { MAX_STACK_BYTES = 65528, MAX_RING_SHIFT = 36, MAX_DELAY_MS = INT32_MAX };

#define AT(member) offsetof(struct record_settings, member)

const struct cli_option sampling_options[] = {
    {"freq", 'F', OPTION_TEXT, AT(frequency), "HZ", .help = "samples a second for each thread, or max (default: 4000)"},
    {"count", 'c', OPTION_TEXT, AT(period), "N", .help = "take a sample every N events"},
    {NULL, 'g', OPTION_FLAG, AT(stacks), .help = "record whole stacks, with or without frame pointers"},
    {"call-graph", 0, OPTION_TEXT, AT(call_graph), "METHOD",
     .help = "record stacks by dwarf[,BYTES] (as -g does), fp or lbr"},
    {"mmap-pages", 'm', OPTION_TEXT, AT(ring_pages), "PAGES[,AUX]",
     .help = "size of each CPU's ring buffer, in pages or with B, K, M or G"},
    {"all-user", 0, OPTION_FLAG, AT(user_only), .help = "sample user mode only"},
    {"all-kernel", 0, OPTION_FLAG, AT(kernel_only), .help = "sample kernel mode only"},
    {0},
};

const struct cli_option recording_options[] = {
    {"branch-any", 'b', OPTION_FLAG, AT(any_branch), .help = "record the last branches taken, where the processor can"},
    {"branch-filter", 'j', OPTION_TEXT, AT(branch_filter), "KIND,...",
     .help = "the same for some branches: any_call, any_ret, cond, ind_call, u, k..."},
    {"data", 'd', OPTION_FLAG, AT(addresses), .help = "record data addresses and where the data came from"},
    {"phys-data", 0, OPTION_FLAG, AT(physical_addresses), .help = "record physical data addresses"},
    {"weight", 'W', OPTION_FLAG, AT(weights), .help = "record latencies, where the event has them"},
    {"sample-cpu", 0, OPTION_FLAG, AT(sample_cpu), .help = "record the CPU of each sample"},
    {"timestamp", 'T', OPTION_FLAG, AT(timestamps), .help = "record the time of each sample (always on)"},
    {"switch-events", 0, OPTION_FLAG, AT(switch_events), .help = "record context switches"},
    {"inherit", 0, OPTION_FLAG, AT(inherit), .help = "with -t, follow the threads and processes that it starts"},
    {"delay", 'D', OPTION_COUNT, AT(delay_ms), "MS", .help = "start sampling after this many milliseconds"},
    {"clockid", 'k', OPTION_TEXT, AT(clock), "CLOCK", .help = "stamp samples with this clock (default: monotonic)"},
    {"no-buildid-cache", 'N', OPTION_FLAG, AT(forget_code), .help = "do not keep the code that ran in the cache"},
    {"quiet", 'q', OPTION_FLAG, AT(quiet), .help = "print nothing but errors"},
    {0},
};

struct named_value {
    const char *name;
    uint64_t value;
};

static const struct named_value BRANCH_KINDS[] = {
    {"u", PERF_SAMPLE_BRANCH_USER},
    {"k", PERF_SAMPLE_BRANCH_KERNEL},
    {"hv", PERF_SAMPLE_BRANCH_HV},
    {"any", PERF_SAMPLE_BRANCH_ANY},
    {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},
    {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
    {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},
    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
    {"call", PERF_SAMPLE_BRANCH_CALL},
    {"cond", PERF_SAMPLE_BRANCH_COND},
    {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},
    {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
    {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},
    {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
    {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
    {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES},
    {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
    {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},
    {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
    {0},
};

static const struct named_value CLOCKS[] = {
    {"monotonic", CLOCK_MONOTONIC},
    {"mono", CLOCK_MONOTONIC},
    {"monotonic_raw", CLOCK_MONOTONIC_RAW},
    {"raw", CLOCK_MONOTONIC_RAW},
    {"realtime", CLOCK_REALTIME},
    {"real", CLOCK_REALTIME},
    {"boottime", CLOCK_BOOTTIME},
    {"boot", CLOCK_BOOTTIME},
    {"tai", CLOCK_TAI},
    {0},
};

static const struct named_value STACK_METHODS[] = {
    {"dwarf", CALL_GRAPH_UNWIND}, {"fp", CALL_GRAPH_FP}, {"lbr", CALL_GRAPH_LBR}, {"none", CALL_GRAPH_NONE}, {0},
};

static struct precip_error *look_up(const struct named_value *table, const char *noun, const char *name,
                                    uint64_t *value)
{
    struct precip_suggestion suggestion = {.typed = name};
    for (const struct named_value *entry = table; entry->name; entry++) {
        precip_suggestion_offer(&suggestion, entry->name);
        if (!strcasecmp(entry->name, name)) {
            *value = entry->value;
            return NULL;
        }
    }
    if (suggestion.best)
        return precip_error_new(EINVAL, "'%s' is not a %s; did you mean %s?", name, noun, suggestion.best);
    return precip_error_new(EINVAL, "'%s' is not a %s; 'precip record --help' lists some", name, noun);
}

/* Returns what follows the number, or NULL if there is no number above zero. */
static const char *read_positive(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *number && !errno ? end : NULL;
}

static bool is_positive(const char *text, uint64_t *number)
{
    const char *rest = read_positive(text, number);
    return rest && !*rest;
}

static struct precip_error *resolve_rate(const struct record_settings *settings, struct record_options *options)
{
    if (settings->frequency && settings->period)
        return precip_error_new(EINVAL, "-F and -c cannot be combined: give a frequency or a period");
    if (settings->period && (!is_positive(settings->period, &options->period) || options->period > INT64_MAX))
        return precip_error_new(EINVAL, "-c takes a number of events above zero, not '%s'", settings->period);
    if (settings->frequency && !strcmp(settings->frequency, "max"))
        options->frequency_hz = UINT64_MAX;
    else if (settings->frequency && !is_positive(settings->frequency, &options->frequency_hz))
        return precip_error_new(EINVAL, "-F takes a frequency above zero, or max, not '%s'", settings->frequency);
    return NULL;
}

/* Rounds up to a power of two, as the kernel wants. Nothing leaves the default. */
static bool read_ring_size(const char *text, uint64_t *bytes)
{
    static const char UNITS[] = "BKMG";
    uint64_t wanted;
    const char *rest = text && *text ? read_positive(text, &wanted) : NULL;
    if (!rest)
        return !text || !*text;
    const char *unit = *rest ? strchr(UNITS, toupper((unsigned char)*rest)) : NULL;
    unsigned shift = unit ? 10 * (unit - UNITS) : __builtin_ctz(getpagesize());
    if ((*rest && (!unit || rest[1])) || wanted > UINT64_C(1) << (MAX_RING_SHIFT - shift))
        return false;
    for (*bytes = getpagesize(); *bytes < wanted << shift;)
        *bytes *= 2;
    return true;
}

static struct precip_error *resolve_rings(const char *text, struct record_options *options)
{
    precip_autofree char *copy = precip_strdup(text);
    char *aux = copy;
    const char *data = strsep(&aux, ",");
    if (!read_ring_size(data, &options->ring_bytes) || !read_ring_size(aux, &options->aux_bytes))
        return precip_error_new(EINVAL, "-m takes a number of pages, or a size such as 8M, not '%s'", text);
    return NULL;
}

static struct precip_error *resolve_stacks(const char *text, struct record_options *options)
{
    precip_autofree char *copy = precip_strdup(text);
    char *size = copy;
    uint64_t method = 0, number = 0;
    PRECIP_TRY(look_up(STACK_METHODS, "way to record stacks (dwarf, fp or lbr)", strsep(&size, ","), &method));
    options->call_graph = method;
    if (size && (!is_positive(size, &number) || number > MAX_STACK_BYTES))
        return precip_error_new(EINVAL, "--call-graph takes a size from 1 to %d, not '%s'", MAX_STACK_BYTES, size);
    if (size && method != CALL_GRAPH_UNWIND && method != CALL_GRAPH_FP)
        return precip_error_new(EINVAL, "--call-graph %s takes no size", copy);
    options->stack_limit = number;
    return NULL;
}

static struct precip_error *resolve_branches(const char *text, struct record_options *options)
{
    precip_autofree char *copy = precip_strdup(text);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        uint64_t kind = 0;
        PRECIP_TRY(look_up(BRANCH_KINDS, "kind of branch", name, &kind));
        options->branch_types |= kind;
    }
    if (!(options->branch_types & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
        options->branch_types |= PERF_SAMPLE_BRANCH_ANY;
    return NULL;
}

static struct precip_error *resolve_clock(const char *text, struct record_options *options)
{
    uint64_t clock = 0;
    if (strcmp(text, "0") != 0 && !is_positive(text, &clock))
        PRECIP_TRY(look_up(CLOCKS, "clock", text + (strncasecmp(text, "CLOCK_", 6) ? 0 : 6), &clock));
    options->clock = MIN(clock, INT32_MAX);
    options->clock_given = true;
    return NULL;
}

static struct precip_error *check_combinations(const struct record_options *options)
{
    if (options->user_only && options->kernel_only)
        return precip_error_new(EINVAL, "--all-user and --all-kernel cannot be combined");
    if (options->branch_types && options->call_graph == CALL_GRAPH_LBR)
        return precip_error_new(EINVAL, "--call-graph lbr takes up the branch records, so -b and -j cannot have them");
    if (options->delay_ms > MAX_DELAY_MS)
        return precip_error_new(EINVAL, "-D takes at most %d milliseconds", MAX_DELAY_MS);
    return NULL;
}

struct precip_error *record_settings_resolve(const struct record_settings *settings, struct record_options *options)
{
    *options = (struct record_options){
        .target = settings->target,
        .call_graph = settings->stacks ? CALL_GRAPH_UNWIND : CALL_GRAPH_NONE,
        .branch_types = settings->any_branch ? PERF_SAMPLE_BRANCH_ANY : 0,
        .extra_fields = (settings->addresses ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0) |
                        (settings->physical_addresses ? PERF_SAMPLE_PHYS_ADDR : 0) |
                        (settings->weights ? PERF_SAMPLE_WEIGHT : 0) | (settings->sample_cpu ? PERF_SAMPLE_CPU : 0),
        .delay_ms = settings->delay_ms,
        .user_only = settings->user_only,
        .kernel_only = settings->kernel_only,
        .switch_events = settings->switch_events,
        .forget_code = settings->forget_code,
        .notices = settings->quiet ? (struct precip_notices){0} : stderr_notices(),
    };
    options->target.no_inherit |= settings->target.tids && !settings->target.pids && !settings->inherit;
    PRECIP_TRY(resolve_rate(settings, options));
    PRECIP_TRY(settings->ring_pages ? resolve_rings(settings->ring_pages, options) : NULL);
    PRECIP_TRY(settings->call_graph ? resolve_stacks(settings->call_graph, options) : NULL);
    PRECIP_TRY(settings->branch_filter ? resolve_branches(settings->branch_filter, options) : NULL);
    PRECIP_TRY(settings->clock ? resolve_clock(settings->clock, options) : NULL);
    PRECIP_TRY(check_combinations(options));
    if (!settings->events.events.len && !settings->events.filters.len)
        return pmus_load(&settings->events.pmus);
    return event_settings_list(&settings->events, &options->events);
}

static void say_what_was_written(const struct record_result *result, const char *path)
{
    const struct recorder_totals *totals = &result->totals;
    precip_autofree char *amount =
        totals->aux_bytes ? precip_format("%" PRIu64 " bytes", totals->aux_bytes)
                          : precip_format("%" PRIu64 " sample%s", totals->samples, totals->samples == 1 ? "" : "s");
    precip_autofree char *kind = result->description ? precip_format(" (%s)", result->description) : precip_strdup("");
    say("wrote %s of %s%s to %s, %.3f MB", amount, result->events, kind, strcmp(path, "-") ? path : "stdout",
        result->bytes / 1e6);
}

struct precip_error *record_command(const struct record_settings *settings, char *const *argv,
                                    const struct record_output *output, bool announce, int *status)
{
    struct record_options options;
    struct record_result result = {0};
    struct precip_error *error = record_settings_resolve(settings, &options);
    options.target.stdout_taken = !strcmp(output->path, "-");
    error = error ?: record_to_output(&options, argv, output, &result);
    *status = result.status;
    if (!error && !settings->quiet && announce)
        say_what_was_written(&result, output->path);
    if (!error && result.totals.lost)
        precip_notice(&options.notices,
                      "%" PRIu64 " records were lost; sample less often (-F), or enlarge the rings (-m)",
                      result.totals.lost);
    precip_event_list_free(options.events);
    free(result.events);
    return error;
}
