#include "profile/accesses.h"

#include "profile/table.h"

/** Below this share of an event, code without debug information is not worth a message. */
enum { REMEDY_PERCENT = 10 };

struct profile_types {
    struct fields *fields;
    PRECIP_MAP(struct {
        struct code key;
        const struct access_site *site;
    }) sites;
    PRECIP_MAP(struct {
        struct type_line key;
        const struct type_line *line;
    }) lines;
    struct precip_arena arena;
};

static void free_types(struct profile_types *types)
{
    fields_free(types->fields);
    precip_map_fini(&types->sites);
    precip_map_fini(&types->lines);
    precip_arena_fini(&types->arena);
    free(types);
}

static struct profile_types *types_of(struct profile *profile)
{
    if (!profile->types) {
        profile->types = precip_new(struct profile_types);
        profile->types->fields = fields_new();
        profile->free_types = free_types;
    }
    return profile->types;
}

static const struct access_site *site_at(struct profile *profile, struct code code)
{
    struct profile_types *types = types_of(profile);
    __auto_type entry = precip_map_put(&types->sites, code, NULL);
    return entry->site = entry->site ?: fields_site(types->fields, code);
}

const struct access *profile_access_at(struct profile *profile, struct code code)
{
    return access_site_access(site_at(profile, code));
}

struct access profile_access_of(struct profile *profile, place_id place, const struct replayed *replayed)
{
    const struct access_site *site = site_at(profile, names_code(profile->names, place));
    if (!replayed)
        return *access_site_access(site);
    struct access_evidence evidence = {replayed->record, replayed->space, replayed->ip, replayed->prev};
    if (place != replayed->hit.place)
        evidence.ip = replayed->record->sample.ip;
    return fields_settle(profile->types->fields, site, &evidence);
}

const struct type_line *profile_type_line(struct profile *profile, const struct access *access)
{
    struct profile_types *types = types_of(profile);
    bool is_fixed = access->field && (uint64_t)access->position < access->field->type->size;
    struct type_line line = {access_type_name(access), is_fixed ? access->position / PRECIP_CACHE_LINE : -1};
    __auto_type entry = precip_map_put(&types->lines, line, NULL);
    return entry->line = entry->line ?: precip_arena_copy(&types->arena, &line, sizeof(line));
}

bool profile_can_replay(const struct profile *profile)
{
    return profile->sources.len && profile_reader(profile, 0);
}

bool profile_has_addresses(const struct profile *profile)
{
    precip_vec_each (event, &profile->events)
        if (event->recorded->sample_fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR))
            return profile_can_replay(profile);
    return false;
}

bool profile_fields_need_replay(struct profile *profile)
{
    if (!profile_has_addresses(profile))
        return false;
    precip_vec_each (hit, &profile->hits)
        if (profile_access_at(profile, names_code(profile->names, hit->place))->is_open)
            return true;
    return false;
}

const char *access_type_name(const struct access *access)
{
    if (access->field)
        return access->field->type->name;
    switch (access->outcome) {
    case ACCESS_NONE:
        return "(no access)";
    case ACCESS_STACK_OPERATION:
    case ACCESS_STACK_SPILL:
        return "(stack operation)";
    case ACCESS_STACK_CANARY:
        return "(stack canary)";
    default:
        return "(unknown)";
    }
}

static char *remedy_for(struct binary *binary, double percent)
{
    const char *how = binary_is_kernel(binary)
                          ? "install the kernel's debug package, or name its vmlinux with --vmlinux"
                          : "build it with -g (cargo: debug = true; optimisation may stay on), install its -dbg, "
                            "-dbgsym or -debuginfo package, or set DEBUGINFOD_URLS";
    return precip_format("%.0f%% of the samples are in code of %s that has no debug information on types; %s.", percent,
                         binary_name(binary), how);
}

static bool describes_types(struct profile *profile, struct code code)
{
    enum access_outcome outcome = profile_access_at(profile, code)->outcome;
    if (outcome == ACCESS_NONE || outcome == ACCESS_STACK_OPERATION)
        return binary_unit_at(code.binary, code.addr, &(Dwarf_Die){0});
    return outcome != ACCESS_NO_DEBUG_INFO && (outcome != ACCESS_NO_CODE || !binary_is_kernel(code.binary));
}

char *profile_types_remedy(struct profile *profile, uint32_t event)
{
    precip_autofree uint64_t *lacking = precip_alloc(binary_store_count(profile->store) + 1, sizeof(*lacking));
    struct binary *worst = NULL;
    precip_vec_each (hit, &profile->hits) {
        struct code code = names_code(profile->names, hit->place);
        if (hit->event != event || !code.binary || binary_is_jit(code.binary) || describes_types(profile, code))
            continue;
        lacking[binary_index(code.binary)] += hit->period;
        if (!worst || lacking[binary_index(code.binary)] > lacking[binary_index(worst)])
            worst = code.binary;
    }
    double percent = worst ? percent_of(lacking[binary_index(worst)], profile->events.items[event].period) : 0;
    return percent >= REMEDY_PERCENT ? remedy_for(worst, percent) : NULL;
}
