/*
 * The engine: what the kernel does for its PMUs, done here for those in this process. Everything below needs the lock.
 *
 *     event ──► original counter ──► its copies, one for each task that inherited it
 *     context (a task or a CPU) ──► groups, in the order they get counters ──► members, leader first
 */
#pragma once

#include "base/clock.h"
#include "event/registry.h"
#include "event/ring.h"

/** The engine's counterparts of the kernel's HZ and perf_event_max_sample_rate. */
enum { PRECIP_TICK_HZ = 250, PRECIP_MAX_SAMPLE_RATE = 100000 };
#define PRECIP_TICK_NS (PRECIP_NS_PER_S / PRECIP_TICK_HZ)

struct precip_tally {
    uint64_t value, enabled_ns, running_ns;
};

struct precip_engine_event {
    struct precip_event handle;
    struct precip_pmu *pmu;
    struct precip_counter *original;
    LIST_HEAD(, precip_counter) copies;
    struct precip_tally exited; /* of copies that are gone */
    uint64_t lost;
    int refreshes; /* overflows until it disables itself; 0 for no limit */

    struct precip_engine_event *output; /* whose ring gets its records: itself, another, or NULL */
    LIST_ENTRY(precip_engine_event) of_output;
    int wakeup[2]; /* the ends to poll and to write; -1 until someone asks */

    /* Of an event that is mapped. */
    struct precip_ring_writer writer;
    LIST_HEAD(, precip_engine_event) authors;
    uint32_t unwoken_samples;
    bool woken; /* the reader looks at this without the lock */
};

struct precip_sampling {
    uint64_t period, progress; /* events between samples, and since the last one */
    uint64_t last_overflow_ns; /* for frequency mode */
    struct precip_tally at_tick;
    uint64_t tick; /* in which `overflows` happened */
    uint32_t overflows;
    bool throttled;
};

struct precip_counter {
    struct precip_engine_event *event;
    struct precip_context *context;
    struct precip_counter *leader, *next_member;
    TAILQ_ENTRY(precip_counter) of_context; /* leaders only */
    LIST_ENTRY(precip_counter) of_event;    /* copies only */
    uint64_t id;
    enum precip_state state;
    bool running; /* active and not throttled */
    bool enable_on_exec;
    bool switching; /* it takes part in the rotation under way */
    struct precip_tally tally, before_switch;
    struct precip_sampling sampling;
    max_align_t data[];
};

struct precip_context {
    pid_t pid, tid;               /* -1 for a CPU */
    pid_t parent_pid, parent_tid; /* 0 unless it was inherited */
    int cpu;                      /* where a task was last reported, or -1 */
    uint64_t task_ns, wall_ns;    /* the clocks when the counters' times were last brought up to date */
    uint64_t task_ns_at_rotation;
    bool inherited, ended;
    TAILQ_HEAD(, precip_counter) groups;
    TAILQ_ENTRY(precip_context) link;
};

static inline const struct perf_event_attr *precip_attr_of(const struct precip_counter *counter)
{
    return &counter->event->handle.as.attr;
}

static inline const struct precip_pmu_driver *precip_driver_of(const struct precip_counter *counter)
{
    return &counter->event->pmu->driver;
}

static inline struct precip_counter *precip_next_in_context(const struct precip_counter *counter)
{
    return counter->next_member ? counter->next_member : TAILQ_NEXT(counter->leader, of_context);
}

