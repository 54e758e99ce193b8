/*
 * A thread that starts while we attach may inherit its parent's events, wholly or in part, and gets its own as well,
 * since there is no telling. It and its descendants would then be sampled twice. Only the events opened last count.
 */
#pragma once

#include "perfdata/record.h"
#include "record/sampler.h"

struct twins {
    PRECIP_MAP(struct {
        uint64_t key;    /* an event's id */
        uint32_t thread; /* the position of the thread that it was opened on */
    }) origins;
    PRECIP_MAP(struct {
        int32_t key; /* tid */
        uint32_t thread;
    }) latest;
};

void twins_init(struct twins *twins, const struct sampler *sampler);
void twins_fini(struct twins *twins);

/** Takes all records in time order. True for a sample that is to be dropped. */
bool twins_repeat(struct twins *twins, const struct record *record);
