/* The attrs of a recording: what the kernel is asked for, and what the file says that it holds. Opens nothing. */
#pragma once

#include "record/hardware.h"

/** What perf_event_open does for this user on this kernel. */
struct kernel_abilities {
    bool denied;
    bool samples_kernel;
    bool shows_code;  /* its own, in /proc/kcore */
    bool build_ids;   /* in MMAP2 records, from Linux 5.12 */
    bool counts_lost; /* PERF_FORMAT_LOST, from Linux 6.0 */
};

struct plan_context {
    const struct record_options *options;
    const struct targets *targets;
    struct hardware hardware;
    struct kernel_abilities kernel;
};

struct plan {
    const struct plan_context *context;
    struct precip_event_list *list;
    size_t event_count;     /* of the list's first specs, which the recording holds */
    size_t tracker;         /* the spec that reports mappings and tasks: the first, or a dummy after the others */
    unsigned safe_pause_ms; /* for which the rings of samples can be left alone; 0 if that is not known */
    size_t ring_bytes;      /* for the samples of each CPU */
    uint64_t asked_hz;      /* the user's frequency, as far as the kernel or the tracer allows; or 0 */
    uint64_t usual_hz;      /* the frequency where the user gave none */
    bool slowed;            /* that frequency was lowered for the sake of small rings */
    bool has_aux;
    PRECIP_VEC(size_t) usual_rate_specs;
};

/** Fills in the specs of `list`, which outlives the plan, as `context` does. Finish it after an error too. */
PRECIP_MUST_USE struct precip_error *plan_init(struct plan *plan, const struct plan_context *context,
                                               struct precip_event_list *list);
void plan_fini(struct plan *plan);

/** Halves the rings, and adapts what goes into them. False if they may not get smaller. */
bool plan_shrink_rings(struct plan *plan);

static inline struct precip_event_spec *plan_spec(const struct plan *plan, size_t position)
{
    return precip_event_list_at(plan->list, position);
}

bool spec_is_traced(const struct precip_event_spec *spec);

/** The attr that describes an event's samples once the recorder has worked on them. */
struct perf_event_attr plan_stored_attr(const struct plan *plan, size_t position);
