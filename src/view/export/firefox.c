/* The Firefox Profiler's processed format. It upgrades old versions as it loads them, so this one stays readable. */
#include "base/clock.h"
#include "view/export/firefox_thread.h"
#include "view/json.h"
#include "view/trust.h"

enum { PROCESSED_VERSION = 49, GECKO_VERSION = 27 };

struct track {
    struct track_key {
        int32_t pid, tid;
    } key;
    firefox_samples samples;
};

struct timeline {
    struct profile *profile;
    const struct export_spec *spec;
    const struct profile_event *event;
    PRECIP_MAP(struct track) tracks;
};

static void timeline_fini(struct timeline *timeline)
{
    precip_vec_each (track, &timeline->tracks)
        precip_vec_fini(&track->samples);
    precip_map_fini(&timeline->tracks);
}

static struct precip_error *collect(void *context, const struct replayed *sample)
{
    struct timeline *timeline = context;
    const struct hit *hit = &sample->hit;
    if (hit->event != timeline->spec->event || !hit_filter_accepts(&timeline->spec->filter, timeline->profile, hit))
        return NULL;
    struct thread thread = names_thread(timeline->profile->names, hit->thread);
    firefox_samples *samples =
        &precip_map_put(&timeline->tracks, ((struct track_key){thread.pid, thread.tid}), NULL)->samples;
    uint64_t time_ns = sample->record->time_ns - MIN(sample->record->time_ns, timeline->event->first_time_ns);
    /* The viewer needs times that never go back. */
    time_ns = MAX(time_ns, samples->len ? precip_vec_last(samples)->time_ns : 0);
    precip_vec_push(samples, (struct firefox_sample){time_ns, hit->period, hit->place, hit->callers});
    return NULL;
}

static double milliseconds(double ns)
{
    return ns / PRECIP_NS_PER_MS;
}

static double mean_period(const struct profile_event *event)
{
    return event->period ? (double)event->period / (double)event->samples : 1;
}

static void add_categories(struct json_object *meta)
{
    static const char *const looks[CATEGORY_COUNT][2] = {{"Other", "grey"}, {"User", "yellow"}, {"Kernel", "orange"}};
    struct json_object *categories = json_set_array(meta, "categories");
    for (enum firefox_category i = 0; i < CATEGORY_COUNT; i++) {
        struct json_object *category = json_push_object(categories);
        json_set_text(category, "name", looks[i][0]);
        json_set_text(category, "color", looks[i][1]);
        json_push(json_set_array(category, "subcategories"), json_text("Other"));
    }
}

static void add_trust(struct json_object *meta, const struct timeline *timeline)
{
    precip_scoped(trust_fini) struct trust trust = trust_of(timeline->profile, timeline->spec->event);
    struct json_object *section = json_push_object(json_set_array(meta, "extra"));
    json_set_text(section, "label", "How far to trust it");
    struct json_object *entries = json_set_array(section, "entries");
    precip_vec_each (line, &trust.lines) {
        struct json_object *entry = json_push_object(entries);
        json_set_text(entry, "label", timeline->event->name);
        json_set_text(entry, "format", "string");
        json_set_text(entry, "value", *line);
    }
}

static struct json_object *meta_of(const struct timeline *timeline)
{
    const struct profile_event *event = timeline->event;
    double spacing_ns = (double)(event->last_time_ns - event->first_time_ns) / (double)MAX(event->samples, 1);
    struct json_object *meta = json_object_new_object();
    json_set_count(meta, "version", GECKO_VERSION);
    json_set_count(meta, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_set_text(meta, "product", "precip");
    json_set_text(meta, "abi", event->recording->arch);
    json_set_number(meta, "interval",
                    MAX(milliseconds(profile_event_is_clock(event) ? mean_period(event) : spacing_ns), 0.001));
    json_set_count(meta, "startTime", 0);
    json_set_count(meta, "processType", 0);
    json_set_count(meta, "stackwalk", event->has_stacks);
    json_set_bool(meta, "symbolicated", true);
    json_set_bool(meta, "usesOnlyOneStackType", true);
    json_set_bool(meta, "sourceCodeIsNotOnSearchfox", true);
    json_set_array(meta, "markerSchema");
    add_categories(meta);
    add_trust(meta, timeline);
    return meta;
}

/* The first 16 bytes of the build id, printed as a little-endian GUID, and an age of 0. */
static void set_breakpad_id(struct json_object *library, const struct build_id *id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char text[2 * sizeof(order) + 2];
    for (size_t i = 0; i < sizeof(order); i++)
        snprintf(text + 2 * i, sizeof(text) - 2 * i, "%02X0", id->bytes[order[i]]);
    json_set_text(library, "breakpadId", text);
}

static struct json_object *libraries_of(const struct timeline *timeline)
{
    struct json_object *libraries = json_object_new_array();
    for (size_t i = 0; i < binary_store_count(timeline->profile->store); i++) {
        struct binary *binary = binary_store_at(timeline->profile->store, i);
        struct json_object *library = json_push_object(libraries);
        json_set_text(library, "name", binary_name(binary));
        json_set_text(library, "debugName", binary_name(binary));
        json_set_text(library, "path", dso_path(binary));
        json_set_text(library, "debugPath", dso_path(binary));
        json_set_text(library, "arch", timeline->event->recording->arch);
        json_set_text(library, "codeId", build_id_text(binary_build_id(binary)).hex);
        set_breakpad_id(library, binary_build_id(binary));
    }
    return libraries;
}

static void write_thread(FILE *out, const struct timeline *timeline, const struct track *track)
{
    struct names *names = timeline->profile->names;
    fputs("{\"name\":", out);
    json_write(out, json_text(names_comm_of(names, track->key.tid)));
    fputs(",\"processName\":", out);
    json_write(out, json_text(names_comm_of(names, track->key.pid)));
    fprintf(out,
            ",\"pid\":\"%d\",\"tid\":%d,\"isMainThread\":%s,\"processType\":\"default\",\"processStartupTime\":0,"
            "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[]",
            track->key.pid, track->key.tid, track->key.pid == track->key.tid ? "true" : "false");
    firefox_write_tables(out, names, &track->samples, timeline->spec->inlines, mean_period(timeline->event));
    fputc('}', out);
}

struct precip_error *export_firefox(FILE *out, struct profile *profile, const struct export_spec *spec)
{
    precip_scoped(timeline_fini) struct timeline timeline = {profile, spec,
                                                             .event = &profile->events.items[spec->event]};
    PRECIP_TRY(profile_replay(profile, &(struct replay_visitor){.sample = collect, .context = &timeline}));
    fputs("{\"meta\":", out);
    json_write(out, meta_of(&timeline));
    fputs(",\"libs\":", out);
    json_write(out, libraries_of(&timeline));
    fputs(",\"threads\":[", out);
    precip_vec_each (track, &timeline.tracks) {
        fputs(track == timeline.tracks.items ? "" : ",", out);
        write_thread(out, &timeline, track);
    }
    fputs("]}\n", out);
    return NULL;
}
