#include "record/counters.h"

#include "base/clock.h"
#include "event/procfs.h"
#include "pmu/builtin.h"
#include "record/access.h"
#include "record/hardware.h"
#include "record/stand_ins.h"

enum { ATTACH_ATTEMPTS = 8 };

/** What an event is opened on. */
struct site {
    pid_t pid; /* a thread, PRECIP_ALL_TASKS or a cgroup's descriptor */
    int cpu;
    struct count_place place;
    struct precip_event *leader; /* of the group being opened */
    size_t leaders_handle;
};

typedef PRECIP_VEC(struct site) site_list;

/** The sums behind one row. */
struct tally {
    struct tally_key {
        uint64_t request;
        struct count_place place;
    } key;
    struct count_row row;
    double scale;
    const struct precip_event_spec *timekeeper; /* of a task's parts on several PMUs, the one whose time counts */
    struct precip_count total, reported;
};

struct handle {
    struct precip_event *event;
    size_t tally, leader;
    bool needs_enabling, keeps_time, evicted;
    struct precip_count count;
};

struct counters {
    struct counter_plan *plan;
    struct targets *targets;
    struct counts *counts;
    PRECIP_MAP(struct tally) tallies; /* in the order of the rows */
    PRECIP_VEC(struct handle) handles;
    bool need_polling;
};

static void add_cpu_sites(const struct counters *counters, const struct precip_event_spec *spec, pid_t pid,
                          const char *cgroup, site_list *sites)
{
    precip_vec_each (cpu, &counters->targets->cpus) {
        struct count_place place = {.cpu = counters->plan->per_cpu ? *cpu : -1, .cgroup = cgroup};
        if (spec_allows_cpu(spec, *cpu))
            precip_vec_push(sites, (struct site){.pid = pid, .cpu = *cpu, .place = place});
    }
}

/** proc counts a whole process through its first thread. */
static bool counts_whole_processes(const struct counters *counters, const struct precip_event_spec *spec)
{
    return stand_in_is_proc(spec) && !counters->plan->per_thread && !counters->targets->tids.len &&
           counters->targets->inherit;
}

/** It is the same for all targets, and counted once. */
static bool is_duration(const struct precip_event_spec *spec)
{
    return stand_in_is_proc(spec) && spec->attr.config == PRECIP_PROC_DURATION;
}

static site_list sites_of(const struct counters *counters, const struct precip_event_spec *spec)
{
    const struct targets *targets = counters->targets;
    site_list sites = {0};
    if (is_duration(spec)) {
        precip_vec_push(&sites, (struct site){.pid = PRECIP_THIS_THREAD, .cpu = PRECIP_ANY_CPU, .place.cpu = -1});
        return sites;
    }
    if (spec->system_wide || (targets->kind == TARGET_CPUS && !targets->cgroups.len)) {
        add_cpu_sites(counters, spec, PRECIP_ALL_TASKS, NULL, &sites);
        return sites;
    }
    precip_vec_each (cgroup, &targets->cgroups)
        add_cpu_sites(counters, spec, cgroup->fd, precip_string_intern(&counters->counts->strings, cgroup->name),
                      &sites);
    precip_vec_each (entry, &targets->threads) {
        struct count_place place = {.cpu = -1, .tid = counters->plan->per_thread ? entry->thread.tid : 0};
        if (entry->thread.tid == entry->thread.pid || !counts_whole_processes(counters, spec))
            precip_vec_push(&sites, (struct site){.pid = entry->thread.tid, .cpu = PRECIP_ANY_CPU, .place = place});
    }
    return sites;
}

static struct count_row describe(const struct counters *counters, size_t position, struct count_place place)
{
    const struct precip_event_spec *spec = precip_event_list_at(counters->plan->events, position);
    const struct perf_event_attr *attr = &spec->attr;
    struct precip_strings *strings = &counters->counts->strings;
    struct precip_task_stat stat;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    /* The built-in drivers number their events as the kernel's software PMU does. */
    bool is_builtin = stand_in_is_proc(spec) || precip_builtin_is(spec->driver, &precip_tracer_driver);
    bool is_software = attr->type == PERF_TYPE_SOFTWARE || (is_builtin && attr->type == precip_pmu_type(spec->driver));
    return (struct count_row){
        .place = place,
        .comm = precip_string_intern(strings, place.tid && precip_procfs_stat(-1, place.tid, &stat) ? stat.comm : ""),
        .name = precip_string_intern(strings, spec->name),
        .unit = precip_string_intern(strings, spec->unit),
        .pmu = precip_string_intern(strings, spec->driver ? precip_pmu_driver(spec->driver)->name : spec->pmu),
        .type = is_software  ? PERF_TYPE_SOFTWARE
                : is_generic ? attr->type
                             : PERF_TYPE_MAX,
        .config = attr->config & PERF_HW_EVENT_MASK,
        .excluded_modes = spec->modes_given ? attr->exclude_user | attr->exclude_kernel << 1 : 0,
        .by_default = position >= counters->plan->first_default && position < counters->plan->end_default,
    };
}

