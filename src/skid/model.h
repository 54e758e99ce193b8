/*
 * What the stages of the correction share. A site is a sampled address. An arrival is a site with one set of
 * candidates, which depends on the caller at a function's entry and on the branch record where there is one. An
 * observation is an arrival with the candidates that a sample's registers leave.
 *
 * Nine sites in ten are straight: only the instruction before leads there, and their samples are all alike. Those go
 * without arrivals. The others have a junction, which a straight site gets as soon as something calls for one.
 */
#pragma once

#include "skid/processor.h"
#include "skid/sieve.h"
#include "skid/skid.h"

enum { NO_OBSERVATION = UINT32_MAX, DISTRICTS = 1 << 13 };

/** A part of the solve's edges. */
struct span {
    uint32_t first, count;
};

struct inflow {
    struct step *from;
    float weight;
    struct inflow *next;
};

/** Candidates that no single sample can name, and which a solve looks for in the rest of the profile. */
enum opening {
    OPEN_CALLER = 1 << 0, /* an entry whose call is unknown */
    OPEN_TAIL = 1 << 1,   /* an entry that the known call may have reached through other functions */
    OPEN_RETURN = 1 << 2, /* a return from a function that the code does not name */
    OPEN_ORPHAN = 1 << 3, /* nothing in its function leads here, as with a landing pad */
};

struct arrival_key {
    struct skid_site *site;
    struct step *call;       /* at an entry: the call that the return address names */
    struct step *outer_call; /* or, from frame pointers, the call that entered the caller */
    struct step *recorded;   /* the instruction that a branch record proves */
    uint64_t uncalled;       /* at an entry: the return address follows no call, as in a signal handler */
};

struct arrival {
    struct arrival_key key;
    const struct sieve *sieve; /* NULL if registers tell nothing */
    uint64_t fits_blindly;     /* a bit for each trail that counts when a sample has no registers */
    uint64_t regs;             /* and one for each register that its samples hold */
    struct candidate *candidates;
    uint32_t candidate_count;
    uint8_t openings;
    bool call_is_proof;           /* a register names the call's target, so if it fits there was no tail call */
    const struct link *last_link; /* from afar, when the candidates were listed */
    struct observation *observations;
    struct arrival *next_of_site;

    float weight;
    struct span edges;
};

struct observation_key {
    struct arrival *arrival;
    uint64_t fits;    /* a bit for each trail */
    struct code next; /* the instruction that was about to follow, if the sample shows it */
    uint32_t has_regs;
    uint32_t restarted; /* the sampled instruction had begun, and was interrupted or faulted */
};

struct observation {
    struct observation_key key;
    struct observation *next_of_arrival;
    observation_id id;
    float weight;

    enum skid_how how;
    struct step *prev;
    float *odds;                /* one for each edge of the arrival */
    const struct share *shares; /* whose lots add up to SKID_LOTS; NULL to leave the sample where it is */
};

enum { ANY_TRAIL = UINT8_MAX };

/** One way into an arrival. */
struct edge {
    struct step *from; /* NULL for code that is not known */
    uint8_t trail;
    bool guessed; /* nothing ties it to this arrival but that it could have been */
    bool soft;    /* `flow` is only an upper bound */
    float flow;   /* how often it ran, in samples that a cheap instruction would get */
    float hunch;  /* the same, guessed for code that a stall may have left without samples; or 0 */
    float claim;  /* to the samples that are being divided */
    float weight; /* the samples that it explains */
};

/** A part of the blame for an edge or an observation. */
struct share {
    struct step *blamed;
    struct step *dropped_call, *gained_call; /* the calls whose frames the stack loses and gains */
    float part;
    uint16_t lots;
    bool by_pattern; /* a rule moved it from the instruction that ran last */
};

struct junction {
    /* Those of a sample that holds nothing but its address. The site's other arrivals follow this one. */
    struct arrival arrival;
    struct observation usual;

    /* The last solve. */
    float foreseen;         /* the weight of samples that showed where execution went next */
    float main_weight;      /* that came from the likeliest instruction before */
    struct step *main_from; /* and that instruction */
    struct inflow *inflows; /* from samples that showed that it came here next */
};

struct skid_site {
    struct code raw;
    struct step *step;         /* NULL until examined, and where the code cannot be read */
    struct junction *junction; /* NULL while it is straight */
    struct skid_site *sibling; /* the ring of this address in all events */
    observation_id usual;      /* of samples that hold nothing but their address */
    observation_id unmoved;    /* of exact samples */
    uint32_t routine;          /* its id in its flow */
    uint32_t mark;             /* that of its step */
    uint16_t event;
    uint8_t treatment;
    uint8_t next_reg; /* that an indirect jump or call goes by, or REG_NONE */
    bool examined : 1, is_entry : 1;
    bool has_evidence : 1; /* its samples may hold more than their address */
    bool is_chained : 1;   /* or a chain, and nothing else */
    bool is_return : 1;
    bool has_sieve : 1; /* from the start: a later one would change what a sample that is seen again gets */

    /* The last solve. These three are the verdict of a straight site. */
    uint8_t back;               /* the length of the instruction before */
    bool stays;                 /* the solve needed only its function */
    const struct share *shares; /* NULL if all blame is on the instruction before */
};

struct listed_site {
    struct skid_site *site;
    uint16_t district; /* neighbours in the code share one */
    uint16_t event;
};

