/* What stands between the slashes of pmu/term=value,alias/. */
#include <ctype.h>
#include <inttypes.h>

#include "base/suggest.h"
#include "event/list.h"

enum { WORD_BITS = 64 };

#define ATTR_WORD(member) (offsetof(struct perf_event_attr, member) / sizeof(uint64_t))

static const struct {
    const char *name;
    size_t word;
} config_words[] = {
    {"config", ATTR_WORD(config)},    {"config1", ATTR_WORD(config1)},  {"config2", ATTR_WORD(config2)},
    {"config3", PRECIP_ATTR_CONFIG3}, {"config4", PRECIP_ATTR_CONFIG4},
};

static const char *const common_terms[] = {"name", "period", "freq", "config", "config1", "config2", "config3"};

struct terms {
    struct precip_event_list *list;
    const struct precip_source *source; /* may be NULL */
    struct precip_event_spec *spec;
    const char *typed;
};

bool precip_parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* 0 if the first `length` characters name none. */
static size_t find_config_word(const char *name, size_t length)
{
    for (size_t i = 0; i < PRECIP_COUNT(config_words); i++)
        if (strlen(config_words[i].name) == length && !strncmp(config_words[i].name, name, length))
            return config_words[i].word;
    return 0;
}

/* Reads "config:0-7,32". */
static bool parse_format(const char *format, size_t *word, uint64_t *mask)
{
    char *at = strchrnul(format, ':');
    *word = find_config_word(format, at - format);
    *mask = 0;
    while (*at == ':' || *at == ',') {
        unsigned long low = strtoul(at + 1, &at, 10), high = *at == '-' ? strtoul(at + 1, &at, 10) : low;
        if (low > high || high >= WORD_BITS)
            return false;
        *mask |= (UINT64_MAX >> (WORD_BITS - 1 - high)) & (UINT64_MAX << low);
    }
    return *word && *mask && !*at;
}

/* Spreads a value over the bits of the mask, lowest first. */
static struct precip_error *set_bits(struct precip_event_spec *spec, const char *term, size_t word, uint64_t mask,
                                     uint64_t value)
{
    uint64_t largest = UINT64_MAX >> (WORD_BITS - __builtin_popcountll(mask));
    if (value > largest)
        return precip_error_new(EINVAL, "the value of '%s' is too large: the most is %#" PRIx64, term, largest);
    spec->attr_words[word] &= ~mask;
    for (; value; value >>= 1, mask &= mask - 1)
        spec->attr_words[word] |= value & 1 ? mask & -mask : 0;
    if (spec->attr_words[word])
        spec->attr.size = MAX(spec->attr.size, (word + 1) * sizeof(uint64_t));
    return NULL;
}

static const struct precip_pmu_format *find_format(const struct precip_source *source, const char *name)
{
    for (const struct precip_pmu_format *format = source ? source->formats : NULL; format && format->name; format++)
        if (!strcmp(format->name, name))
            return format;
    return NULL;
}

static struct precip_error *unknown_term(const struct terms *terms, const char *name)
{
    struct precip_suggestion suggestion = {.typed = name};
    const struct precip_source *source = terms->source;
    const char *known = "";
    for (const struct precip_pmu_format *format = source ? source->formats : NULL; format && format->name; format++) {
        precip_suggestion_offer(&suggestion, format->name);
        known = precip_pool_format(&terms->list->pool, "%s%s, ", known, format->name);
    }
    for (const struct precip_pmu_event *event = source ? source->events : NULL; event && event->name; event++)
        precip_suggestion_offer(&suggestion, event->name);
    for (size_t i = 0; i < PRECIP_COUNT(common_terms); i++)
        precip_suggestion_offer(&suggestion, common_terms[i]);
    known = precip_pool_format(&terms->list->pool, "; the terms are %sname, period, freq and config", known);
    return precip_error_new(ENOENT, "unknown term or event '%s'%s", name,
                            precip_name_hint(terms->list, suggestion.best, known));
}

