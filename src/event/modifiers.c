/* The letters after an event's last colon. */
#include "event/list.h"

static const char letters[] = "ukhIGHpPSDWe";

enum { MOST_PRECISE = 3 };

bool precip_modifiers_valid(const char *modifiers)
{
    return !modifiers[strspn(modifiers, letters)];
}

static bool has(const char *modifiers, char letter)
{
    return strchr(modifiers, letter);
}

static void apply_exclusions(const char *modifiers, struct precip_event_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    spec->modes_given = strpbrk(modifiers, "ukh");
    if (spec->modes_given) {
        attr->exclude_user = !has(modifiers, 'u');
        attr->exclude_kernel = !has(modifiers, 'k');
        attr->exclude_hv = !has(modifiers, 'h');
    }
    if (strpbrk(modifiers, "GH")) {
        attr->exclude_guest = !has(modifiers, 'G');
        attr->exclude_host = !has(modifiers, 'H');
    }
    attr->exclude_idle = has(modifiers, 'I');
}

struct precip_error *precip_modifiers_apply(const char *modifiers, bool leads, struct precip_event_spec *spec)
{
    unsigned precision = 0;
    if (!precip_modifiers_valid(modifiers))
        return precip_error_new(EINVAL, "unknown modifier in '%s'; the modifiers are the letters of %s", modifiers,
                                letters);
    for (const char *at = modifiers; *at; at++)
        precision += *at == 'p';
    if (precision > MOST_PRECISE)
        return precip_error_new(EINVAL, "the highest precision is :ppp");
    apply_exclusions(modifiers, spec);
    spec->most_precise = has(modifiers, 'P');
    spec->attr.precise_ip = spec->most_precise ? MOST_PRECISE : precision;
    spec->attr.pinned = leads && has(modifiers, 'D');
    spec->attr.exclusive = leads && has(modifiers, 'e');
    spec->sample_read = has(modifiers, 'S');
    spec->weak_group = has(modifiers, 'W');
    return NULL;
}
