/* Chooses the events of a recording, opens them on its targets, and describes the result. */
#pragma once

#include "perfdata/recording.h"
#include "record/sampler.h"

struct session {
    struct targets *targets;
    struct plan_context context;
    struct precip_event_list *default_list; /* where the user named no events */
    struct plan plan;
    struct sampler sampler;
    const char *description;   /* of the default event that was chosen; NULL if the user named the events */
    struct recording *sampled; /* the records as they are in the rings */
    struct recording *stored;  /* and as they are once refined */
};

/** `takes_aux` allows events that write to an AUX area. The session must not move. Finish it after an error too. */
PRECIP_MUST_USE struct precip_error *session_open(struct session *session, const struct record_options *options,
                                                  char *const *argv, bool takes_aux);
void session_fini(struct session *session);

/** Runs the command, if there is one. */
PRECIP_MUST_USE struct precip_error *session_launch(struct session *session);

/** Tells in-process PMUs that the command has ended, while its counters can still be read. */
void session_note_exit(struct session *session);