static struct tally *tally_of(struct counters *counters, size_t position, struct count_place place)
{
    const struct precip_event_spec *spec = precip_event_list_at(counters->plan->events, position);
    struct tally_key key = {spec->request, place};
    bool is_new;
    struct tally *tally = precip_map_put(&counters->tallies, key, &is_new);
    if (is_new) {
        tally->row = describe(counters, position, place);
        tally->scale = spec->scale;
        if (count_is_clock(&tally->row)) {
            tally->row.unit = "msec";
            tally->scale = 1.0 / PRECIP_NS_PER_MS;
        }
        tally->row.fractional = tally->scale != 1;
    }
    return tally;
}

static bool starts_on_exec(const struct counters *counters, const struct precip_event_spec *spec)
{
    return counters->targets->kind == TARGET_COMMAND && !spec->system_wide && !is_duration(spec) &&
           !counters->plan->delayed;
}

static struct precip_error *open_at(const struct counters *counters, struct precip_event_spec *spec,
                                    const struct site *site, struct precip_event *leader, struct precip_event **event)
{
    bool inherits = stand_in_is_proc(spec) ? counts_whole_processes(counters, spec) : counters->targets->inherit;
    spec->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    spec->attr.inherit = inherits && !spec->system_wide;
    spec->attr.disabled = !leader;
    spec->attr.enable_on_exec = !leader && starts_on_exec(counters, spec);
    spec->attr.precise_ip = spec->most_precise = 0; /* counting has no skid, and some PMUs refuse to be asked */
    struct precip_open_options options = {.size = sizeof(options), .leader = leader, .cgroup = site->place.cgroup};
    return precip_spec_open(spec, site->pid, site->cpu, &options, event);
}

static void keep(struct counters *counters, const struct precip_event_spec *spec, const struct site *site,
                 struct tally *tally, struct precip_event *event)
{
    tally->row.status = COUNT_NOT_COUNTED;
    tally->row.user_only = spec->narrowed_to_user;
    tally->timekeeper = tally->timekeeper ?: spec;
    counters->need_polling |= stand_in_is_proc(spec) && counters->targets->kind == TARGET_TASKS;
    precip_vec_push(&counters->handles,
                    (struct handle){
                        .event = event,
                        .tally = tally - counters->tallies.items,
                        .leader = site->leaders_handle,
                        .needs_enabling = precip_event_attr(event)->disabled && !starts_on_exec(counters, spec),
                        .keeps_time = site->cpu != PRECIP_ANY_CPU || tally->timekeeper == spec,
                    });
}

static bool means_unsupported(int code)
{
    return code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == ENXIO || code == EINVAL;
}

/** `misfit` is set if the event opens alone but not in its group. */
static struct precip_error *open_member(struct counters *counters, size_t position, struct site *site, bool *misfit)
{
    struct precip_event_spec *spec = precip_event_list_at(counters->plan->events, position);
    struct tally *tally = tally_of(counters, position, site->place);
    if (counters->plan->lacks_pmu && tally->row.by_default && count_is_hardware(&tally->row))
        return NULL;
    struct precip_event *event = NULL;
    precip_auto(precip_error) *error = open_at(counters, spec, site, site->leader, &event);
    if (precip_error_code(error) == EINVAL && site->leader) {
        precip_auto(precip_error) *in_group = precip_move(&error);
        error = open_at(counters, spec, site, NULL, &event);
        if (!error && !spec->weak_group) {
            *misfit = true;
            counts_note(counters->counts, "A group was not counted: %s.", precip_error_message(in_group));
        }
    }
    int code = precip_error_code(error);
    if (!error) {
        if (!site->leader) {
            site->leader = event;
            site->leaders_handle = counters->handles.len;
        }
        keep(counters, spec, site, tally, event);
    } else if (code == ESRCH) {
        tally->row.status = COUNT_NOT_COUNTED;
    } else if (!means_unsupported(code)) {
        return precip_move(&error);
    } else if (!counters->plan->denied) {
        stand_ins_note_missing(counters->plan, counters->counts, &tally->row, error);
    }
    return NULL;
}

static void close_from(struct counters *counters, size_t first)
{
    while (counters->handles.len > first)
        precip_event_close(counters->handles.items[--counters->handles.len].event);
}

static struct precip_error *open_group(struct counters *counters, size_t leader, size_t size)
{
    precip_scoped(precip_vec_fini) site_list sites =
        sites_of(counters, precip_event_list_at(counters->plan->events, leader));
    size_t first_handle = counters->handles.len;
    bool misfit = false;
    for (size_t position = leader; position < leader + size; position++)
        precip_vec_each (site, &sites)
            PRECIP_TRY(open_member(counters, position, site, &misfit));
    if (misfit)
        close_from(counters, first_handle);
    return NULL;
}

