#include <fnmatch.h>

#include "cli/output.h"
#include "cli/pmus.h"
#include "precip/event.h"
#include "view/json.h"

enum { NAME_COLUMNS = 42 };

struct settings {
    bool json, names_only, details, no_descriptions;
    const char *only_pmu;
    word_list pmus;
};

static const struct kind {
    enum precip_event_kind kind;
    const char *word, *short_word, *heading;
} kinds[] = {
    {PRECIP_KIND_HARDWARE, "hardware", "hw", "Hardware events"},
    {PRECIP_KIND_SOFTWARE, "software", "sw", "Software events"},
    {PRECIP_KIND_CACHE, "hwcache", "cache", "Hardware cache events"},
    {PRECIP_KIND_PMU, "pmu", "pmu", "Events of the kernel's PMUs"},
    {PRECIP_KIND_DRIVER, "driver", "driver", "Events of drivers that run inside precip"},
    {PRECIP_KIND_PATTERN, "pattern", "pattern", "Other ways to name an event"},
    {PRECIP_KIND_TRACEPOINT, "tracepoint", "tracepoint", "Tracepoints"},
};

struct listing {
    const struct settings *settings;
    struct precip_event_list *list;
    unsigned kinds_asked; /* listed whole */
    word_list patterns;
    struct screen screen;
    struct json_object *json_events;
    const struct kind *kind, *kind_shown;
    size_t shown, unusable;
};

static void listing_fini(struct listing *listing)
{
    precip_event_list_free(listing->list);
    precip_vec_fini(&listing->patterns);
}

static void add_operand(struct listing *listing, const char *operand)
{
    for (const struct kind *kind = kinds; kind < kinds + PRECIP_COUNT(kinds); kind++)
        if (!strcmp(operand, kind->word) || !strcmp(operand, kind->short_word)) {
            listing->kinds_asked |= kind->kind;
            return;
        }
    precip_vec_push(&listing->patterns, operand);
}

static bool matches(const char *pattern, const char *name)
{
    return strpbrk(pattern, "*?[") ? !fnmatch(pattern, name, FNM_CASEFOLD) : strcasestr(name, pattern) != NULL;
}

static bool is_wanted(const struct listing *listing, const struct precip_event_info *info)
{
    if (listing->settings->only_pmu && !matches(listing->settings->only_pmu, info->pmu))
        return false;
    precip_vec_each (pattern, &listing->patterns)
        if (matches(*pattern, info->name) || (*info->alias && matches(*pattern, info->alias)))
            return true;
    return listing->kinds_asked ? listing->kinds_asked & info->kind : !listing->patterns.len;
}

/* Only opening a generic hardware event shows whether this processor has it. */
static bool can_be_opened(struct precip_event_list *list, const char *name)
{
    size_t first = precip_event_list_length(list);
    precip_error_free(precip_event_list_parse(list, name));
    bool opened = false;
    for (size_t i = first; i < precip_event_list_length(list) && !opened; i++) {
        struct precip_event_spec *spec = precip_event_list_at(list, i);
        struct precip_event *event;
        spec->attr.disabled = true;
        precip_error_free(precip_spec_open(spec, PRECIP_THIS_THREAD, PRECIP_ANY_CPU, NULL, &event));
        opened = event;
        precip_event_close(event);
    }
    return opened;
}

static void add_json(struct listing *listing, const struct precip_event_info *info)
{
    struct json_object *event = json_push_object(listing->json_events);
    const char *const members[][2] = {
        {"name", info->name}, {"kind", listing->kind->word},      {"pmu", info->pmu},           {"alias", info->alias},
        {"unit", info->unit}, {"description", info->description}, {"encoding", info->encoding},
    };
    for (size_t i = 0; i < PRECIP_COUNT(members); i++)
        if (*members[i][1])
            json_set_text(event, members[i][0], members[i][1]);
    if (info->scale != 1)
        json_object_object_add(event, "scale", json_object_new_double(info->scale));
}

static char *remark_of(const struct settings *settings, const struct precip_event_info *info)
{
    const char *description = settings->no_descriptions ? "" : info->description;
    const char *encoding = settings->details ? info->encoding : "";
    precip_autofree char *unit = *info->unit ? precip_format("(%s)", info->unit) : precip_strdup("");
    return precip_format("%s%s%s%s%s", description, *description && *unit ? " " : "", unit,
                         *encoding && (*description || *unit) ? " " : "", encoding);
}