static struct precip_error *set_term(const struct terms *terms, const char *name, const char *text)
{
    struct precip_event_spec *spec = terms->spec;
    const struct precip_pmu_format *format = find_format(terms->source, name);
    size_t word = find_config_word(name, strlen(name));
    bool by_frequency = !strcmp(name, "freq"), sets_rate = !format && (by_frequency || !strcmp(name, "period"));
    uint64_t value, mask = UINT64_MAX;
    if (!format && !word && !sets_rate)
        return unknown_term(terms, name);
    if (!precip_parse_number(text, &value))
        return precip_error_new(EINVAL, "the value of '%s' must be a number, not '%s'", name, text);
    if (sets_rate) {
        spec->attr.freq = by_frequency;
        spec->attr.sample_period = value;
        return NULL;
    }
    if (format && !parse_format(format->bits, &word, &mask))
        return precip_error_new(EINVAL, "the PMU gives '%s' an unknown format, '%s'", name, format->bits);
    return set_bits(spec, name, word, mask, value);
}

/* Splits off the next term. A value in quotes may hold commas. `*value` is NULL if there is none. */
static char *next_term(char **rest, char **value)
{
    char *name = *rest + strspn(*rest, " "), *at = name + strcspn(name, "=,");
    *value = NULL;
    if (*at == '=') {
        *at++ = '\0';
        char *quote = *at == '\'' ? strchr(at + 1, '\'') : NULL;
        *value = at + (quote != NULL);
        if (quote)
            *quote = '\0';
        at = strchrnul(quote ? quote + 1 : at, ',');
    }
    *rest = *at ? at + 1 : at;
    if (*at)
        *at = '\0';
    return name;
}

static bool was_typed(const struct terms *terms, const char *wanted)
{
    char *rest = precip_pool_format(&terms->list->pool, "%s", terms->typed), *value;
    while (*rest)
        if (!strcmp(next_term(&rest, &value), wanted))
            return true;
    return false;
}

static struct precip_error *apply_alias(const struct terms *terms, const struct precip_pmu_event *alias)
{
    char *rest = precip_pool_format(&terms->list->pool, "%s", alias->terms ? alias->terms : ""), *value;
    while (*rest) {
        const char *name = next_term(&rest, &value);
        if (was_typed(terms, name))
            continue;
        if (value && !strcmp(value, "?"))
            return precip_error_new(EINVAL, "%s needs a value for '%s', as in %s/%s,%s=1/", alias->name, name,
                                    terms->spec->pmu, alias->name, name);
        PRECIP_TRY(set_term(terms, name, value ? value : "1"));
    }
    terms->spec->unit = alias->unit ? alias->unit : "";
    terms->spec->scale = alias->scale > 0 ? alias->scale : 1;
    return NULL;
}

void precip_spec_bind_to_core(struct precip_event_spec *spec, const struct precip_source *core)
{
    precip_spec_set_source(spec, core);
    if (spec->attr.type == PERF_TYPE_RAW)
        spec->attr.type = core->type;
    else
        spec->attr.config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
}

/* As in cpu/r1a8/ and cpu_atom/cycles/. */
static bool apply_generic(const struct terms *terms, const char *name)
{
    struct perf_event_attr generic = {0};
    if (!precip_generic_parse(name, &generic) || !precip_generic_is_hardware(&generic))
        return false;
    if (generic.type != PERF_TYPE_RAW && !precip_sysfs_is_core(terms->list->options.sysfs, terms->source->name))
        return false;
    terms->spec->attr.config = generic.config;
    if (generic.type == PERF_TYPE_RAW)
        return true;
    terms->spec->attr.type = generic.type;
    if (precip_sources_hybrid(terms->list)->len)
        precip_spec_bind_to_core(terms->spec, terms->source);
    return true;
}

static struct precip_error *apply_term(const struct terms *terms, const char *name, const char *value)
{
    const struct precip_source *source = terms->source;
    if (!strcmp(name, "name") && value) {
        terms->spec->name = value;
        return NULL;
    }
    const char *event = !value ? name : strcmp(name, "event") ? NULL : value;
    if (source && event && !find_format(source, event)) {
        const struct precip_pmu_event *alias = precip_source_event(source, event);
        if (alias)
            return apply_alias(terms, alias);
        if (apply_generic(terms, event))
            return NULL;
    }
    return set_term(terms, name, value ? value : "1");
}

struct precip_error *precip_terms_apply(struct precip_event_list *list, const struct precip_source *source,
                                        const char *text, struct precip_event_spec *spec)
{
    struct terms terms = {list, source, spec, text};
    char *rest = precip_pool_format(&list->pool, "%s", text), *value;
    while (*rest) {
        const char *name = next_term(&rest, &value);
        PRECIP_TRY(apply_term(&terms, name, value));
    }
    return NULL;
}
