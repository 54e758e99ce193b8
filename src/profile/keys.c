#include "profile/keys.h"

#include "base/suggest.h"

static const struct sort_key *const *const families[] = {
    basic_keys,
    type_keys,
    memory_keys,
    branch_keys,
};

static const struct sort_key *sort_key_at(size_t index)
{
    for (size_t family = 0; family < PRECIP_COUNT(families); family++)
        for (const struct sort_key *const *key = families[family]; *key; key++)
            if (!index--)
                return *key;
    return NULL;
}

static struct precip_error *refuse(const char *name)
{
    struct precip_suggestion suggestion = {.typed = name};
    precip_autovec(char) known = {0};
    const struct sort_key *key;
    for (size_t i = 0; (key = sort_key_at(i)); i++) {
        precip_suggestion_offer(&suggestion, key->name);
        precip_vec_append(&known, ", ", i ? 2 : 0);
        precip_vec_append(&known, key->name, strlen(key->name));
    }
    if (suggestion.best)
        return precip_error_new(EINVAL, "there is no sort key '%s'; did you mean '%s'?", name, suggestion.best);
    return precip_error_new(EINVAL, "there is no sort key '%s'; the keys are %.*s", name, (int)known.len, known.items);
}

struct precip_error *sort_key_find(const char *name, const struct sort_key **found)
{
    const struct sort_key *key, *begun = NULL;
    for (size_t i = 0; (key = sort_key_at(i)); i++) {
        if (!strcasecmp(key->name, name) || (key->alias && !strcasecmp(key->alias, name))) {
            *found = key;
            return NULL;
        }
        if (!begun && !strncasecmp(key->name, name, strlen(name)))
            begun = key;
    }
    *found = begun;
    return begun ? NULL : refuse(name);
}

bool key_list_holds(const struct key_list *keys, const struct sort_key *key)
{
    for (size_t i = 0; i < keys->len; i++)
        if (keys->items[i] == key)
            return true;
    return false;
}

bool key_list_needs_cpu(const struct key_list *keys)
{
    for (size_t i = 0; i < keys->len; i++)
        if (keys->items[i]->needs_cpu)
            return true;
    return false;
}

bool key_list_is_coarse(const struct key_list *keys)
{
    for (size_t i = 0; i < keys->len; i++)
        if (!keys->items[i]->is_coarse)
            return false;
    return true;
}

struct precip_error *key_list_add(struct key_list *keys, const struct sort_key *key)
{
    if (key_list_holds(keys, key))
        return NULL;
    if (keys->len == KEYS_MAX)
        return precip_error_new(E2BIG, "a table has at most %d sort keys; leave some out", KEYS_MAX);
    keys->items[keys->len++] = key;
    return NULL;
}

struct precip_error *key_list_parse(const char *names, struct key_list *keys)
{
    precip_autofree char *copy = precip_strdup(names);
    for (char *state, *name = strtok_r(copy, ", ", &state); name; name = strtok_r(NULL, ", ", &state)) {
        const struct sort_key *key;
        PRECIP_TRY(sort_key_find(name, &key));
        PRECIP_TRY(key_list_add(keys, key));
    }
    return keys->len ? NULL : precip_error_new(EINVAL, "the list of sort keys is empty; try comm,dso,symbol");
}
