/* Records of what was there before the recording began, which the kernel never reports. Their time is 0. */
#pragma once

#include "perfdata/record.h"
#include "record/targets.h"

struct record_visitor {
    struct precip_error *(*visit)(void *context, struct record *record);
    void *context;
};

/** The mappings of the kernel and its modules; none where their addresses are hidden. */
PRECIP_MUST_USE struct precip_error *synthesize_kernel(const struct record_visitor *visitor);

/** The threads and code of a process, and its data mappings too if asked. None if it has ended. */
PRECIP_MUST_USE struct precip_error *synthesize_process(const struct record_visitor *visitor, pid_t pid,
                                                        bool with_data);

/** The same for every process that was running before it became a target. */
PRECIP_MUST_USE struct precip_error *synthesize_targets(const struct record_visitor *visitor,
                                                        const struct targets *targets, bool with_data);