/** What an observation's id stands for. */
struct observed {
    struct skid_site *site;
    struct observation *observation; /* NULL for the site's `usual` and `unmoved` */
    float weight;                    /* for the next solve */
};

/** Samples at an entry that have only a chain of frame pointers. Their ids are given before any code is read. */
struct chained {
    struct chained_key {
        struct skid_site *site;
        struct code caller;
    } key;
    observation_id id;
};

struct arrival_entry {
    struct arrival_key key;
    struct arrival *arrival;
};

struct observation_entry {
    struct observation_key key;
    observation_id id;
};

enum question_kind { ASK_CHAIN, ASK_CALLER, ASK_RETURN_ADDRESS, ASK_REGISTER, ASK_SIEVE };

struct question {
    const void *key; /* the site or the sieve that asks */
    const struct arch *arch;
    uint8_t kind, reg;
    bool caller_is_unwound;
};

/** What one thread of the team works with. */
struct worker {
    struct sweeper sweeper;
    struct rewinder rewinder;
    struct precip_arena sieves;
    struct precip_arena results; /* of the last solve */
    char gap[PRECIP_CACHE_LINE];
};

/** The samples of one event, while it is being solved. The arrays go by a step's mark, and are empty at 0. */
struct census {
    const struct processor *processor;
    uint32_t event;
    float weight; /* of all its sites */
    float *weights;
    float *frequencies; /* 0 until one is needed */
    struct skid_site **by_mark;
    PRECIP_VEC(struct skid_site *) straight, joined; /* its sites that have code, without a junction and with one */
    PRECIP_VEC(struct edge) edges;
    uint32_t orphan_stalls; /* great ones, at entries whose callers are guessed */
};

struct skid {
    const struct recording *recording;
    PRECIP_VEC(struct flow *) flows;             /* by binary_index */
    PRECIP_MAP(struct { uint32_t key; }) events; /* that have sites with code */
    size_t sites_seen, sites_sorted, sites_done; /* by the examining */
    PRECIP_VEC(struct listed_site) sites;        /* whose samples may move */
    uint32_t last_mark, surveys;
    PRECIP_MAP(struct arrival_entry) keyed_arrivals;        /* those that are not a junction's own */
    PRECIP_MAP(struct observation_entry) late_observations; /* those far down their arrival's list */
    PRECIP_VEC(struct observed) observed;
    PRECIP_MAP(struct chained) chained;
    size_t chained_done;
    PRECIP_MAP(struct question) questions;
    struct reg_layout layout, event_layout; /* of the last sample, and of the last attr */
    candidate_list candidates;              /* of the arrival that is being made */
    struct precip_arena arena;
    struct precip_team *team;
    struct worker workers[PRECIP_MAX_WORKERS];
};

/* Correction waits on memory most of the time, so these two fetch ahead. */
static inline struct skid_site *listed_in_turn(const struct skid *skid, const struct listed_site *listed)
{
    enum { AHEAD = 12 };
    if (skid->sites.items + skid->sites.len - listed > AHEAD) {
        __builtin_prefetch(listed[AHEAD].site);
        __builtin_prefetch(&listed[AHEAD].site->back);
    }
    return listed->site;
}

/** One of a list that ends at `end`. */
static inline struct skid_site *site_in_turn(struct skid_site *const *listed, struct skid_site *const *end)
{
    enum { NEAR = 6, FAR = 12 };
    if (end - listed > FAR) {
        __builtin_prefetch(listed[FAR]);
        __builtin_prefetch(&listed[FAR]->shares);
        __builtin_prefetch(listed[NEAR]->step);
        __builtin_prefetch(listed[NEAR]->junction);
    }
    return *listed;
}

/** Accepts NULL. */
static inline struct skid_site *step_site(const struct step *step, const struct census *census)
{
    return step ? census->by_mark[step->mark] : NULL;
}

/** The samples recorded at an instruction. Accepts NULL. */
static inline float step_weight(const struct step *step, const struct census *census)
{
    return step ? census->weights[step->mark] : 0;
}

static inline float site_weight(const struct skid_site *site, const struct census *census)
{
    return census->weights[site->mark];
}

/** The weight of a site's samples that showed where execution went next. Accepts NULL. */
static inline float site_foreseen(const struct skid_site *site)
{
    return site && site->junction ? site->junction->foreseen : 0;
}

struct way {
    struct step *from;
    float weight;
};

/** The likeliest instruction before a sampled one, once paths are weighed. Accepts NULL. */
static inline struct way step_main_way(struct step *step, const struct census *census)
{
    float weight = step_weight(step, census);
    const struct junction *junction = weight ? step_site(step, census)->junction : NULL;
    if (junction)
        return (struct way){junction->main_from, junction->main_weight};
    return (struct way){weight ? step - 1 : NULL, weight};
}

/** The least peak that a rule looks into. Less is chance, or does not matter. */
struct threshold {
    float samples;
    float part; /* of the event's samples */
};

static inline bool peak_reaches(const struct census *census, float weight, struct threshold least)
{
    return weight >= least.samples && weight >= least.part * census->weight;
}

struct ranked {
    struct step *step; /* NULL in the unused places */
    float score, value;
};

/** Keeps the `size` items with the highest scores above 0, best first. */
static inline void rank(struct ranked *best, size_t size, struct ranked item)
{
    if (item.score <= best[size - 1].score)
        return;
    for (struct ranked *kept = best; kept < best + size; kept++) {
        if (item.score > kept->score) {
            struct ranked displaced = *kept;
            *kept = item;
            item = displaced;
        }
    }
}
