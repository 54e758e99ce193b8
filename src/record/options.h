/* What to record. Zero selects each default. Everything that it points to outlives the recorder. */
#pragma once

#include "precip/event.h"
#include "record/targets.h"

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_UNWIND, /* from a copy of the stack, while recording */
    CALL_GRAPH_FP,     /* the kernel follows frame pointers */
    CALL_GRAPH_LBR,    /* the processor keeps a stack of calls */
};

struct record_options {
    struct target_options target;
    struct precip_event_list *events; /* its specs are changed; NULL for the most precise event that there is */
    uint64_t frequency_hz;            /* UINT64_MAX for the highest that is allowed */
    uint64_t period;
    enum call_graph call_graph;
    uint64_t stack_limit; /* the bytes that CALL_GRAPH_UNWIND looks at, or the frames that CALL_GRAPH_FP follows */
    uint64_t ring_bytes, aux_bytes; /* for each CPU; powers of two */
    uint64_t branch_types;          /* PERF_SAMPLE_BRANCH_* */
    uint64_t extra_fields;          /* PERF_SAMPLE_* */
    uint64_t delay_ms;
    clockid_t clock;
    bool clock_given;
    bool user_only, kernel_only, switch_events;
    bool forget_code; /* do not keep the binaries that ran in the user's cache */
    struct precip_notices notices;
};
