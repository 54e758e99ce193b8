/* The callers of one sample, from its call chain, its copy of the stack or its branch records. */
#pragma once

#include "profile/profile.h"

struct sampled_caller {
    uint64_t run_addr;
    struct code code;
    bool is_return_address;
};

/** Reused from sample to sample. */
struct sample_callers {
    PRECIP_VEC(struct sampled_caller) frames; /* innermost first */
    size_t kernel_depth;
    enum stack_end end;

    struct unwinder *unwinder; /* NULL for an architecture that cannot be unwound */
    /* The previous stack from its root, since neighbouring samples share most of theirs. */
    PRECIP_VEC(struct interned_caller {
        struct code code;
        bool is_return_address;
        stack_id stack;
    }) path;
};

struct sample_spaces {
    struct space *kernel, *user;
};

void sample_callers_fini(struct sample_callers *callers);

/** Whether this event's samples have stacks in any form. */
bool event_has_stacks(const struct recording_event *event);

/** Whether its call chains were unwound while recording, and so are right at any instruction. */
bool event_is_unwound(const struct recording_event *event);

/** The first return address in the sample's call chain, or 0. */
uint64_t sample_first_caller(const struct record *record);

void sample_callers_read(struct sample_callers *callers, const struct recording_event *event,
                         const struct record *record, struct sample_spaces spaces);

stack_id sample_callers_intern(struct sample_callers *callers, struct names *names);
