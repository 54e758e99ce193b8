/*
 * Counting and sampling on the kernel's perf_event model. The same calls serve the kernel's PMUs and those that run
 * inside this process (see pmu.h); attrs, records and errno values are those of perf_event_open(2).
 *
 * Threads: any thread may make any call, and calls on different handles may run at once. An event may be read and
 * controlled from several threads, but not while it is being mapped or closed. A ring has one reader at a time, and a
 * list and its specs one user at a time. No call is async-signal-safe, and a forked child must not use these handles.
 *
 * Option structs begin with their own size, zero selects each default, and NULL selects them all.
 */
#ifndef PRECIP_EVENT_H
#define PRECIP_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "precip/error.h"

#ifdef __cplusplus
extern "C" {
#endif

struct precip_event;
struct precip_event_list;
struct precip_pmu;
struct precip_ring;

/* ---- Events ---- */

enum { PRECIP_THIS_THREAD = 0, PRECIP_ALL_TASKS = -1, PRECIP_ANY_CPU = -1 };

struct precip_open_options {
    size_t size;
    struct precip_event *leader; /* the group to join; kernel and in-process events cannot share one */
    struct precip_pmu *driver;   /* offer the attr to this in-process PMU alone, whatever its type */
    const char *name;            /* what messages call the event */
    bool cgroup;                 /* `pid` is the descriptor of a cgroup's folder */
};

/** The error's code is the kernel's errno, and its message gives the cause and the remedy. `attr->size` may be 0. */
PRECIP_MUST_USE struct precip_error *precip_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu,
                                                       const struct precip_open_options *options,
                                                       struct precip_event **event);

/** Frees its ring too. A leader's siblings live on as groups of one. Accepts NULL. */
void precip_event_close(struct precip_event *event);

/** Either scope covers inherited copies too. */
enum precip_scope { PRECIP_EVENT_ONLY, PRECIP_WHOLE_GROUP };

PRECIP_MUST_USE struct precip_error *precip_event_enable(struct precip_event *event, enum precip_scope scope);
PRECIP_MUST_USE struct precip_error *precip_event_disable(struct precip_event *event, enum precip_scope scope);
/** Zeroes the count, but neither the times nor what children that have exited counted. */
PRECIP_MUST_USE struct precip_error *precip_event_reset(struct precip_event *event, enum precip_scope scope);
/** Enables a sampling event and allows it `overflows` more, after which it disables itself. */
PRECIP_MUST_USE struct precip_error *precip_event_refresh(struct precip_event *event, int overflows);
/** A frequency, if the event samples by frequency. */
PRECIP_MUST_USE struct precip_error *precip_event_set_period(struct precip_event *event, uint64_t period);
PRECIP_MUST_USE struct precip_error *precip_event_set_filter(struct precip_event *event, const char *filter);

/** The id in its records. Ids of in-process events never clash with the kernel's. */
uint64_t precip_event_id(const struct precip_event *event);

/** The attr as it was opened. */
const struct perf_event_attr *precip_event_attr(const struct precip_event *event);

/**
 * For poll(): POLLIN at each wake-up of its ring, POLLHUP once its task and all that inherited it have ended. Map or
 * redirect the event first. The event owns the descriptor. -1, with errno set, if none could be made.
 */
int precip_event_fd(const struct precip_event *event);

/* ---- Reading counts ---- */

/** What attr.read_format does not ask for is 0. */
struct precip_count {
    uint64_t value, enabled_ns, running_ns, id, lost;
    bool evicted; /* the ERROR state: its pinned group did not fit, and nothing else here is set */
};

/** The event and its inherited copies, summed. Works with every read format. */
PRECIP_MUST_USE struct precip_error *precip_event_read(struct precip_event *event, struct precip_count *count);

/**
 * With PERF_FORMAT_GROUP, the whole group at one instant, leader first; otherwise the event alone. `*length` is the
 * room in `counts` before the call, and the number filled after it.
 */
PRECIP_MUST_USE struct precip_error *precip_event_read_group(struct precip_event *event, struct precip_count *counts,
                                                             size_t *length);

