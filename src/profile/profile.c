#include "profile/profile.h"

#include "profile/classify.h"
#include "profile/runs.h"

static struct profile *profile_new(const struct profile_options *options)
{
    struct profile *profile = precip_new(struct profile);
    profile->options = *options;
    profile->store = binary_store_new(&options->binaries);
    profile->names = names_new();
    profile->team = precip_team_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    if (profile->types)
        profile->free_types(profile->types);
    precip_vec_each (source, &profile->sources)
        source_free(*source);
    precip_vec_fini(&profile->sources);
    precip_vec_fini(&profile->events);
    precip_vec_fini(&profile->hits);
    precip_team_free(profile->team);
    names_free(profile->names);
    binary_store_free(profile->store);
    free(profile);
}

bool profile_event_is_clock(const struct profile_event *event)
{
    const struct perf_event_attr *attr = &event->recorded->attr;
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

uint64_t profile_sample_count(const struct profile *profile)
{
    uint64_t samples = 0;
    precip_vec_each (event, &profile->events)
        samples += event->samples;
    return samples;
}

bool profile_event_is_shown(const struct profile *profile, uint32_t event)
{
    return profile->events.items[event].samples || (!event && !profile->hits.len);
}

struct precip_error *profile_find_event(const struct profile *profile, const char *name, uint32_t *event)
{
    for (*event = 0; *event < profile->events.len; ++*event) {
        const char *known = profile->events.items[*event].name;
        /* A name may leave out the modifiers. */
        bool is_named = name && !strncmp(known, name, strlen(name)) && strchr(":/", known[strlen(name)]);
        if (name ? is_named : profile_event_is_shown(profile, *event))
            return NULL;
    }
    return precip_error_new(ENOENT, "the recording has no event '%s'; 'precip evlist' lists those it has", name ?: "");
}

struct reader *profile_reader(const struct profile *profile, size_t source)
{
    return profile->sources.items[source]->reader;
}

const char *profile_source_path(const struct profile *profile, size_t source)
{
    return profile->sources.items[source]->path;
}

/* Samples taken before a thread's first name was recorded get that name, as in perf. */
static void name_earlier_samples(struct profile_source *source, const struct record *record)
{
    const struct task *task = tasks_get(source->tasks, record->pid, record->tid);
    if (task->mark && !task->named)
        names_rename_thread(source->profile->names, task->mark - 1, record->comm);
}

static void add_record(struct profile_source *source, const struct record *record)
{
    struct source_event *own = &source->events.items[record->event];
    struct profile_event *event = &source->profile->events.items[own->merged];
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        classify_count(source, record);
        break;
    case PERF_RECORD_LOST:
        own->lost_from_ring += record->lost;
        break;
    case PERF_RECORD_LOST_SAMPLES:
        own->lost_by_count += record->lost;
        break;
    case PERF_RECORD_THROTTLE:
        event->throttles++;
        break;
    case PERF_RECORD_COMM:
        name_earlier_samples(source, record);
        tasks_apply(source->tasks, record);
        break;
    default:
        tasks_apply(source->tasks, record);
    }
}

static void count_source(struct profile_source *source)
{
    source_start_pass(source);
    spots_start(source);
    reader_want_gists(source->reader, source->watch);
    for (const struct record *record; (record = source_next(source));) {
        add_record(source, record);
        runs_count(source);
    }
    spots_finish(source);
}

struct precip_error *profile_load(const char *const *paths, size_t path_count, const struct profile_options *options,
                                  struct profile **loaded)
{
    precip_auto(profile) *profile = profile_new(options);
    for (size_t i = 0; i < path_count; i++) {
        struct reader *reader;
        PRECIP_TRY(reader_open(paths[i], &reader));
        PRECIP_TRY(source_add(profile, paths[i], reader, reader_recording(reader)));
    }
    precip_vec_each (source, &profile->sources)
        count_source(*source);
    profile_settle(profile);
    *loaded = precip_move(&profile);
    return NULL;
}

struct precip_error *profile_open_live(const struct recording *recording, const struct profile_options *options,
                                       struct profile **opened)
{
    precip_auto(profile) *profile = profile_new(options);
    PRECIP_TRY(source_add(profile, "", NULL, recording));
    source_start_pass(profile->sources.items[0]);
    spots_start(profile->sources.items[0]);
    *opened = precip_move(&profile);
    return NULL;
}

void profile_feed(struct profile *profile, const struct record *record)
{
    add_record(profile->sources.items[0], record);
}