static void print_row(struct listing *listing, const struct precip_event_info *info)
{
    const struct screen *screen = &listing->screen;
    if (listing->kind_shown != listing->kind)
        screen_printf(screen, STYLE_HEADING, "%s%s:\n", listing->kind_shown ? "\n" : "", listing->kind->heading);
    listing->kind_shown = listing->kind;
    precip_autofree char *name = precip_format("  %s%s%s", info->name, *info->alias ? " OR " : "", info->alias);
    precip_autofree char *remark = remark_of(listing->settings, info);
    precip_autofree char *safe_remark = text_safe(remark);
    text_put(screen->out, name, *remark ? NAME_COLUMNS : 0);
    if (*remark)
        screen_printf(screen, STYLE_DIM, "  %s", safe_remark);
    fputc('\n', screen->out);
}

static void show(void *context, const struct precip_event_info *info)
{
    struct listing *listing = context;
    if (!is_wanted(listing, info))
        return;
    if (info->kind & (PRECIP_KIND_HARDWARE | PRECIP_KIND_CACHE) && !can_be_opened(listing->list, info->name)) {
        listing->unusable++;
        return;
    }
    if (listing->json_events) {
        add_json(listing, info);
    } else if (!listing->settings->names_only) {
        print_row(listing, info);
    } else if (info->kind != PRECIP_KIND_PATTERN) {
        text_put(listing->screen.out, info->name, 0);
        fputc('\n', listing->screen.out);
    }
    listing->shown++;
}

static struct precip_error *show_kinds(struct listing *listing)
{
    for (const struct kind *kind = kinds; kind < kinds + PRECIP_COUNT(kinds); kind++) {
        bool asked = listing->kinds_asked & kind->kind;
        if (listing->kinds_asked && !asked && !listing->patterns.len)
            continue;
        listing->kind = kind;
        precip_auto(precip_error) *error = precip_event_list_catalog(listing->list, kind->kind, show, listing);
        if (error && asked)
            return precip_move(&error);
        if (error && !listing->settings->names_only && (!listing->patterns.len || !listing->shown))
            say("%s events are not listed: %s", kind->word, precip_error_message(error));
    }
    return NULL;
}

static struct precip_error *run(void *given, char **operands, __attribute__((unused)) int *status)
{
    const struct settings *settings = given;
    precip_scoped(listing_fini) struct listing listing = {.settings = settings};
    PRECIP_TRY(pmus_load(&settings->pmus));
    PRECIP_TRY(precip_event_list_new(NULL, &listing.list));
    for (char **operand = operands; *operand; operand++)
        add_operand(&listing, *operand);
    struct json_object *json = settings->json ? json_object_new_object() : NULL;
    if (json)
        listing.json_events = json_set_array(json, "events");
    else
        listing.screen = output_paged();
    struct precip_error *error = show_kinds(&listing);
    if (json)
        json_print(stdout, json);
    if (error || listing.shown || json)
        return error;
    if (listing.unusable)
        say("no such hardware event can be opened here; 'precip doctor' says why");
    else
        say("no event matches");
    return NULL;
}

static const struct cli_option options[] = {
    {"json", 'j', OPTION_FLAG, offsetof(struct settings, json), .help = "print one JSON object"},
    {"raw-dump", 0, OPTION_FLAG, offsetof(struct settings, names_only), .help = "print only the names"},
    {"details", 0, OPTION_FLAG, offsetof(struct settings, details), .help = "show the terms that a PMU's event sets"},
    {"no-desc", 0, OPTION_FLAG, offsetof(struct settings, no_descriptions), .help = "leave out the descriptions"},
    {"unit", 0, OPTION_TEXT, offsetof(struct settings, only_pmu), "PMU", .help = "list only this PMU's events"},
    {0},
};

const struct command command_list = {
    .name = "list",
    .summary = "list the events that -e accepts on this machine",
    .operands = "[KIND|PATTERN...]",
    .description = "Lists events by kind. Hardware and cache events appear only if they can be opened.\n\n"
                   "A KIND is hw, sw, cache, pmu, driver, pattern or tracepoint. Any other word is looked for in the "
                   "names, as a glob if it holds *, ? or [.",
    .examples = "precip list sw  # the kernel's software events\n"
                "precip list 'sched:*'  # the scheduler's tracepoints\n"
                "precip list --pmu ./wait_pmu.so driver  # the events of a driver of your own",
    .groups = (const struct option_group[]){{options, 0}, {pmu_options, offsetof(struct settings, pmus)}, {0}},
    .settings_size = sizeof(struct settings),
    .run = run,
};
