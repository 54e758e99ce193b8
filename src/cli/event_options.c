#include "cli/event_options.h"

#include "cli/pmus.h"
#include "record/symbol_events.h"

const struct cli_option event_options[] = {
    {"event", 'e', OPTION_LIST, offsetof(struct event_settings, events), "EVENT,...",
     .help = "use these events; 'precip list' names them"},
    {"filter", 0, OPTION_LIST, offsetof(struct event_settings, filters), "EXPRESSION",
     .help = "keep only the hits of the last -e that match"},
    {0},
};

/* The kernel lays the arguments out in order. */
static bool comes_before(const char *word, const char *other)
{
    return (uintptr_t)word < (uintptr_t)other;
}

struct precip_error *event_settings_list(const struct event_settings *settings, struct precip_event_list **list)
{
    const word_list *events = &settings->events, *filters = &settings->filters;
    PRECIP_TRY(pmus_load(&settings->pmus));
    PRECIP_TRY(symbol_events_list_new(list));
    for (size_t event = 0, filter = 0; event < events->len || filter < filters->len;) {
        if (filter == filters->len ||
            (event < events->len && comes_before(events->items[event], filters->items[filter])))
            PRECIP_TRY(precip_event_list_parse(*list, events->items[event++]));
        else if (event)
            PRECIP_TRY(precip_event_list_filter(*list, filters->items[filter++]));
        else
            return precip_error_new(EINVAL, "--filter must follow the -e that it applies to");
    }
    return NULL;
}
