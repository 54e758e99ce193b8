/* The data that a profile's samples touch. The analysis is made on first need, and lives as long as the profile. */
#pragma once

#include "fields/fields.h"
#include "profile/profile.h"

/** What holds for every execution of an instruction. Its `field` is NULL where none is known. */
const struct access *profile_access_at(struct profile *profile, struct code code);

/** The access of a hit, made more precise by its sample if `replayed` is not NULL. */
struct access profile_access_of(struct profile *profile, place_id place, const struct replayed *replayed);

/** A type's cache line. Equal ones are the same pointer. */
struct type_line {
    const char *type;
    int64_t line; /* -1 if there is no type, or the line varies with an index */
};

const struct type_line *profile_type_line(struct profile *profile, const struct access *access);

/** Whether the profile can be replayed, and its samples hold registers or data addresses. */
bool profile_has_addresses(const struct profile *profile);

/** A live profile cannot be replayed. */
bool profile_can_replay(const struct profile *profile);

/** Whether a replay may name fields that the hits alone cannot. */
bool profile_fields_need_replay(struct profile *profile);

/** The type's name, or `(no access)`, `(stack operation)`, `(stack canary)` or `(unknown)`. */
const char *access_type_name(const struct access *access);

/** Says how to get debug information if its lack leaves a good part of the event untyped; or NULL. The caller frees. */
char *profile_types_remedy(struct profile *profile, uint32_t event);
