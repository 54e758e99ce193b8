/* The types that an event's samples touch, with their layouts and advice. Every view of types draws from this. */
#pragma once

#include "profile/accesses.h"
#include "profile/filter.h"
#include "profile/weight.h"

struct hot_source {
    struct source_line source;
    function_id function;
    struct weight weight;
};

enum { SEVERAL_THREADS = -2 };

struct hot_field {
    const struct field *field;
    struct weight weight;
    uint64_t read_period, write_period;    /* an instruction that does both counts in both */
    int32_t tid;                           /* the thread that touches it, or SEVERAL_THREADS */
    bool is_updated;                       /* written, if only after a sampled read */
    PRECIP_VEC(struct hot_source) sources; /* heaviest first */
};

enum layout_kind { LAYOUT_MEMBER, LAYOUT_HOLE, LAYOUT_CACHE_LINE };

/** A member, padding, or the start of a cache line in an object that itself starts on one. */
struct layout_row {
    enum layout_kind kind;
    uint64_t offset, size;
    unsigned depth, first_bit, bits; /* `bits` is 0 but for a bit field */
    const char *name, *type_name;    /* "" where there is none */
    struct weight weight;            /* with the members inside it */
    uint64_t read_period, write_period;
    const struct hot_field *hot; /* the accesses to this very row, or NULL */
};

struct hot_type {
    struct type *type; /* has `name` and `size` */
    struct weight weight;
    PRECIP_VEC(struct hot_field *) fields; /* heaviest first */
    PRECIP_VEC(struct layout_row) layout;  /* nested members are spelled out where they are touched */
};

enum advice_kind { ADVICE_FALSE_SHARING, ADVICE_SPLIT_FIELDS };

struct advice {
    enum advice_kind kind;
    const struct type *type; /* may be NULL */
    uint64_t period;         /* of the samples that it concerns */
    char *text;              /* whole sentences, not yet safe for a terminal */
};

struct hot_types {
    struct profile *profile;
    uint32_t event;
    struct weight total;                          /* of the whole event, filtered or not */
    struct weight outcomes[ACCESS_OUTCOME_COUNT]; /* of what the filter accepts */
    PRECIP_VEC(struct hot_type) types;            /* heaviest first */
    PRECIP_VEC(struct hot_field) fields;          /* of all types, heaviest first */
    PRECIP_VEC(struct advice) advice;             /* false sharing first */
    char *remedy;                                 /* as profile_types_remedy gives it */
};

PRECIP_MUST_USE struct precip_error *hot_types_build(struct profile *profile, uint32_t event,
                                                     const struct hit_filter *filter, struct hot_types **types);
void hot_types_free(struct hot_types *types);
PRECIP_DEFINE_AUTO(hot_types)

/** What a table of types should add: the remedy, and the worst false sharing. May be NULL. The caller frees. */
char *hot_types_remark(struct profile *profile, uint32_t event);

/** Fails, with the nearest name or the remedy, unless a type answers to `name`. */
PRECIP_MUST_USE struct precip_error *hot_types_check_name(const struct hot_types *types, const char *name);
