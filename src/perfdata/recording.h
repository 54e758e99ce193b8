/* What a recording says of itself: its events and its features. It describes a file and a live stream alike. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "perfdata/record.h"

struct recording_event {
    struct perf_event_attr attr;
    const char *name;
    const char *pmu; /* "" if unknown */
    PRECIP_VEC(uint64_t) ids;
    uint32_t leader; /* index of its group's leader; its own if it has none */
};

/** Strings are "" where the file does not say. */
struct recording {
    PRECIP_VEC(struct recording_event) events;
    const char *arch; /* as uname prints it */
    const char *hostname, *os_release, *writer_version, *cpu_description, *cpu_id;
    PRECIP_VEC(const char *) command_line;
    uint32_t cpus_online;
    bool corrected; /* written by `precip inject`: never correct it again */
    struct precip_arena arena;
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);
PRECIP_DEFINE_AUTO(recording)

/** Copies its arguments. */
void recording_add_event(struct recording *recording, const struct perf_event_attr *attr, const char *name,
                         const char *pmu, const uint64_t *ids, size_t id_count);

/** Decodes an aligned, native record of this recording, from a file or a ring buffer. False if it is malformed. */
bool recording_decode(const struct recording *recording, const struct perf_event_header *bytes, struct record *record);
