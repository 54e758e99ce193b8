/* The fields that `script` can print, and which of them an event shows. */
#pragma once

#include "profile/profile.h"

/** In the order in which they are printed. */
enum script_field {
    FIELD_COMM,
    FIELD_PID,
    FIELD_TID,
    FIELD_CPU,
    FIELD_TIME,
    FIELD_PERIOD,
    FIELD_EVENT,
    FIELD_TRACE,
    FIELD_ADDR,
    FIELD_DATA_SRC,
    FIELD_WEIGHT,
    FIELD_IP,
    FIELD_RAWIP,
    FIELD_PREV,
    FIELD_HOW,
    FIELD_SYM,
    FIELD_SYMOFF,
    FIELD_DSO,
    FIELD_SRCLINE,
    FIELD_IREGS,
    FIELD_UREGS,
    FIELD_BRSTACK,
    FIELD_PHYS_ADDR,
    FIELD_COUNT,
};

typedef uint32_t field_set;

static inline bool field_set_has(field_set fields, enum script_field field)
{
    return fields >> field & 1;
}

const char *script_field_name(enum script_field field);

/**
 * The fields of one event: its defaults, changed by each of perf's -F lists in turn. A list is `[TYPE:]a,b`, which
 * replaces them, or `[TYPE:]+a,-b`. Fails if a field is unknown, or if no event of the profile recorded it.
 */
PRECIP_MUST_USE struct precip_error *script_fields_of(const struct profile *profile, uint32_t event,
                                                      const char *const *lists, size_t list_count, field_set *fields);