static inline struct precip_counter *precip_next_of_event(const struct precip_counter *counter)
{
    return counter == counter->event->original ? LIST_FIRST(&counter->event->copies) : LIST_NEXT(counter, of_event);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the first arguments are declarators
#define precip_each_member(member, leader)                                                                             \
    for (struct precip_counter *member = (leader); member; member = member->next_member)
#define precip_each_group(leader, context)                                                                             \
    for (struct precip_counter *leader = TAILQ_FIRST(&(context)->groups); leader;                                      \
         leader = TAILQ_NEXT(leader, of_context))
#define precip_each_counter(counter, context)                                                                          \
    for (struct precip_counter *counter = TAILQ_FIRST(&(context)->groups); counter;                                    \
         counter = precip_next_in_context(counter))
/** The original and its copies. */
#define precip_each_instance(counter, event)                                                                           \
    for (struct precip_counter *counter = (event)->original; counter; counter = precip_next_of_event(counter))
/** Those that have not ended. */
#define precip_each_context(context)                                                                                   \
    for (struct precip_context *context = precip_context_first(); context; context = TAILQ_NEXT(context, link))
// NOLINTEND(bugprone-macro-parentheses)

/* ---- attr.c ---- */

/** What the kernel checks before it asks any PMU. */
PRECIP_MUST_USE struct precip_error *precip_check_attr(const struct precip_event *request);
/** What it checks once a PMU has taken the event. `leader` may be NULL. */
PRECIP_MUST_USE struct precip_error *precip_check_placement(const struct precip_counter *counter,
                                                            struct precip_counter *leader);
bool precip_same_clock(const struct perf_event_attr *one, const struct perf_event_attr *other);

/* ---- context.c ---- */

struct precip_context *precip_context_first(void);
/** These give NULL if it has no counters. */
struct precip_context *precip_context_of_task(pid_t tid);
struct precip_context *precip_context_of_cpu(int cpu);
/** For a task, or for a CPU if `tid` is -1. NULL if memory is short. */
struct precip_context *precip_context_new(pid_t pid, pid_t tid, int cpu);
/** Takes it out of every search. */
void precip_context_end(struct precip_context *context);
void precip_context_free_if_empty(struct precip_context *context);
/** Whether the PMU of any of its counters has this. */
bool precip_context_has(struct precip_context *context, enum precip_pmu_capability capability);
/** Brings its counters' times up to date. Call it before a state changes. */
void precip_context_advance(struct precip_context *context);

/* ---- counter.c ---- */

/** Asks the event's PMU to take it. The counter is in no group yet. */
PRECIP_MUST_USE struct precip_error *
precip_counter_new(struct precip_engine_event *event, struct precip_context *context, struct precip_counter **counter);
/** `leader` is NULL for a group of its own. The caller schedules the context. */
void precip_counter_attach(struct precip_counter *counter, struct precip_counter *leader, bool enabled);
/** Frees one that was never attached. */
void precip_counter_discard(struct precip_counter *counter);
/** Detaches and frees it, and its context if that is left empty. A copy's tally stays with its event. */
void precip_counter_remove(struct precip_counter *counter);
void precip_counter_switch(struct precip_counter *counter, bool on);
/** A sibling is no more enabled than its leader. */
enum precip_state precip_counter_effective_state(const struct precip_counter *counter);
/** Whether it applies where its context now is. */
bool precip_counter_is_here(const struct precip_counter *counter);
/** Asks its driver for the count, if it is running. */
void precip_counter_read(struct precip_counter *counter);
/** Brings counts and times up to date, for its whole group if the read format asks for that. */
void precip_counter_update(struct precip_counter *counter);
/** Fills `words` in its read format, and returns how many. `summed` adds its copies to an original. */
size_t precip_counter_format(struct precip_counter *counter, bool summed, uint64_t *words);
size_t precip_group_size(const struct precip_counter *leader);

/* ---- schedule.c ---- */

/** The PMU whose counters the group needs; NULL if all its members are software. */
struct precip_pmu *precip_group_hardware(struct precip_counter *leader);
/** The one that its transactions go to. */
struct precip_pmu *precip_group_pmu(struct precip_counter *leader);
void precip_group_schedule_out(struct precip_counter *leader);
/** Hands out counters to the waiting groups of the context and of those that share its CPU. */
void precip_schedule(struct precip_context *context);

/* ---- rotate.c ---- */

/** Gives groups that are waiting their turn. */
void precip_rotate(struct precip_context *context);

/* ---- sampling.c ---- */

/** The attr's period, or the one that its frequency begins with. */
void precip_sampling_reset(struct precip_counter *counter);
void precip_sampling_set_period(struct precip_counter *counter, uint64_t period);
void precip_sampling_unthrottle(struct precip_counter *counter);
bool precip_sampling_needs_ticks(const struct precip_counter *counter);
void precip_sampling_tick(struct precip_counter *counter);

/* ---- records.c ---- */

void precip_write_sample(struct precip_counter *counter, const struct precip_pmu_sample *sample);

/** Any other record: `body`, then `text` with its padding if that is not NULL, then the ids of `about`. */
struct precip_notice_record {
    uint32_t type;
    uint16_t misc;
    const void *body;
    size_t body_size;
    const char *text;
    const struct precip_context *about;
};
void precip_write_record(struct precip_counter *counter, const struct precip_notice_record *notice);
/** The time, on the event's clock. */
uint64_t precip_event_time(const struct precip_counter *counter);

/* ---- output.c ---- */

int precip_output_map(struct precip_event *handle, const struct precip_map_options *options, struct precip_ring *ring);
int precip_output_redirect(struct precip_engine_event *event, struct precip_engine_event *target);
int precip_output_fd(struct precip_event *handle);
void precip_output_wake(struct precip_engine_event *owner);
/** Signals POLLHUP if the event's task and all its copies have ended. */
void precip_output_check_hangup(struct precip_engine_event *event);
void precip_output_close(struct precip_engine_event *event);

/* ---- ticker.c ---- */

/** Whether rotation, sampling or watching may need the engine's thread for this context. */
bool precip_context_needs_ticks(struct precip_context *context);
/** Starts that thread unless it runs. It ends when nothing needs it. Returns 0 or an errno value. */
int precip_ticker_start(void);

/* ---- watch.c ---- */

/** Whether nobody reports on its task, so that the engine must look in /proc. */
bool precip_watch_applies(struct precip_context *context);
/** Notes the threads and children that the task's process has now, which inherit nothing. */
void precip_watch_begin(struct precip_context *context);
/** For a thread that shows itself before the next look could find it: it inherits now, if it is new. */
void precip_watch_meet(pid_t pid, pid_t tid);
/** Reports the tasks that have begun or ended since it last looked. */
void precip_watch_tasks(void);
/** Forgets the processes that have no counters left. */
void precip_watch_prune(void);
