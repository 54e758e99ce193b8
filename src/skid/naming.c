#include "skid/naming.h"

struct link_name {
    const char *text;
    size_t length;
};

/** The name that a function and its stubs share: without a version or "@plt". */
static struct link_name link_name_of(const char *text)
{
    /* The C library has one function for each pair, and its symbols prefer the second name. */
    static const char *const synonyms[][2] = {{"free", "cfree"}, {"memcpy", "memmove"}, {"bcmp", "memcmp"}};
    struct link_name name = {text, strcspn(text, "@")};
    for (size_t i = 0; i < PRECIP_COUNT(synonyms); i++)
        if (name.length == strlen(synonyms[i][0]) && !memcmp(name.text, synonyms[i][0], name.length))
            return (struct link_name){synonyms[i][1], strlen(synonyms[i][1])};
    return name;
}

static bool has_word(const char *name, struct link_name word)
{
    for (const char *at = name; (at = memmem(at, strlen(at), word.text, word.length)); at++)
        if ((at == name || at[-1] == '_') && strchr("_@", at[word.length]))
            return true;
    return false;
}

bool stub_is_for(const struct routine *stub, const char *name)
{
    struct link_name wanted = link_name_of(stub->name), found = link_name_of(name);
    return wanted.length == found.length && !memcmp(wanted.text, found.text, found.length) && !strstr(name, "@plt");
}

bool stub_names(const struct routine *stub, const struct routine *routine, bool exactly)
{
    if (!stub->is_plt || routine->is_plt || !*routine->name)
        return false;
    if (stub_is_for(stub, routine->name))
        return true;
    struct link_name wanted = link_name_of(stub->name), name = link_name_of(routine->name);
    return !exactly && wanted.length && routine->is_variant && has_word(name.text, wanted);
}

void naming_judge(struct routine *routine)
{
    struct link_name name = link_name_of(routine->name);
    routine->name_hash = precip_hash(name.text, name.length);
    routine->is_cold = strstr(routine->name, ".cold");
    routine->is_plt = routine_is_stub(routine) && strstr(routine->name, "@plt");
    routine->is_variant = !strncmp(routine->name, "__", 2);
}