static struct precip_error *open_afresh(struct counters *counters)
{
    struct precip_event_list *events = counters->plan->events;
    close_from(counters, 0);
    precip_map_fini(&counters->tallies);
    for (size_t leader = 0, size; leader < precip_event_list_length(events); leader += size) {
        size = precip_event_list_at(events, leader)->group_size;
        PRECIP_TRY(open_group(counters, leader, size));
    }
    return NULL;
}

/** Opens again if what the kernel permitted has changed the plan. */
static struct precip_error *open_as_permitted(struct counters *counters)
{
    precip_auto(precip_error) *error = open_afresh(counters);
    bool refused = access_is_refusal(precip_error_code(error)) && !counters->plan->denied;
    precip_autofree char *denial = refused ? access_perf_denial() : NULL;
    if (denial)
        PRECIP_TRY(stand_ins_for_denial(counters->plan, counters->targets, denial, counters->counts));
    else if (error || !stand_ins_for_user_mode(counters->plan, counters->targets, counters->counts))
        return precip_move(&error);
    return open_afresh(counters);
}

struct precip_error *counters_open(struct counter_plan *plan, struct targets *targets, struct counts *counts,
                                   struct counters **counters)
{
    precip_auto(counters) *made = precip_new(struct counters);
    *made = (struct counters){.plan = plan, .targets = targets, .counts = counts};
    PRECIP_TRY(open_as_permitted(made));
    /* A thread that began meanwhile may or may not have inherited the events. */
    for (int attempt = 1; attempt < ATTACH_ATTEMPTS && targets_find_late_threads(targets); attempt++) {
        close_from(made, 0);
        targets_find_threads_anew(targets);
        PRECIP_TRY(open_afresh(made));
    }
    *counters = precip_move(&made);
    return NULL;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    close_from(counters, 0);
    precip_vec_fini(&counters->handles);
    precip_map_fini(&counters->tallies);
    free(counters);
}

struct precip_error *counters_enable(struct counters *counters)
{
    precip_vec_each (handle, &counters->handles)
        if (handle->needs_enabling)
            PRECIP_TRY(precip_event_enable(handle->event, PRECIP_EVENT_ONLY));
    return NULL;
}

bool counters_need_polling(const struct counters *counters)
{
    return counters->need_polling;
}

struct precip_error *counters_read(struct counters *counters)
{
    precip_vec_each (handle, &counters->handles) {
        struct precip_count count;
        struct tally *tally = &counters->tallies.items[handle->tally];
        PRECIP_TRY(precip_event_read(handle->event, &count));
        /* Only the leader of a pinned group says that it did not fit. Its members read as zero. */
        handle->evicted = count.evicted;
        if (counters->handles.items[handle->leader].evicted || count.evicted)
            continue;
        tally->total.value += count.value - handle->count.value;
        tally->total.running_ns += count.running_ns - handle->count.running_ns;
        tally->total.enabled_ns += handle->keeps_time ? count.enabled_ns - handle->count.enabled_ns : 0;
        tally->row.status = COUNT_COUNTED;
        handle->count = count;
    }
    return NULL;
}

static void report_tally(struct tally *tally, bool unscaled, struct count_row *row)
{
    struct precip_count change = {
        .value = tally->total.value - tally->reported.value,
        .enabled_ns = tally->total.enabled_ns - tally->reported.enabled_ns,
        .running_ns = tally->total.running_ns - tally->reported.running_ns,
    };
    uint64_t value = change.value;
    enum count_status status = tally->row.status;
    /* An event on a task that slept throughout has no time at all, and its zero is true. */
    if (change.running_ns < change.enabled_ns && !precip_count_estimate(&change, &value))
        status = COUNT_NOT_COUNTED;
    row->status = MAX(row->status, status);
    if (status == COUNT_COUNTED)
        mean_add(&row->value, (double)(unscaled ? change.value : value) * tally->scale);
    mean_add(&row->enabled_ns, change.enabled_ns);
    mean_add(&row->running_ns, change.running_ns);
    tally->reported = tally->total;
    tally->row.status = MIN(tally->row.status, COUNT_NOT_COUNTED);
}

static void create_rows(const struct counters *counters, struct counts *counts)
{
    precip_automap(struct {
        struct count_place key;
        size_t last;
    }) places = {0};
    precip_vec_each (tally, &counters->tallies) {
        bool is_new;
        size_t position = counts->rows.len;
        __auto_type place = precip_map_put(&places, tally->row.place, &is_new);
        precip_vec_push(&counts->rows, tally->row);
        struct count_row *row = precip_vec_last(&counts->rows), *last = is_new ? row : &counts->rows.items[place->last];
        row->status = COUNT_NOT_SUPPORTED;
        row->neighbour = last->neighbour;
        last->neighbour = place->last = position;
    }
}

void counters_report(struct counters *counters, struct counts *counts)
{
    if (!counts->rows.len)
        create_rows(counters, counts);
    for (size_t i = 0; i < MIN(counters->tallies.len, counts->rows.len); i++)
        report_tally(&counters->tallies.items[i], counters->plan->unscaled, &counts->rows.items[i]);
}
