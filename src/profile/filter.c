#include "profile/filter.h"

#include "base/suggest.h"

/* Names may hold commas themselves, so the list is searched and not split. */
bool name_list_holds(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

size_t function_name_stem(const char *name)
{
    static const char *const clone_marks[] = {".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.", " [clone "};
    size_t length = strlen(name);
    for (size_t i = 0; i < PRECIP_COUNT(clone_marks); i++) {
        const char *mark = strstr(name, clone_marks[i]);
        length = mark ? MIN(length, (size_t)(mark - name)) : length;
    }
    return length;
}

bool hit_filter_accepts_thread(const struct hit_filter *filter, struct profile *profile, thread_id id)
{
    struct thread thread = names_thread(profile->names, id);
    return (!filter->one_thread || thread.tid == filter->tid) &&
           (!filter->comms || name_list_holds(filter->comms, thread.comm));
}

bool hit_filter_accepts_function(const struct hit_filter *filter, struct profile *profile, function_id id)
{
    struct function function = names_function(profile->names, id);
    if (filter->symbols && !name_list_holds(filter->symbols, function.name))
        return false;
    if ((filter->named_only && !function.named) || (filter->symbol_part && !strstr(function.name, filter->symbol_part)))
        return false;
    return !filter->dsos || name_list_holds(filter->dsos, dso_name(function.binary)) ||
           (function.binary && name_list_holds(filter->dsos, binary_path(function.binary)));
}

bool hit_filter_accepts(const struct hit_filter *filter, struct profile *profile, const struct hit *hit)
{
    bool looks_at_code = filter->dsos || filter->symbols || filter->symbol_part || filter->named_only;
    return hit_filter_accepts_thread(filter, profile, hit->thread) &&
           (!looks_at_code ||
            hit_filter_accepts_function(filter, profile, names_function_at(profile->names, hit->place)));
}

struct name_search {
    const char *kind, *list;
    struct precip_suggestion nearest;
    bool found;
};

static struct name_search search_for(const char *kind, const char *list)
{
    return (struct name_search){kind, list, {.typed = list}, !list};
}

static void offer(struct name_search *search, const char *name)
{
    if (search->found || (search->found = name_list_holds(search->list, name)))
        return;
    size_t length = strlen(search->list);
    if (!strncmp(name, search->list, length) && function_name_stem(name) == length)
        search->nearest = (struct precip_suggestion){search->list, name, 0};
    precip_suggestion_offer(&search->nearest, name);
}

static struct precip_error *outcome(const struct name_search *search)
{
    if (search->found)
        return NULL;
    if (search->nearest.best)
        return precip_error_new(ENOENT, "no samples are in a %s named '%s'; did you mean '%s'?", search->kind,
                                search->list, search->nearest.best);
    return precip_error_new(ENOENT, "no samples are in a %s named '%s'; 'precip report' lists those that have some",
                            search->kind, search->list);
}

struct precip_error *hit_filter_check(const struct hit_filter *filter, struct profile *profile)
{
    struct name_search comm = search_for("command", filter->comms), dso = search_for("shared object", filter->dsos),
                       symbol = search_for("function", filter->symbols);
    for (thread_id thread = 0; !comm.found && thread < names_thread_count(profile->names); thread++)
        offer(&comm, names_thread(profile->names, thread).comm);
    offer(&dso, dso_name(NULL));
    for (size_t i = 0; !dso.found && i < binary_store_count(profile->store); i++) {
        offer(&dso, binary_name(binary_store_at(profile->store, i)));
        offer(&dso, binary_path(binary_store_at(profile->store, i)));
    }
    /* Inline frames cost debug information, so they are searched last. */
    for (int inlines = 0; inlines <= profile->options.stacks; inlines++) {
        for (place_id place = 0; !symbol.found && place < names_place_count(profile->names); place++) {
            struct frames frames = names_frames_at(profile->names, place, inlines);
            for (size_t i = 0; i < frames.len; i++)
                offer(&symbol, names_function(profile->names, frames.items[i].function).name);
        }
    }
    return outcome(&comm) ?: outcome(&dso) ?: outcome(&symbol);
}
