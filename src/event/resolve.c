/* From one event's name to its specs. */
#include "base/suggest.h"
#include "event/list.h"

char *precip_name_next_field(char *field)
{
    char *colon = strchr(field, ':');
    while (colon && colon[1] == ':')
        colon = strchr(colon + 2, ':');
    if (!colon)
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static struct precip_error *add_generic(struct precip_event_list *list, const struct precip_name *name,
                                        const struct perf_event_attr *generic)
{
    static const precip_source_list no_cores;
    bool hardware = precip_generic_is_hardware(generic);
    const precip_source_list *cores = hardware ? precip_sources_hybrid(list) : &no_cores;
    for (size_t i = 0; i < MAX(cores->len, 1); i++) {
        struct precip_event_spec *spec;
        PRECIP_TRY(precip_list_add(list, name->text, hardware ? "cpu" : "software", generic->type, &spec));
        spec->attr.config = generic->config;
        if (cores->len)
            precip_spec_bind_to_core(spec, cores->items[i]);
    }
    return NULL;
}

static struct precip_error *add_on_source(struct precip_event_list *list, const struct precip_name *name,
                                          const struct precip_source *source, const char *terms)
{
    struct precip_event_spec *spec;
    PRECIP_TRY(precip_list_add(list, name->text, source->name, source->type, &spec));
    precip_spec_set_source(spec, source);
    return precip_terms_apply(list, source, terms, spec);
}

/* A PMU's event without the PMU, as in tsc for msr/tsc/. Adds nothing if no PMU has it. */
static struct precip_error *add_alias(struct precip_event_list *list, const struct precip_name *name, unsigned where)
{
    precip_scoped(precip_vec_fini) precip_source_list sources = {0};
    const char *terms = precip_pool_format(&list->pool, "%s,%s", name->head, name->terms ? name->terms : "");
    precip_sources_match(list, where, "*", &sources);
    precip_vec_each (source, &sources) {
        if (!precip_source_event(*source, name->head))
            continue;
        PRECIP_TRY(add_on_source(list, name, *source, terms));
        /* Unlike the instances of an uncore PMU, two drivers do not count parts of one whole. */
        if (where == PRECIP_SOURCES_DRIVERS)
            break;
    }
    return NULL;
}

static struct precip_error *add_by_pmu(struct precip_event_list *list, const struct precip_name *name)
{
    const struct precip_source *exact = precip_source_find(list, name->head);
    if (exact)
        return add_on_source(list, name, exact, name->terms);
    precip_scoped(precip_vec_fini) precip_source_list sources = {0};
    precip_sources_match(list, PRECIP_SOURCES_ALL, name->head, &sources);
    precip_vec_each (source, &sources)
        PRECIP_TRY(add_on_source(list, name, *source, name->terms));
    return NULL;
}

static struct precip_error *unknown_pmu(struct precip_event_list *list, const char *typed)
{
    precip_scoped(precip_vec_fini) precip_source_list sources = {0};
    struct precip_suggestion suggestion = {.typed = typed};
    precip_sources_match(list, PRECIP_SOURCES_ALL, "*", &sources);
    precip_vec_each (source, &sources)
        precip_suggestion_offer(&suggestion, (*source)->name);
    return precip_error_new(ENOENT, "this machine has no PMU '%s'%s", typed,
                            precip_name_hint(list, suggestion.best, "; `precip list pmu` shows those it has"));
}

static struct precip_error *add_described(struct precip_event_list *list, const struct precip_name *name)
{
    size_t length = list->specs.len;
    if (name->terms)
        PRECIP_TRY(add_by_pmu(list, name));
    if (list->specs.len == length)
        PRECIP_TRY(add_alias(list, name, PRECIP_SOURCES_DRIVERS));
    if (list->specs.len == length)
        PRECIP_TRY(add_alias(list, name, PRECIP_SOURCES_SYSFS));
    if (list->specs.len > length)
        return NULL;
    if (name->terms)
        return unknown_pmu(list, name->head);
    return precip_name_unknown(list, name->head, ~(PRECIP_KIND_TRACEPOINT | PRECIP_KIND_PATTERN));
}

struct precip_error *precip_name_resolve(struct precip_event_list *list, struct precip_name *name)
{
    struct perf_event_attr generic = {0};
    size_t first = list->specs.len;
    char *rest = precip_name_next_field(name->head);
    bool is_generic = precip_generic_parse(name->head, &generic);
    if (rest && precip_name_is_probe(name->text)) {
        PRECIP_TRY(precip_name_probe(list, name, rest));
    } else if (rest && !strcmp(name->head, "mem")) {
        PRECIP_TRY(precip_name_breakpoint(list, name, rest));
    } else if (rest && !is_generic && !precip_modifiers_valid(rest)) {
        PRECIP_TRY(precip_name_tracepoint(list, name, rest));
    } else {
        precip_name_add_modifiers(list, name, rest);
        if (!is_generic)
            return add_described(list, name);
        PRECIP_TRY(add_generic(list, name, &generic));
    }
    for (size_t i = first; name->terms && i < list->specs.len; i++)
        PRECIP_TRY(precip_terms_apply(list, NULL, name->terms, list->specs.items[i]));
    return NULL;
}

void precip_name_add_modifiers(struct precip_event_list *list, struct precip_name *name, const char *modifiers)
{
    if (modifiers)
        name->modifiers = precip_pool_format(&list->pool, "%s%s", modifiers, name->modifiers);
}
