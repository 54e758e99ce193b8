/* system:event with globs, and the probes that become tracepoints. */
#include <fnmatch.h>

#include "base/file.h"
#include "event/list.h"

static bool is_glob(const char *pattern)
{
    return strpbrk(pattern, "*?[");
}

/* A plain name needs no search. */
static const char *const *candidates(struct precip_pool *pool, const char *folder, const char *const *pattern)
{
    return is_glob(*pattern) ? precip_pool_folder(pool, folder) : pattern;
}

struct precip_error *precip_tracepoints_visit(struct precip_event_list *list, const char *systems, const char *events,
                                              precip_visitor *visit, void *context)
{
    precip_scoped(precip_pool_fini) struct precip_pool pool = {0};
    const char *tracefs, *system_pattern[] = {systems, NULL}, *event_pattern[] = {events, NULL};
    PRECIP_TRY(precip_event_list_tracefs(list, &tracefs));
    const char *root = precip_pool_format(&pool, "%s/events", tracefs);
    for (const char *const *system = candidates(&pool, root, system_pattern); *system; system++) {
        if (fnmatch(systems, *system, 0))
            continue;
        const char *folder = precip_pool_format(&pool, "%s/%s", root, *system);
        for (const char *const *event = candidates(&pool, folder, event_pattern); *event; event++)
            if (!fnmatch(events, *event, 0) && !access(precip_pool_format(&pool, "%s/%s/id", folder, *event), F_OK))
                visit(context, &(struct precip_event_info){PRECIP_KIND_TRACEPOINT,
                                                           precip_pool_format(&pool, "%s:%s", *system, *event), "",
                                                           "tracepoint", "", "", "", 1});
    }
    return pool.exhausted ? precip_error_nomem() : NULL;
}

static struct precip_error *set_tracepoint(struct precip_event_list *list, struct precip_event_spec *spec,
                                           const char *tracepoint)
{
    long long id = precip_read_number(-1, "%s/events/%s/id", list->tracefs.path, tracepoint);
    if (id < 0)
        return precip_error_new(EACCES, "cannot read the id of %s in tracefs; run as root", tracepoint);
    spec->tracepoint = tracepoint;
    spec->attr.config = id;
    return NULL;
}

struct matches {
    struct precip_event_list *list;
    const struct precip_name *name;
    bool by_glob;
    size_t count;
    struct precip_error *error;
};

static struct precip_error *add_tracepoint(struct matches *matches, const char *found)
{
    struct precip_event_list *list = matches->list;
    const char *modifiers = matches->name->modifiers, *name = matches->name->text;
    int system_length = (int)strcspn(found, ":");
    struct precip_event_spec *spec;
    if (matches->by_glob)
        name = precip_pool_format(&list->pool, "%s%s%s", found, *modifiers ? ":" : "", modifiers);
    list->requests += matches->count++ > 0;
    PRECIP_TRY(precip_list_add(list, name, "tracepoint", PERF_TYPE_TRACEPOINT, &spec));
    return set_tracepoint(list, spec,
                          precip_pool_format(&list->pool, "%.*s/%s", system_length, found, found + system_length + 1));
}

static void add_match(void *context, const struct precip_event_info *info)
{
    struct matches *matches = context;
    if (!matches->error && *info->name)
        matches->error = add_tracepoint(matches, info->name);
}

struct precip_error *precip_name_tracepoint(struct precip_event_list *list, struct precip_name *name, char *rest)
{
    precip_name_add_modifiers(list, name, precip_name_next_field(rest));
    struct matches matches = {list, name, .by_glob = is_glob(name->head) || is_glob(rest)};
    precip_auto(precip_error) *error = precip_tracepoints_visit(list, name->head, rest, add_match, &matches);
    if (matches.error || error)
        return matches.error ? matches.error : precip_move(&error);
    if (matches.count)
        return NULL;
    return precip_name_unknown(list, precip_pool_format(&list->pool, "%s:%s", name->head, rest),
                               PRECIP_KIND_TRACEPOINT);
}

bool precip_name_is_probe(const char *text)
{
    static const char *const prefixes[] = {"uprobe:", "uretprobe:", "kprobe:", "kretprobe:"};
    for (size_t i = 0; i < PRECIP_COUNT(prefixes); i++)
        if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

static struct precip_error *find_offset(struct precip_event_list *list, struct precip_probe_site *site)
{
    if (precip_parse_number(site->symbol, &site->offset))
        return NULL;
    if (!list->options.resolve)
        return precip_error_new(ENOTSUP, "this program cannot look up symbols; give an offset in the file");
    return list->options.resolve(list->options.context, site->file, site->symbol, &site->offset);
}

struct precip_error *precip_name_probe(struct precip_event_list *list, struct precip_name *name, char *rest)
{
    bool in_kernel = *name->head == 'k';
    char *symbol = in_kernel ? rest : precip_name_next_field(rest);
    struct precip_probe_site site = {in_kernel ? NULL : rest, 0, symbol, strstr(name->head, "ret")};
    /* Blanks would let a name add arguments or whole definitions of its own. */
    if (!symbol || !*symbol || !*rest || (in_kernel && strpbrk(symbol, " \t\n\r\f\v#")))
        return precip_error_new(EINVAL, "write a probe as uprobe:PATH:FUNCTION or kprobe:FUNCTION");
    precip_name_add_modifiers(list, name, precip_name_next_field(symbol));
    if (!in_kernel)
        PRECIP_TRY(find_offset(list, &site));

    const char *tracefs;
    struct precip_event_spec *spec;
    PRECIP_TRY(precip_event_list_tracefs(list, &tracefs));
    PRECIP_TRY(precip_list_add(list, name->text, "tracepoint", PERF_TYPE_TRACEPOINT, &spec));
    PRECIP_TRY(precip_probe_define(tracefs, &site, &spec->origin->probe));
    return set_tracepoint(list, spec, precip_probe_tracepoint(spec->origin->probe));
}