/** As read(2) on a perf descriptor. `*size` is the room in bytes before the call, and the bytes filled after it. */
PRECIP_MUST_USE struct precip_error *precip_event_read_raw(struct precip_event *event, uint64_t *words, size_t *size);

/**
 * For a mapped event that counts the calling thread alone: reads the hardware counter without a system call where
 * the processor allows it, and is precip_event_read elsewhere.
 */
PRECIP_MUST_USE struct precip_error *precip_event_read_self(struct precip_event *event, struct precip_count *count);

/** value * enabled / running. False if the event never ran: it was not counted, which is not the same as 0. */
bool precip_count_estimate(const struct precip_count *count, uint64_t *estimate);

/* ---- Rings ---- */

struct precip_map_options {
    size_t size;
    size_t pages;       /* of records: a power of two; 0 maps only the page that precip_event_read_self needs */
    bool overwrite;     /* keep the newest records and not the oldest; needs attr.write_backward */
    size_t aux_pages;   /* of AUX area, for kernel PMUs that have one: a power of two */
    bool aux_overwrite; /* snapshot mode */
};

/**
 * The event owns the ring. EPERM means that the locked-memory allowance is too small. An inherited kernel event needs
 * a CPU to be mapped; an in-process one does not.
 */
PRECIP_MUST_USE struct precip_error *
precip_event_map(struct precip_event *event, const struct precip_map_options *options, struct precip_ring **ring);

/** Sends an unmapped event's records to the ring of `target`, which has the same CPU, or else the same task. */
PRECIP_MUST_USE struct precip_error *precip_event_set_output(struct precip_event *event, struct precip_event *target);

/** While its ring is paused, records count as lost. Pause an overwriting ring to read it. */
PRECIP_MUST_USE struct precip_error *precip_event_pause_output(struct precip_event *event, bool paused);

/**
 * The next record, whole and aligned, valid until the next call. NULL ends a pass over what the ring held when the
 * pass began, so a fast writer cannot keep the reader for ever; the call after that begins a new pass. A ring written
 * backward gives the newest record first.
 */
const struct perf_event_header *precip_ring_next(struct precip_ring *ring);

/** The control page, for the terms that convert hardware time stamps. */
const struct perf_event_mmap_page *precip_ring_page(const struct precip_ring *ring);

/** Bytes of the AUX area, in two parts where they wrap round its end. */
struct precip_aux_data {
    uint64_t offset; /* of the first byte, in the stream that AUX records describe */
    const void *parts[2];
    size_t sizes[2];
};

/** What has not been consumed yet; false if that is nothing. */
bool precip_ring_aux_peek(struct precip_ring *ring, struct precip_aux_data *data);
/** Gives the space back. A full area disables its event, so enable it again after a TRUNCATED record. */
void precip_ring_aux_consume(struct precip_ring *ring, const struct precip_aux_data *data);

/* ---- Event names ---- */

enum { PRECIP_ATTR_ROOM = 256 };

/** One event that a name stands for. Adjust it in place or copy it whole; its pointers live as long as its list. */
struct precip_event_spec {
    union {
        struct perf_event_attr attr; /* attr.size may exceed this header's struct, when config3 is in use */
        uint64_t attr_words[PRECIP_ATTR_ROOM / sizeof(uint64_t)];
    };
    const char *name;          /* as it was typed; a glob gives each match its own name */
    const char *pmu;           /* such as "software", "cpu_atom" or "tracepoint" */
    const char *unit;          /* of value * scale; "" for plain counts */
    double scale;              /* 1 unless the PMU gives another */
    const char *filter;        /* NULL for none */
    const char *symbol;        /* of mem:SYMBOL, whose address precip_spec_move_breakpoint must supply; else NULL */
    const char *tracepoint;    /* "system/event" below tracefs's events folder, for probes too; else NULL */
    struct precip_pmu *driver; /* the in-process PMU that serves it; NULL for the kernel */
    const int *cpus;           /* the only CPUs it can be opened on, in order; NULL for any */
    size_t cpu_count;
    size_t leader;         /* the position of its group's leader: its own, if it leads or stands alone */
    size_t group_size;     /* 1 if it stands alone */
    size_t request;        /* equal for the parts of one name on several PMUs (hybrid, uncore), whose counts add up */
    bool system_wide;      /* it counts a package or device: open it on each of `cpus` for PRECIP_ALL_TASKS */
    bool most_precise;     /* :P */
    bool modes_given;      /* :u, :k or :h */
    bool weak_group;       /* :W: if the group cannot be opened, its members may be opened alone */
    bool sample_read;      /* :S: the leader samples and reads the others */
    bool narrowed_to_user; /* set by precip_spec_open: only user mode was permitted */
    struct precip_spec_origin *origin; /* private */
};

