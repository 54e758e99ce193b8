/*
 * The recording pipeline: events are opened on the targets, their rings are drained, and the records are put in time
 * order, refined and passed to a sink. All calls, and the sink, run on the thread that made the recorder.
 */
#pragma once

#include "perfdata/writer.h"
#include "record/options.h"

/** An error from any of these ends the recording. */
struct recorder_sink {
    /** In time order, and as recorder_recording() describes them. `record->bytes` is not to be used for samples. */
    struct precip_error *(*record)(void *context, const struct record *record);
    /** NULL if the sink cannot take Arm SPE, which is then not chosen. */
    struct precip_error *(*aux)(void *context, const struct aux_chunk *chunk);
    /** Called several times a second, when no older record is to come. May be NULL. */
    struct precip_error *(*flush)(void *context);
    void *context;
};

struct recorder_totals {
    uint64_t samples, lost, aux_bytes;
};

struct recorder;

/** Opens the targets and events, but runs nothing and calls no sink. `options` and `argv` outlive the recorder. */
PRECIP_MUST_USE struct precip_error *recorder_new(const struct record_options *options, char *const *argv,
                                                  const struct recorder_sink *sink, struct recorder **recorder);
/** Kills a command that still runs. */
void recorder_free(struct recorder *recorder);
PRECIP_DEFINE_AUTO(recorder)

const struct recording *recorder_recording(const struct recorder *recorder);
const struct recorder_totals *recorder_totals(const struct recorder *recorder);

/** What kind of sampling the default event gives, as a phrase; NULL if the user named the events. */
const char *recorder_description(const struct recorder *recorder);

/** Turns the events on and runs the command. */
PRECIP_MUST_USE struct precip_error *recorder_start(struct recorder *recorder);

/** Waits up to `timeout_ms` (-1 for as long as it takes) for records, and passes on what there is. */
PRECIP_MUST_USE struct precip_error *recorder_step(struct recorder *recorder, int timeout_ms);

/** The targets have ended, or a signal has asked for the end. */
bool recorder_has_ended(const struct recorder *recorder);

/** Turns the events off and passes on all that is left, the count of the last lost records included. */
PRECIP_MUST_USE struct precip_error *recorder_stop(struct recorder *recorder);

/** Closes the events, and returns what targets_finish does. `let_finish` first waits for the command's own end. */
int recorder_finish(struct recorder *recorder, bool let_finish);
