/*
 * Writing a PMU that runs inside the process. A driver counts and reports samples; the engine does the rest as the
 * kernel would: states, times, groups, rotation, inheritance, periods, throttling and the ring buffer.
 *
 * A counter is the driver's view of one event on one task or CPU. Each inherited copy is a counter of its own.
 *
 * Threads: one recursive lock guards the engine. Every operation but `opened` and `idle` is called with it held, from
 * any thread, and must not wait for a thread that may call the engine, open or close events, or call precip_task_*.
 * Every function here takes the lock itself. A counter lives from `event_init` until `destroy`, so a driver's own
 * thread holds the lock from finding a counter until it has used it.
 */
#ifndef PRECIP_PMU_H
#define PRECIP_PMU_H

#include "precip/event.h"

#ifdef __cplusplus
extern "C" {
#endif

struct precip_counter;

void precip_engine_lock(void);
void precip_engine_unlock(void);

/* ---- Drivers ---- */

enum precip_pmu_capability {
    PRECIP_PMU_SAMPLES = 1 << 0,         /* it reports overflows; without this, sampling fails with EOPNOTSUPP */
    PRECIP_PMU_EXCLUDES = 1 << 1,        /* it honours attr.exclude_*; without this, they fail with EINVAL */
    PRECIP_PMU_SOFTWARE = 1 << 2,        /* it never runs out of counters, so its events may join any group */
    PRECIP_PMU_SYSTEM_WIDE = 1 << 3,     /* it counts no task: opening it on one fails with EINVAL */
    PRECIP_PMU_TASKS_ONLY = 1 << 4,      /* it counts no CPU: opening it for all tasks fails with EINVAL */
    PRECIP_PMU_EXCLUSIVE = 1 << 5,       /* one event for each task or CPU; another fails with EBUSY */
    PRECIP_PMU_NANOSECONDS = 1 << 6,     /* it counts time, so a frequency becomes a fixed period, as for cpu-clock */
    PRECIP_PMU_OTHER_TYPES = 1 << 7,     /* it is also offered events of other types that the kernel does not know */
    PRECIP_PMU_REPORTS_TASKS = 1 << 8,   /* it calls precip_task_*, so the engine need not watch /proc for its tasks */
    PRECIP_PMU_COUNTS_CHILDREN = 1 << 9, /* one counter covers all that attr.inherit asks for: no copies are made */
    PRECIP_PMU_WALL_CLOCK = 1 << 10,     /* its events' times also run while their task is off the CPU */
};

enum precip_counter_flag {
    PRECIP_EF_START = 1,  /* add: start it too */
    PRECIP_EF_RELOAD = 2, /* start: begin a new period */
    PRECIP_EF_UPDATE = 4, /* stop: read it too */
};

enum precip_transaction { PRECIP_TXN_ADD = 1, PRECIP_TXN_READ = 2 };

/** A term of pmu/term=value/, as in sysfs: {"event", "config:0-7"}. */
struct precip_pmu_format {
    const char *name, *bits;
};

/** A name for pmu/name/, as in sysfs: {"reads", "event=1"}. The rest may be left out. */
struct precip_pmu_event {
    const char *name, *terms, *description, *unit;
    double scale;
};

/** Only `size`, `name` and `event_init` are required. It must outlive its registration. */
struct precip_pmu_driver {
    size_t size;
    const char *name;
    uint32_t type; /* 0 allocates one; a fixed type takes the place of the kernel's PMU of that type */
    unsigned capabilities;
    const struct precip_pmu_format *formats; /* ends with a zeroed one */
    const struct precip_pmu_event *events;   /* ends with a zeroed one */
    size_t counter_size;                     /* of the zeroed memory that precip_counter_data gives */
    void *context;                           /* for the driver's own use */

    /** Validates the attr and claims nothing. ENOENT means "not mine"; change attr->type as well to forward it. */
    struct precip_error *(*event_init)(struct precip_counter *counter);
    /** Undoes a successful `event_init`. */
    void (*destroy)(struct precip_counter *counter);
    /** Claims a hardware counter, or returns false. The default calls `start`. */
    bool (*add)(struct precip_counter *counter, unsigned flags);
    /** Stops and reads the counter, and frees its claim. The default calls `stop` with PRECIP_EF_UPDATE. */
    void (*del)(struct precip_counter *counter);
    void (*start)(struct precip_counter *counter, unsigned flags);
    /** The default calls `read` if the flags ask for it. */
    void (*stop)(struct precip_counter *counter, unsigned flags);
    /** Passes the change since the last read or start to precip_counter_add. */
    void (*read)(struct precip_counter *counter);

    /** A group is added, or read, between `start_txn` and `commit_txn`. If adding fails, `cancel_txn` follows. */
    void (*start_txn)(struct precip_pmu *pmu, enum precip_transaction kind);
    bool (*commit_txn)(struct precip_pmu *pmu);
    void (*cancel_txn)(struct precip_pmu *pmu);

    /** Called at each tick of the engine for every running sampling counter, so a driver needs no thread. */
    void (*poll)(struct precip_counter *counter);
    struct precip_error *(*set_filter)(struct precip_counter *counter, const char *filter);
    /** Called without the lock at the end of precip_event_open, but not for copies. An error closes the event. */
    struct precip_error *(*opened)(struct precip_counter *counter);
    /** Called without the lock once the PMU's last event is closed: the place to join a thread. */
    void (*idle)(struct precip_pmu *pmu);
};

/** Fails with EEXIST if the name or the fixed type is taken. `pmu` may be NULL. */
PRECIP_MUST_USE struct precip_error *precip_pmu_register(const struct precip_pmu_driver *driver,
                                                         struct precip_pmu **pmu);

/** Fails with EBUSY while it has open events. Free the lists that name its events first. */
PRECIP_MUST_USE struct precip_error *precip_pmu_unregister(struct precip_pmu *pmu);

/** What a shared object defines, for precip_pmu_load and `precip --pmu FILE.so`. */
extern const struct precip_pmu_driver precip_pmu_plugin;

/** Loads a shared object for good, and registers its driver. `pmu` may be NULL. */
PRECIP_MUST_USE struct precip_error *precip_pmu_load(const char *path, struct precip_pmu **pmu);

/** Registers those that need no perf_event_open: "tracer" samples through ptrace, and "proc" counts from procfs. */
PRECIP_MUST_USE struct precip_error *precip_pmu_register_builtin(void);

/** These find in-process PMUs only; NULL if there is none. */
struct precip_pmu *precip_pmu_find(const char *name);
struct precip_pmu *precip_pmu_find_type(uint32_t type);

uint32_t precip_pmu_type(const struct precip_pmu *pmu);
const struct precip_pmu_driver *precip_pmu_driver(const struct precip_pmu *pmu);

/* ---- Counters ---- */

enum precip_state {
    PRECIP_STATE_EXIT = -3,    /* its task has ended */
    PRECIP_STATE_ERROR = -2,   /* its pinned group did not fit */
    PRECIP_STATE_OFF = -1,     /* disabled */
    PRECIP_STATE_INACTIVE = 0, /* enabled, and waiting for a hardware counter */
    PRECIP_STATE_ACTIVE = 1,
};

/** Only `event_init` may change it. */
struct perf_event_attr *precip_counter_attr(struct precip_counter *counter);
struct precip_pmu *precip_counter_pmu(const struct precip_counter *counter);
void *precip_counter_data(const struct precip_counter *counter);
/** The process and the thread that it counts; -1 if it counts a CPU. */
pid_t precip_counter_pid(const struct precip_counter *counter);
pid_t precip_counter_tid(const struct precip_counter *counter);
/** The CPU that it is bound to, or else the one that its task was last reported on; -1 if there is neither. */
int precip_counter_cpu(const struct precip_counter *counter);
/** The counter that was opened, if this is an inherited copy of it; else NULL. */
struct precip_counter *precip_counter_parent(const struct precip_counter *counter);
enum precip_state precip_counter_state(const struct precip_counter *counter);
/** Events between samples, which change in frequency mode; 0 if it only counts. */
uint64_t precip_counter_period(const struct precip_counter *counter);

/** Adds to the count, and takes no sample. */
void precip_counter_add(struct precip_counter *counter, uint64_t events);

/** What a driver knows of one sample. The engine adds the time and the ids, and keeps what sample_type asks for. */
struct precip_pmu_sample {
    size_t size;
    pid_t pid, tid; /* 0 for the counter's own task */
    uint32_t cpu;
    uint16_t misc; /* PERF_RECORD_MISC_*; user mode if it names no mode */
    uint64_t ip, addr, weight, data_src;
    uint64_t period;      /* the events that it stands for; 0 for the counter's period */
    const uint64_t *regs; /* user registers, indexed by the numbers of <asm/perf_regs.h>; NULL if unknown */
    size_t reg_count;
    bool regs_32_bit;
    const void *stack; /* from the stack pointer upward; the record keeps at most attr.sample_stack_user bytes */
    size_t stack_size;
    const uint64_t *callchain; /* user addresses, innermost first, `ip` included; NULL for `ip` alone */
    size_t callchain_length;
    const struct perf_branch_entry *branches; /* newest first */
    size_t branch_count;
    const void *raw;
    size_t raw_size;
};

/**
 * For a driver that keeps the period itself: writes one sample, and leaves the count alone. False if the counter is not
 * running afterwards, because it was throttled, used up its refreshes or was not running before.
 */
bool precip_counter_overflow(struct precip_counter *counter, const struct precip_pmu_sample *sample);

/** For a driver that leaves the period to the engine: if it is running, counts `events` and samples when one is due. */
void precip_counter_hit(struct precip_counter *counter, uint64_t events, const struct precip_pmu_sample *sample);

/** precip_counter_hit for each counter with this attr.config on the sample's task (0: the caller) and on its CPU. */
void precip_pmu_hit(struct precip_pmu *pmu, uint64_t config, uint64_t events, const struct precip_pmu_sample *sample);

/** Reports samples that the driver could not take, with a LOST_SAMPLES record. */
void precip_counter_lose(struct precip_counter *counter, uint64_t samples);

/* ---- Tasks ---- */

/*
 * What whoever launches or traces a task tells the engine. Each call acts on in-process events only, writes the record
 * that their attrs ask for, ignores a task that has none, and does no harm if another caller has said the same.
 */

/** Copies inherited events to the new task, and writes FORK. It is a thread if `pid` is its parent's process. */
void precip_task_fork(pid_t parent_tid, pid_t pid, pid_t tid);

/** Applies enable_on_exec and remove_on_exec. `former_tid` differs from `pid` if another thread called exec. */
void precip_task_exec(pid_t pid, pid_t former_tid);

/** Reads its counters for the last time, and writes EXIT. Call it before the task is reaped. */
void precip_task_exit(pid_t tid);

/** The task now runs on this CPU, and competes with that CPU's events for counters. */
void precip_task_migrate(pid_t tid, int cpu);

/** Writes COMM. */
void precip_task_comm(pid_t tid, const char *comm, bool by_exec);

struct precip_task_mapping {
    size_t size;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode;
    uint32_t prot, flags; /* as for mmap(2) */
    const char *path;     /* as in /proc/PID/maps; "" for anonymous memory */
};

/** Writes MMAP2, or MMAP. */
void precip_task_mmap(pid_t tid, const struct precip_task_mapping *mapping);

#ifdef __cplusplus
}
#endif

#endif