struct precip_list_options {
    size_t size;
    const char *sysfs;   /* default: $SYSFS_PATH, or /sys */
    const char *tracefs; /* default: $TRACEFS_PATH, or where it is mounted, or a mount that only this list sees */
    /** Finds the file offset of a function, for uprobe:PATH:SYMBOL. Without it only uprobe:PATH:0xOFFSET works. */
    struct precip_error *(*resolve)(void *context, const char *path, const char *symbol, uint64_t *offset);
    void *context;
};

/** An empty list. It reads sysfs and tracefs only when a name needs them. */
PRECIP_MUST_USE struct precip_error *precip_event_list_new(const struct precip_list_options *options,
                                                           struct precip_event_list **list);

/** The probes that it defined go when its events are closed too, or when the process ends in any way. Accepts NULL. */
void precip_event_list_free(struct precip_event_list *list);

/** Appends the events of a text such as "cycles:u,{cs,faults}". After an error the list is as it was. */
PRECIP_MUST_USE struct precip_error *precip_event_list_parse(struct precip_event_list *list, const char *text);

/** Gives a filter to the events of the last text parsed, as perf's --filter does. */
PRECIP_MUST_USE struct precip_error *precip_event_list_filter(struct precip_event_list *list, const char *filter);

size_t precip_event_list_length(const struct precip_event_list *list);

/** A group's members follow its leader. A spec never moves. */
struct precip_event_spec *precip_event_list_at(const struct precip_event_list *list, size_t position);

/** The folder of tracefs, which lives as long as the list. */
PRECIP_MUST_USE struct precip_error *precip_event_list_tracefs(struct precip_event_list *list, const char **path);

/**
 * precip_event_open with the spec's attr, name, driver and filter. It also lowers :P until the PMU accepts it, and
 * leaves out the kernel if no mode was given and only user mode is permitted; the spec keeps what worked. A filter that
 * is refused gives EBADMSG, so that it is not mistaken for an event that the machine lacks.
 */
PRECIP_MUST_USE struct precip_error *precip_spec_open(struct precip_event_spec *spec, pid_t pid, int cpu,
                                                      const struct precip_open_options *options,
                                                      struct precip_event **event);

/**
 * Points a breakpoint, and every event opened from it, at a variable of `size` bytes, or at a function if that is 0.
 * The size chooses the length and the access where the name gave none.
 */
PRECIP_MUST_USE struct precip_error *precip_spec_move_breakpoint(struct precip_event_spec *spec, uint64_t address,
                                                                 uint64_t size);

enum precip_event_kind {
    PRECIP_KIND_HARDWARE = 1 << 0,
    PRECIP_KIND_SOFTWARE = 1 << 1,
    PRECIP_KIND_CACHE = 1 << 2,
    PRECIP_KIND_PMU = 1 << 3,    /* named by a PMU in sysfs */
    PRECIP_KIND_DRIVER = 1 << 4, /* named by an in-process PMU */
    PRECIP_KIND_TRACEPOINT = 1 << 5,
    PRECIP_KIND_PATTERN = 1 << 6, /* not a name but a way to write one, such as rNNN */
};

/** Valid during the visit. What is not known is "". */
struct precip_event_info {
    enum precip_event_kind kind;
    const char *name, *alias, *pmu, *description, *encoding, *unit;
    double scale;
};

/** Visits the names of the given kinds, whether or not they can be opened. Fails if tracepoints cannot be listed. */
PRECIP_MUST_USE struct precip_error *
precip_event_list_catalog(struct precip_event_list *list, unsigned kinds,
                          void (*visit)(void *context, const struct precip_event_info *info), void *context);

#ifdef __cplusplus
}
#endif

#endif
