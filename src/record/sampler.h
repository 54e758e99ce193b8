/* A plan's events, open on all targets, and their rings. */
#pragma once

#include "record/plan.h"

struct sampler_event {
    struct precip_event *event;
    uint32_t spec;
    uint32_t thread; /* its position among the targets' threads */
};

struct sampler_ring {
    struct ring_key {
        int32_t cpu, tid; /* `tid` is -1 for a CPU's ring */
        uint32_t kind;
    } key;
    struct precip_event *owner;
    struct precip_ring *ring;
    size_t bytes;
    bool has_aux, has_samples;
};

struct sampler {
    struct plan *plan;
    PRECIP_VEC(struct sampler_event) events;
    PRECIP_MAP(struct sampler_ring) rings;
    bool has_late_threads;
    bool ring_refused; /* why opening failed */
};

/** Opens everything disabled, with the largest rings that this user may lock. Finish it after an error too. */
PRECIP_MUST_USE struct precip_error *sampler_open(struct sampler *sampler, struct plan *plan, struct targets *targets);
void sampler_fini(struct sampler *sampler);

enum sampler_part { SAMPLER_TRACKER = 1, SAMPLER_EVENTS = 2 };

/** Leaves out the events that the command's exec will turn on. */
PRECIP_MUST_USE struct precip_error *sampler_enable(struct sampler *sampler, unsigned parts);
void sampler_disable(struct sampler *sampler);

/** Turns on the events that a full AUX area has turned off. */
void sampler_resume_aux(struct sampler *sampler);

/** Whether any task still carries the events, as the children of a command that has ended may. */
bool sampler_has_tasks(const struct sampler *sampler);

/**
 * All records that found no room in a ring; 0 if the kernel does not say. Some kernels add the periods that a late
 * timer skipped, although the next sample stands for those.
 */
uint64_t sampler_lost(const struct sampler *sampler);
