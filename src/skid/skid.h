/*
 * Works back from a sampled address to the instruction to blame, in three steps:
 *
 *   observe   each sample: which instructions can have run last? Samples with the same answer share an observation.
 *   solve     once, from the weight of every observation: how likely is each path, and who held up retirement?
 *   verdict   for an observation and a lot: the one instruction to blame.
 *
 * Where blame is divided, a sample's lot picks its share. A sample keeps its lot, so every view agrees.
 */
#pragma once

#include "base/team.h"
#include "binary/space.h"
#include "perfdata/gist.h"

enum { SKID_LOTS = 16, SKID_WORK_INTERVAL = 4096 };

enum skid_how { HOW_EXACT, HOW_TRACED, HOW_ESTIMATED, HOW_RAW, HOW_COUNT };

/** What a kind of event lets us do with a sample that lacks EXACT_IP. */
enum skid_treatment {
    TREAT_EXACT,     /* faults, tracepoints, probes, execution breakpoints */
    TREAT_ONE_BACK,  /* PEBS at level 1, data watchpoints */
    TREAT_INTERRUPT, /* timers and cycles */
    TREAT_UNBOUNDED, /* other counters: left raw */
};

enum skid_treatment skid_treatment_of(const struct recording *recording, const struct recording_event *event);
const char *skid_how_name(enum skid_how how);

struct skid_evidence {
    const struct record *record; /* the sample, with what registers, stack bytes and branches it has */
    struct space *space;
    struct code raw; /* needed only while the address has no site */
    uint32_t event;  /* samples of different events are weighed apart */
    enum skid_treatment treatment;
    /** The first return address of the sample's stack, or 0. One from frame pointers skips a frame at an entry. */
    uint64_t caller;
    bool caller_is_unwound; /* it came from call frame information, so it is right at any instruction */
};

struct skid_verdict {
    struct code blamed;
    struct code prev; /* binary is NULL if there is no candidate */
    enum skid_how how;
    float confidence; /* that `blamed` is right, from 0 to 1 */
    /* How the callers of `raw` become those of `blamed`: drop the innermost if it is this one, then add one. */
    struct code dropped_caller, gained_caller; /* return addresses; binary is NULL for none */
    unsigned next_lot;                         /* the first lot after this one whose verdict may differ */
};

struct skid;

/** What is known of one sampled address. The caller keeps one pointer for each, which starts as NULL. */
struct skid_site;

typedef uint32_t observation_id;

/** Both outlive it. */
struct skid *skid_new(const struct recording *recording, struct precip_team *team);
void skid_free(struct skid *skid);

enum { SKID_MAX_QUESTIONS = 2 };

/** Something about a sample's registers or caller that its observation depends on. */
typedef uint32_t question_id;
static const uint64_t SKID_NO_ANSWER = UINT64_MAX;

struct skid_sighting {
    observation_id observation;
    /** Other samples of this address and event get the same, as long as their evidence is below this. */
    enum evidence differs_from;
    /** If there are any, so do those below EVIDENCE_SPECIAL that answer these alike while the mappings stand still. */
    size_t question_count;
    question_id questions[SKID_MAX_QUESTIONS]; /* each follows from the answers before it */
};

/**
 * Says that a sample without EXACT_IP is about to be observed, so that the code of all such can be read at once. The
 * evidence may lack its record, space and caller. The order in which code is read can sway a close call, so every view
 * of a recording has to say the same.
 */
void skid_expect(struct skid *skid, struct skid_site **cached, const struct skid_evidence *evidence);

/** Adds no weight, and gives the same id when a sample is seen again after solving. */
struct skid_sighting skid_observe(struct skid *skid, struct skid_site **cached, const struct skid_evidence *evidence);

/** Far faster than observing. `caller` is as in the evidence. */
uint64_t skid_answer(struct skid *skid, question_id question, const struct record *record, uint64_t caller);
/** Says that this question is about to be answered. */
void skid_prefetch_question(const struct skid *skid, question_id question);

/** The flags that make a sample's evidence special. */
struct flag_watch skid_flag_watch(const struct recording *recording);

/**
 * Does a little of the next solve's work, while another thread reads the file. That reads code, whose order matters as
 * in skid_expect, so call it after every SKID_WORK_INTERVAL samples of a first pass, whatever the view.
 */
void skid_work_ahead(struct skid *skid);

/** Weight counts towards the next solve only. */
void skid_add_weight(struct skid *skid, observation_id observation, uint64_t samples);

/** With SKID_FUNCTIONS, a verdict is right about the function and `how`, but may leave a sample where it is. */
enum skid_detail { SKID_INSTRUCTIONS, SKID_FUNCTIONS };

void skid_solve(struct skid *skid, enum skid_detail detail);

struct skid_verdict skid_verdict(const struct skid *skid, observation_id observation, unsigned lot);
/** For prefetching: what most verdicts of this kind blame. */
struct code skid_guess_blamed(const struct skid *skid, observation_id observation);
