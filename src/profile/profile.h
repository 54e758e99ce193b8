/* A profile: samples resolved, corrected and added up. Every view draws from its hits, or from a replay of them. */
#pragma once

#include "perfdata/reader.h"
#include "profile/names.h"
#include "skid/skid.h"

/** Samples that agree in everything here. Several hits may be alike. */
struct hit {
    uint32_t event;
    thread_id thread;
    int32_t cpu;      /* -1 unless `by_cpu` */
    place_id place;   /* the instruction blamed */
    place_id raw;     /* the address as recorded */
    stack_id callers; /* of `place`; STACK_EMPTY unless `stacks` */
    stack_id raw_callers;
    enum skid_how how;
    float confidence; /* that `place` is right */
    uint64_t samples;
    uint64_t period; /* the weight behind every percentage */
};

struct profile_event {
    const char *name;
    const struct recording *recording;
    const struct recording_event *recorded;
    enum skid_treatment treatment;
    bool has_stacks, has_regs;
    uint64_t samples, period;
    uint64_t exact_samples; /* with EXACT_IP */
    uint64_t samples_by_how[HOW_COUNT];
    uint64_t samples_by_stack_end[STACK_END_COUNT]; /* counted only with `stacks` */
    uint64_t lost, throttles;
    uint64_t first_time_ns, last_time_ns;
};

struct profile_options {
    bool keep_skid; /* leave every sample where it was recorded */
    bool stacks, by_cpu;
    bool by_function; /* for a flat table of coarse keys: a hit may name any instruction of the function blamed */
    bool for_replay;  /* the hits are not wanted, so they go without stacks, CPUs and the limits below */
    /* These leave samples out of the profile and its totals. Correction still learns from them. */
    const char *time;               /* perf's --time; NULL for all */
    const char *pids, *tids, *cpus; /* comma-separated; NULL for all */
    struct binary_options binaries;
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

/** Read-only for everything outside the profile's own files. */
struct profile {
    struct profile_options options;
    struct binary_store *store;
    struct names *names;
    struct precip_team *team;
    PRECIP_VEC(struct profile_event) events; /* those of several files are merged by name */
    PRECIP_VEC(struct hit) hits;
    PRECIP_VEC(struct profile_source *) sources;
    /* Made on first need by the code that names fields. */
    struct profile_types *types;
    void (*free_types)(struct profile_types *types);
};

/** Reads the recordings and adds them up. */
PRECIP_MUST_USE struct precip_error *profile_load(const char *const *paths, size_t path_count,
                                                  const struct profile_options *options, struct profile **profile);
void profile_free(struct profile *profile);
PRECIP_DEFINE_AUTO(profile)

/** Whether its periods are nanoseconds. */
bool profile_event_is_clock(const struct profile_event *event);

/** Tells whoever shows progress how far a long step is. `done == total` ends it. */
static inline void profile_progress(const struct profile *profile, uint64_t done, uint64_t total)
{
    if (profile->options.progress)
        profile->options.progress(profile->options.progress_context, done, total);
}

/** Of all events. */
uint64_t profile_sample_count(const struct profile *profile);

/** Whether a view of all events has a part for this one: it has samples, or it is the first and none has. */
bool profile_event_is_shown(const struct profile *profile, uint32_t event);

/** For views of one event: that of this name or, for NULL, the first that is shown. */
PRECIP_MUST_USE struct precip_error *profile_find_event(const struct profile *profile, const char *name,
                                                        uint32_t *event);

/** The reader of one source; NULL for a live one. */
struct reader *profile_reader(const struct profile *profile, size_t source);
const char *profile_source_path(const struct profile *profile, size_t source);

/* A live profile is fed records in time order, and cannot be replayed. `recording` must outlive it. */
PRECIP_MUST_USE struct precip_error *profile_open_live(const struct recording *recording,
                                                       const struct profile_options *options, struct profile **profile);
void profile_feed(struct profile *profile, const struct record *record);
/** Rebuilds `hits` and the events' totals from what was fed. */
void profile_settle(struct profile *profile);
/** Scales the weights of what was fed. The hits stay as they are until the next settling. */
void profile_decay(struct profile *profile, double factor);
/** Drops what has decayed to nothing, and with it the hits and the ids of threads and stacks. Settle next. */
void profile_forget(struct profile *profile);

struct caller {
    uint64_t run_addr;
    place_id place;
};

/** One corrected sample. Valid during the visit. */
struct replayed {
    struct hit hit;
    const struct record *record;
    struct space *space;      /* that `ip` lies in */
    struct space *user_space; /* of its process */
    struct space *kernel_space;
    uint64_t ip, prev;            /* run-time addresses; `prev` is 0 without a candidate */
    const struct caller *callers; /* innermost first, without the mark of a cut; none unless `stacks` */
    size_t depth;
    size_t kernel_depth; /* how many of the callers are in the kernel */
    enum stack_end end;
};

struct replay_visitor {
    struct precip_error *(*sample)(void *context, const struct replayed *sample);
    struct precip_error *(*other)(void *context, const struct record *record); /* may be NULL */
    void *context;
    /** Instead of `other`, for a visitor that names the record's thread. */
    struct precip_error *(*other_of_thread)(void *context, const struct record *record, thread_id thread);
};

/** Reads the recordings again, each in time order. The samples add up to `hits`. Stops at the first error. */
PRECIP_MUST_USE struct precip_error *profile_replay(struct profile *profile, const struct replay_visitor *visitor);
