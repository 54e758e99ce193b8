/*
 * The syntax of a list of events, and the groups that it makes.
 *
 *     list  = item {"," item}
 *     item  = event | [label] "{" event {"," event} "}" [":" modifiers]
 *     event = head ["/" terms "/"] [[":"] modifiers]
 */
#include <ctype.h>

#include "event/list.h"

enum { LONGEST_EVENT = 4096 };

#define BLANKS " \t\r\n"

struct member {
    struct precip_event_spec *spec;
    const char *modifiers;
};
typedef PRECIP_VEC(struct member) member_list;

/* Slashes in a probe's path, and the one before a breakpoint's length, enclose no terms. */
static const char *find_head_end(const char *event)
{
    if (precip_name_is_probe(event))
        return event + strcspn(event, ",}");
    const char *end = event + strcspn(event, ",{}/");
    if (!strncmp(event, "mem:", strlen("mem:")) && *end == '/' && isdigit((unsigned char)end[1]))
        end += 1 + strcspn(end + 1, ",{}/");
    return end;
}

static const char *find_closing_slash(const char *terms)
{
    bool quoted = false;
    for (; *terms && (quoted || *terms != '/'); terms++)
        quoted ^= *terms == '\'';
    return terms;
}

static char *copy_trimmed(struct precip_event_list *list, const char *start, const char *end)
{
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return precip_pool_format(&list->pool, "%.*s", (int)(end - start), start);
}

static const char *scan_modifiers(struct precip_event_list *list, const char **at)
{
    const char *start = *at + (**at == ':');
    *at = start + strcspn(start, ",{}");
    return copy_trimmed(list, start, MIN(*at, start + LONGEST_EVENT));
}

static struct precip_error *scan_event(struct precip_event_list *list, const char **at, struct precip_name *name)
{
    const char *start = *at + strspn(*at, BLANKS), *head_end = find_head_end(start);
    const char *closing = *head_end == '/' ? find_closing_slash(head_end + 1) : NULL;
    *at = closing ? closing : head_end;
    if (*at - start > LONGEST_EVENT)
        return precip_error_new(E2BIG, "an event's name may have at most %d characters", LONGEST_EVENT);
    if (closing && !*closing)
        return precip_error_new(EINVAL, "'%s' lacks the slash that ends its terms, as in cpu/event=0x3c/", start);
    *name = (struct precip_name){.head = copy_trimmed(list, start, head_end), .modifiers = ""};
    if (closing) {
        ++*at;
        name->terms = copy_trimmed(list, head_end + 1, closing);
        name->modifiers = scan_modifiers(list, at);
    }
    name->text = copy_trimmed(list, start, *at);
    if (**at == '{')
        return precip_error_new(EINVAL, "unexpected '{': a group follows a comma, and cannot hold another");
    return *name->head ? NULL : precip_error_new(EINVAL, "an event's name is missing");
}

static struct precip_error *parse_event(struct precip_event_list *list, const char **at, member_list *members)
{
    struct precip_name name = {0};
    size_t first = list->specs.len;
    PRECIP_TRY(scan_event(list, at, &name));
    struct precip_error *error = precip_name_resolve(list, &name);
    if (error)
        return strstr(precip_error_message(error), name.text) ? error : precip_error_wrap(error, "%s", name.text);
    list->requests++;
    if (!precip_vec_try_reserve(members, list->specs.len - first))
        return precip_error_nomem();
    for (size_t i = first; i < list->specs.len; i++)
        precip_vec_push(members, (struct member){list->specs.items[i], name.modifiers});
    return NULL;
}

static bool has_several_parts(const member_list *members, const struct member *member)
{
    size_t request = member->spec->request;
    return (member > members->items && member[-1].spec->request == request) ||
           (member < precip_vec_last(members) && member[1].spec->request == request);
}

/* A group cannot span hardware PMUs, so names that stand for several make one group on each. */
static bool must_split(const member_list *members)
{
    precip_vec_each (member, members)
        if (has_several_parts(members, member))
            return true;
    return false;
}

/* Moves the members on the first one's PMU up to it, keeping their order, and returns how many they are. */
static size_t gather_pmu(struct member *members, size_t count)
{
    size_t gathered = 1;
    for (size_t i = 1; i < count; i++) {
        struct member member = members[i];
        if (strcmp(member.spec->pmu, members[0].spec->pmu) != 0)
            continue;
        memmove(members + gathered + 1, members + gathered, (i - gathered) * sizeof(*members));
        members[gathered++] = member;
    }
    return gathered;
}

static struct precip_error *place_group(struct precip_event_list *list, size_t position, const struct member *members,
                                        size_t count, const char *group_modifiers)
{
    for (size_t i = 0; i < count; i++) {
        struct precip_event_spec *spec = list->specs.items[position + i] = members[i].spec;
        spec->leader = position;
        spec->group_size = count;
    }
    for (size_t i = 0; i < count; i++) {
        const char *modifiers = precip_pool_format(&list->pool, "%s%s", members[i].modifiers, group_modifiers);
        struct precip_error *error = precip_modifiers_apply(modifiers, !i, members[i].spec);
        if (error)
            return precip_error_wrap(error, "%s", members[i].spec->name);
    }
    return NULL;
}

/* `group_modifiers` is NULL if the members were not in braces. They are the last specs of the list. */
static struct precip_error *place(struct precip_event_list *list, member_list *members, const char *group_modifiers)
{
    size_t first = list->specs.len - members->len;
    bool split = must_split(members);
    precip_auto(precip_error) *failure = NULL;
    /* Carry on after a failure, so that the list again holds every spec exactly once. */
    for (size_t done = 0, count; done < members->len; done += count) {
        struct member *next = members->items + done;
        count = !group_modifiers ? 1 : split ? gather_pmu(next, members->len - done) : members->len;
        precip_auto(precip_error) *error = place_group(list, first + done, next, count, group_modifiers ?: "");
        if (!failure)
            failure = precip_move(&error);
    }
    return precip_move(&failure);
}

static struct precip_error *parse_item(struct precip_event_list *list, const char **at)
{
    precip_scoped(precip_vec_fini) member_list members = {0};
    const char *start = *at, *brace = start + strcspn(start, ",{}/:");
    if (*brace != '{') {
        PRECIP_TRY(parse_event(list, at, &members));
        return place(list, &members, NULL);
    }
    *at = brace;
    do {
        ++*at;
        PRECIP_TRY(parse_event(list, at, &members));
    } while (**at == ',');
    if (**at != '}')
        return precip_error_new(EINVAL, "the group '%s' must end with '}'", start);
    ++*at;
    return place(list, &members, scan_modifiers(list, at));
}

static struct precip_error *parse_items(struct precip_event_list *list, const char *text)
{
    const char *at = text;
    do
        PRECIP_TRY(parse_item(list, &at));
    while (*at == ',' && at++);
    return *at ? precip_error_new(EINVAL, "unexpected '%c' in '%s'", *at, text) : NULL;
}

struct precip_error *precip_event_list_parse(struct precip_event_list *list, const char *text)
{
    size_t length = list->specs.len, requests = list->requests;
    struct precip_error *error = parse_items(list, text);
    if (list->pool.exhausted) {
        precip_error_free(error);
        error = precip_error_nomem();
    }
    if (error) {
        precip_list_truncate(list, length);
        list->requests = requests;
    } else {
        list->last_text = length;
    }
    return error;
}
