/* What every open event has, and the operations that the kernel driver and the engine each supply for theirs. */
#pragma once

#include <sys/queue.h>

#include "base/error.h"
#include "base/vec.h"
#include "precip/pmu.h"

/** The kernel refuses a group whose read would be longer. */
enum { PRECIP_READ_BYTES_MAX = 16 * 1024 };

/** An attr of any length, whichever kernel headers the library and its caller were built with. */
union precip_attr {
    struct perf_event_attr attr;
    uint64_t words[PRECIP_ATTR_ROOM / sizeof(uint64_t)];
};

/** Positions in `words`. */
enum { PRECIP_ATTR_FLAGS = 5, PRECIP_ATTR_CONFIG3 = 16, PRECIP_ATTR_CONFIG4 = 17 };

struct precip_event {
    const struct precip_event_ops *ops;
    union precip_attr as;
    char *name;
    uint64_t id;
    pid_t pid;
    int cpu;
    int kernel_fd;    /* -1 for an in-process event */
    bool switched_on; /* by the caller, as opposed to by exec */
    struct precip_ring *ring;
    /* The engine's lock guards the rest. */
    struct precip_event *leader, *next_member;
    struct precip_spec_origin *origin;
    LIST_ENTRY(precip_event) of_origin;
};

/** Those that return an int give 0 or an errno value. */
struct precip_event_ops {
    /** As ioctl(2), except that SET_OUTPUT takes the target event. */
    int (*control)(struct precip_event *event, unsigned long request, uintptr_t argument);
    int (*read)(struct precip_event *event, uint64_t *words, size_t *size);
    /** Supplies the memory of a ring. */
    int (*map)(struct precip_event *event, const struct precip_map_options *options, struct precip_ring *ring);
    int (*fd)(struct precip_event *event);
    /** The last step of opening it, once it could be closed. May be NULL. */
    struct precip_error *(*finish_open)(struct precip_event *event);
    /** Frees the event, but not what the fields above point to. */
    void (*close)(struct precip_event *event);
};

/** Copies a caller's sized struct, which may be older or newer than ours, over a zeroed one. */
static inline void precip_copy_sized(void *ours, size_t size, const void *theirs)
{
    if (theirs)
        memcpy(ours, theirs, MIN(size, *(const size_t *)theirs));
}

#define precip_sized(type, theirs)                                                                                     \
    ({                                                                                                                 \
        type sized_ = {0};                                                                                             \
        precip_copy_sized(&sized_, sizeof(sized_), (theirs));                                                          \
        sized_;                                                                                                        \
    })

static inline void precip_cleanup_lock(__attribute__((unused)) const bool *held)
{
    precip_engine_unlock();
}

/** Holds the engine's lock to the end of the scope. */
#define PRECIP_LOCKED()                                                                                                \
    __attribute__((unused)) precip_scoped(precip_cleanup_lock) const bool locked_ = (precip_engine_lock(), true)

/** The words that a read of `members` events takes. */
size_t precip_read_words(uint64_t read_format, size_t members);

/**
 * Opens an event like `request` on the in-process PMU that takes it: `driver`, if that is not NULL. If none does,
 * `*event` stays NULL. A PMU that forwards it changes `request`.
 */
PRECIP_MUST_USE struct precip_error *precip_engine_open(struct precip_event *request, struct precip_pmu *driver,
                                                        struct precip_event **event);

/** The same, among the PMUs that take types other than their own. */
PRECIP_MUST_USE struct precip_error *precip_engine_open_foreign(const struct precip_event *request,
                                                                struct precip_event **event);
