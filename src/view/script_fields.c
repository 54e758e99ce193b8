#include "view/script_fields.h"

#include "base/suggest.h"

#define BIT(field) ((field_set)1 << FIELD_##field)

static const struct {
    const char *name;
    uint64_t recorded_by; /* any of these sample types; 0 if it needs none */
    const char *remedy;
} known_fields[FIELD_COUNT] = {
    [FIELD_COMM] = {.name = "comm"},
    [FIELD_PID] = {.name = "pid"},
    [FIELD_TID] = {.name = "tid"},
    [FIELD_CPU] = {"cpu", PERF_SAMPLE_CPU, "--sample-cpu"},
    [FIELD_TIME] = {"time", PERF_SAMPLE_TIME, "times"},
    [FIELD_PERIOD] = {.name = "period"},
    [FIELD_EVENT] = {.name = "event"},
    [FIELD_TRACE] = {.name = "trace"},
    [FIELD_ADDR] = {"addr", PERF_SAMPLE_ADDR, "-d"},
    [FIELD_DATA_SRC] = {"data_src", PERF_SAMPLE_DATA_SRC, "-d"},
    [FIELD_WEIGHT] = {"weight", PERF_SAMPLE_WEIGHT_TYPE, "-W"},
    [FIELD_IP] = {.name = "ip"},
    [FIELD_RAWIP] = {.name = "rawip"},
    [FIELD_PREV] = {.name = "prev"},
    [FIELD_HOW] = {.name = "how"},
    [FIELD_SYM] = {.name = "sym"},
    [FIELD_SYMOFF] = {.name = "symoff"},
    [FIELD_DSO] = {.name = "dso"},
    [FIELD_SRCLINE] = {.name = "srcline"},
    [FIELD_IREGS] = {"iregs", PERF_SAMPLE_REGS_INTR, "'perf record -I'"},
    [FIELD_UREGS] = {"uregs", PERF_SAMPLE_REGS_USER, "'precip record'"},
    [FIELD_BRSTACK] = {"brstack", PERF_SAMPLE_BRANCH_STACK, "-b"},
    [FIELD_PHYS_ADDR] = {"phys_addr", PERF_SAMPLE_PHYS_ADDR, "'perf record --phys-data'"},
};

const char *script_field_name(enum script_field field)
{
    return known_fields[field].name;
}

static field_set recorded_fields(const struct recording_event *event)
{
    field_set fields = 0;
    for (enum script_field field = 0; field < FIELD_COUNT; field++)
        if (!known_fields[field].recorded_by || known_fields[field].recorded_by & event->sample_fields)
            fields |= (field_set)1 << field;
    return event->attr.type == PERF_TYPE_TRACEPOINT ? fields : fields & ~BIT(TRACE);
}

static field_set default_fields(const struct profile_event *event)
{
    field_set task = BIT(COMM) | BIT(TID) | BIT(CPU) | BIT(TIME) | BIT(EVENT);
    field_set code = BIT(IP) | BIT(SYM) | BIT(SYMOFF) | BIT(DSO);
    if (event->recorded->attr.type == PERF_TYPE_TRACEPOINT)
        return task | BIT(TRACE) | (event->has_stacks ? code : 0);
    bool is_memory =
        event->recorded->sample_fields & PERF_SAMPLE_DATA_SRC && event->recorded->attr.type != PERF_TYPE_SOFTWARE;
    return task | BIT(PERIOD) | code | (is_memory ? BIT(ADDR) | BIT(DATA_SRC) | BIT(WEIGHT) : 0);
}

static struct precip_error *find_field(const struct profile *profile, const char *name, bool wanted, field_set *bit)
{
    struct precip_suggestion suggestion = {.typed = name};
    enum script_field field = 0;
    for (; field < FIELD_COUNT && strcmp(known_fields[field].name, name) != 0; field++)
        precip_suggestion_offer(&suggestion, known_fields[field].name);
    if (field == FIELD_COUNT && suggestion.best)
        return precip_error_new(EINVAL, "script has no field '%s'; did you mean '%s'?", name, suggestion.best);
    if (field == FIELD_COUNT)
        return precip_error_new(EINVAL, "script has no field '%s'; 'precip script --help' lists them", name);
    *bit = (field_set)1 << field;
    precip_vec_each (event, &profile->events)
        wanted &= !(recorded_fields(event->recorded) & *bit);
    if (wanted && known_fields[field].remedy)
        return precip_error_new(ENODATA, "the samples have no %s; record with %s", name, known_fields[field].remedy);
    return NULL;
}

/* Steps over a "TYPE:" and says whether the list is meant for this event. */
static bool is_meant_for(const char **list, uint32_t type)
{
    static const char *const types[] = {
        [PERF_TYPE_HARDWARE] = "hw:",       [PERF_TYPE_SOFTWARE] = "sw:", [PERF_TYPE_TRACEPOINT] = "trace:",
        [PERF_TYPE_HW_CACHE] = "hw-cache:", [PERF_TYPE_RAW] = "raw:",     [PERF_TYPE_BREAKPOINT] = "break:"};
    for (uint32_t named = 0; named < PRECIP_COUNT(types); named++) {
        if (!strncmp(*list, types[named], strlen(types[named]))) {
            *list += strlen(types[named]);
            return named == type;
        }
    }
    return true;
}

static struct precip_error *apply_list(const struct profile *profile, const char *list, field_set *fields)
{
    precip_autofree char *copy = precip_strdup(list);
    if (*list != '+' && *list != '-')
        *fields = 0;
    for (char *state, *name = strtok_r(copy, ",", &state); name; name = strtok_r(NULL, ",", &state)) {
        field_set bit = 0;
        PRECIP_TRY(find_field(profile, name + (*name == '+' || *name == '-'), *name != '-', &bit));
        *fields = *name == '-' ? *fields & ~bit : *fields | bit;
    }
    return NULL;
}

struct precip_error *script_fields_of(const struct profile *profile, uint32_t index, const char *const *lists,
                                      size_t list_count, field_set *fields)
{
    const struct profile_event *event = &profile->events.items[index];
    *fields = default_fields(event);
    for (size_t i = 0; i < list_count; i++) {
        const char *list = lists[i];
        field_set unused = 0;
        bool applies = is_meant_for(&list, event->recorded->attr.type);
        PRECIP_TRY(apply_list(profile, list, applies ? fields : &unused));
    }
    *fields &= recorded_fields(event->recorded);
    return NULL;
}
