/* The feature sections of perf.data, to and from a recording. */
#pragma once

#include "perfdata/pack.h"
#include "perfdata/recording.h"

/** Reads an attr of any length and either byte order. */
struct perf_event_attr attr_take(struct precip_cursor *cursor, uint64_t size);

/** Ties the ids that remain in `ids` to an event, up to RECORDING_MAX_IDS in all. */
void ids_take(struct precip_cursor ids, struct recording *recording, uint32_t event);

/** Takes what it can from a section; the recording has its events already. False if the section is malformed. */
bool feature_read(struct recording *recording, uint32_t id, struct precip_cursor section);

/** The member that a feature which is one string stands for; NULL for the others. */
const char **feature_text(struct recording *recording, uint32_t id);

/** An entry of the build-id table, which is also a record, without its header. */
void build_id_read(struct recording *recording, uint16_t misc, struct precip_cursor body);

/** Appends a section. False, with nothing appended, if the recording has nothing for it. */
bool feature_write(const struct recording *recording, uint32_t id, pack_buffer *out);

void attr_write(const struct perf_event_attr *attr, pack_buffer *out);

/** With its header. */
void build_id_write(const struct recorded_build_id *entry, uint32_t record_type, pack_buffer *out);

/* The section of tracepoint formats, which in a pipe follows a record of its own. */
bool tracing_data_read(struct recording *recording, struct precip_cursor section);
bool tracing_data_write(const struct recording *recording, pack_buffer *out);
