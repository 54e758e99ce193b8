/* Every name there is, for listing and for "did you mean". */
#include "base/suggest.h"
#include "event/list.h"

static const struct {
    const char *name, *pmu, *description;
} patterns[] = {
    {"rNNN", "cpu", "a raw event of the processor, in hexadecimal"},
    {"mem:ADDR[/LEN][:rwx]", "breakpoint", "accesses to an address"},
    {"mem:SYMBOL[/LEN][:rwx]", "breakpoint", "accesses to a variable, or calls of a function"},
    {"uprobe:PATH:SYMBOL", "tracepoint", "calls of a function in a program or library; uretprobe: its returns"},
    {"kprobe:SYMBOL", "tracepoint", "calls of a kernel function; kretprobe: its returns"},
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void visit_events(struct precip_pool *pool, const struct precip_source *source, precip_visitor *visit,
                         void *context)
{
    for (const struct precip_pmu_event *event = source->events; event->name; event++)
        visit(context, &(struct precip_event_info){
                           .kind = source->driver ? PRECIP_KIND_DRIVER : PRECIP_KIND_PMU,
                           .name = precip_pool_format(pool, "%s/%s/", source->name, event->name),
                           .alias = "",
                           .pmu = source->name,
                           .description = or_empty(event->description),
                           .encoding = precip_pool_format(pool, "%s/%s/", source->name, or_empty(event->terms)),
                           .unit = or_empty(event->unit),
                           .scale = event->scale > 0 ? event->scale : 1,
                       });
}

static void visit_formats(struct precip_pool *pool, const struct precip_source *source, precip_visitor *visit,
                          void *context)
{
    const char *terms = "";
    for (const struct precip_pmu_format *format = source->formats; format->name; format++)
        terms = precip_pool_format(pool, "%s%s%s=N", terms, *terms ? "," : "", format->name);
    if (*terms)
        visit(context,
              &(struct precip_event_info){PRECIP_KIND_PATTERN, precip_pool_format(pool, "%s/%s/", source->name, terms),
                                          "", source->name, "an event of this PMU, by its terms", "", "", 1});
}

struct precip_error *precip_event_list_catalog(struct precip_event_list *list, unsigned kinds, precip_visitor *visit,
                                               void *context)
{
    precip_scoped(precip_pool_fini) struct precip_pool pool = {0};
    precip_scoped(precip_vec_fini) precip_source_list sources = {0};
    unsigned where = (kinds & (PRECIP_KIND_DRIVER | PRECIP_KIND_PATTERN) ? PRECIP_SOURCES_DRIVERS : 0) |
                     (kinds & (PRECIP_KIND_PMU | PRECIP_KIND_PATTERN) ? PRECIP_SOURCES_SYSFS : 0);
    precip_generic_catalog(kinds, visit, context);
    precip_sources_match(list, where, "*", &sources);
    precip_vec_each (source, &sources)
        if (kinds & ((*source)->driver ? PRECIP_KIND_DRIVER : PRECIP_KIND_PMU))
            visit_events(&pool, *source, visit, context);
    if (kinds & PRECIP_KIND_PATTERN) {
        for (size_t i = 0; i < PRECIP_COUNT(patterns); i++)
            visit(context, &(struct precip_event_info){PRECIP_KIND_PATTERN, patterns[i].name, "", patterns[i].pmu,
                                                       patterns[i].description, "", "", 1});
        precip_vec_each (source, &sources)
            visit_formats(&pool, *source, visit, context);
    }
    if (pool.exhausted || list->pool.exhausted)
        return precip_error_nomem();
    return kinds & PRECIP_KIND_TRACEPOINT ? precip_tracepoints_visit(list, "*", "*", visit, context) : NULL;
}

const char *precip_name_hint(struct precip_event_list *list, const char *best, const char *otherwise)
{
    return best ? precip_pool_format(&list->pool, "; did you mean '%s'?", best) : otherwise;
}

struct search {
    struct precip_pool *pool;
    struct precip_suggestion suggestion;
};

/* `spelling` is compared, and `name` is suggested. Neither outlives the visit. */
static void offer(struct search *search, const char *spelling, const char *name)
{
    precip_suggestion_offer(&search->suggestion, spelling);
    if (search->suggestion.best == spelling)
        search->suggestion.best = precip_pool_format(search->pool, "%s", name);
}

static void offer_event(void *context, const struct precip_event_info *info)
{
    char bare[256];
    offer(context, info->name, info->name);
    if (*info->alias)
        offer(context, info->alias, info->alias);
    if (sscanf(info->name, "%*[^/]/%255[^/]", bare) == 1)
        offer(context, bare, info->name);
}

struct precip_error *precip_name_unknown(struct precip_event_list *list, const char *typed, unsigned kinds)
{
    struct search search = {&list->pool, {.typed = typed}};
    PRECIP_TRY(precip_event_list_catalog(list, kinds, offer_event, &search));
    return precip_error_new(ENOENT, "unknown event '%s'%s", typed,
                            precip_name_hint(list, search.suggestion.best, "; `precip list` shows the known ones"));
}
