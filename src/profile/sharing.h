/* Finds false sharing: a cache line that several threads keep writing, each at its own offsets. */
#pragma once

#include "profile/hot_types.h"

struct sharing;

struct sharing *sharing_new(void);
void sharing_free(struct sharing *sharing);
PRECIP_DEFINE_AUTO(sharing)

/** Takes samples in time order, in constant memory. */
void sharing_add(struct sharing *sharing, const struct replayed *sample, const struct access *access);

/** Adds advice on the lines that matter. */
void sharing_advise(struct sharing *sharing, struct hot_types *types);
