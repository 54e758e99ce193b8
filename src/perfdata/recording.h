/* What a recording says of itself: its events and its features. It describes a file and a live stream alike. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "perfdata/record.h"

enum { RECORDING_MAX_EVENTS = 16384, RECORDING_MAX_IDS = 4 << 20 };

/** Byte offsets in a SAMPLE record, worked out once from the attr; 0 for a field that is not there. */
struct sample_layout {
    uint8_t ip, tid, time, addr, id, cpu, period;
    uint8_t fixed_size;   /* up to the first field of varying size */
    uint8_t trailer_size; /* of the event's other records */
    uint8_t trailer_id;   /* counted back from their end */
    uint8_t user_reg_count, intr_reg_count;
    bool branch_counters, is_ibs_op;
};

struct recording_event {
    struct perf_event_attr attr;
    const char *name;
    const char *pmu; /* "" if unknown */
    PRECIP_VEC(uint64_t) ids;
    uint32_t leader;        /* index of its group's leader; its own if it has none */
    uint64_t sample_fields; /* the attr's sample_type, and the PERF_SAMPLE_* that decoding IBS or SPE adds */
    struct sample_layout layout;
};

struct tracepoint_format {
    uint64_t key;              /* the tracepoint's id, which is the config of its events */
    const char *system, *text; /* as in tracefs: events/SYSTEM/NAME/format */
};

struct recorded_build_id {
    const char *path;
    struct build_id id;
    uint8_t cpumode;
};

/** From a hardware counter to the records' time, as in perf_event_mmap_page. Unknown while `mult` is 0. */
struct time_conversion {
    uint64_t shift, mult, zero, cycles, mask;
    bool is_short; /* cap_user_time_short: `cycles` and `mask` apply */
};

/** A feature section as the file had it. */
struct recorded_feature {
    uint32_t id;
    struct precip_bytes bytes;
};

/** Strings are "" where the file does not say. */
struct recording {
    PRECIP_VEC(struct recording_event) events;
    const char *arch; /* as uname prints it */
    const char *hostname, *os_release, *writer_version, *cpu_description, *cpu_id;
    PRECIP_VEC(const char *) command_line;
    uint32_t cpus_online, cpus_available;
    uint64_t memory_kib;
    uint64_t written_ns; /* when the file was last changed, by CLOCK_REALTIME; 0 for a pipe or a live stream */
    PRECIP_MAP(struct tracepoint_format) formats;
    PRECIP_VEC(struct recorded_build_id) build_ids;
    PRECIP_VEC(struct recorded_feature) features; /* the writer copies those that it does not make itself */
    struct time_conversion time_conversion;       /* SPE timestamps need it */
    uint8_t long_size;                            /* of the kernel, for tracepoint fields */
    bool big_endian;                              /* the writer was: `raw` bytes and `features` keep its order */
    bool corrected;                               /* written by `precip inject`: never correct it again */

    /* Private. */
    struct precip_arena arena;
    PRECIP_MAP(struct {
        uint64_t key;
        uint32_t event;
    }) event_of_id;
    struct precip_index build_id_index;
    struct tracepoint_printer *printer;
    bool layouts_differ; /* the events' samples hold their time in different places */
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);
PRECIP_DEFINE_AUTO(recording)

/** Copies its arguments. */
void recording_add_event(struct recording *recording, const struct perf_event_attr *attr, const char *name,
                         const char *pmu, const uint64_t *ids, size_t id_count);

/** Ties one more kernel id to an event. */
void recording_add_id(struct recording *recording, uint32_t event, uint64_t id);

/** Names an event's PMU, which decides how its raw and AUX data are decoded. */
void recording_set_pmu(struct recording *recording, uint32_t event, const char *pmu);

/** Makes an event a member of a group. */
void recording_set_leader(struct recording *recording, uint32_t event, uint32_t leader);

static inline bool recording_is_swapped(const struct recording *recording)
{
    return recording->big_endian != (__BYTE_ORDER == __BIG_ENDIAN);
}

bool recording_event_is_spe(const struct recording_event *event);

/** Copies `length` bytes of `text`. `system` lives as long as the recording. */
void recording_add_format(struct recording *recording, const char *system, const char *text, size_t length);
/** NULL if there is none for this tracepoint. */
const struct tracepoint_format *recording_find_format(const struct recording *recording, uint64_t id);

/** NULL if the file has no such section. */
const struct precip_bytes *recording_feature(const struct recording *recording, uint32_t id);

/** A copy that lives as long as the recording. */
const char *recording_keep(struct recording *recording, const char *text);

/** A deep copy. */
struct recording *recording_clone(const struct recording *recording);

/** Replaces an event's attr. Changing `attr` in place would leave its layout stale. */
void recording_set_attr(struct recording *recording, uint32_t event, const struct perf_event_attr *attr);

/** Copies `path`. A path keeps its first id. */
void recording_add_build_id(struct recording *recording, const char *path, const struct build_id *id, unsigned cpumode);
/** NULL if the table has none. */
const struct build_id *recording_build_id(const struct recording *recording, const char *path);

/** The index of the event with this id; -1 if there is none. */
int recording_find_id(const struct recording *recording, uint64_t id);

/** The index of the event that made an aligned, native record; -1 for a sample of no known event. */
int recording_event_of(const struct recording *recording, const struct perf_event_header *bytes);

/** The time of an aligned, native record, without decoding it; 0 if it has none. */
uint64_t recording_time_of(const struct recording *recording, const struct perf_event_header *bytes);

/** Decodes an aligned, native record of this recording, from a file or a ring buffer. False if it is malformed. */
bool recording_decode(const struct recording *recording, const struct perf_event_header *bytes, struct record *record);
