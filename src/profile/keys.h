/* Sort keys: the columns that a table can have. One description serves grouping, text, JSON, the TUI and HTML. */
#pragma once

#include "profile/profile.h"

/** What a key looks at. For a caller's share of a hit, `place` and `frame` are the caller's. */
struct key_input {
    struct profile *profile;
    const struct hit *hit;
    place_id place;
    const struct frame *frame;
    const struct replayed *replayed;        /* NULL unless the table is built by replay */
    const struct perf_branch_entry *branch; /* NULL unless it is a table of branches */
};

enum { KEY_TEXT_MAX = 512 };

struct json_object;

struct sort_key {
    const char *name, *alias; /* as given to --sort; `name` is also the JSON key */
    const char *heading;
    bool needs_cpu, needs_branch;
    bool is_coarse; /* it is the same for all instructions of a function */
    bool is_code;   /* it differs from frame to frame of a stack */
    /** Whether this profile must be replayed to give the value. NULL for never. */
    bool (*needs_replay)(const struct profile *profile);
    /** Says what is amiss, such as why rows are unknown, and the remedy; or NULL. The caller frees. May be NULL itself.
     */
    char *(*remedy)(struct profile *profile, uint32_t event);
    /** Equal values make one row. An interned pointer or an id serves. */
    uint64_t (*value)(const struct key_input *input);
    /** Returns its own string or `buffer`. Not yet safe for a terminal. */
    const char *(*text)(struct profile *profile, uint64_t value, char buffer[KEY_TEXT_MAX]);
    /** What text views put before the text, as in "[k] ". NULL for nothing. */
    const char *(*tag)(struct profile *profile, uint64_t value);
    /** Adds the row's JSON members. NULL adds `text` under `name`. */
    void (*json)(struct profile *profile, uint64_t value, struct json_object *row);
};

enum { KEYS_MAX = 12 };

struct key_list {
    const struct sort_key *items[KEYS_MAX];
    size_t len;
};

/** By name, or by the beginning of one, as in perf. */
PRECIP_MUST_USE struct precip_error *sort_key_find(const char *name, const struct sort_key **key);

bool key_list_holds(const struct key_list *keys, const struct sort_key *key);
bool key_list_needs_cpu(const struct key_list *keys);
bool key_list_is_coarse(const struct key_list *keys);

/** Adds a key, unless it is there. */
PRECIP_MUST_USE struct precip_error *key_list_add(struct key_list *keys, const struct sort_key *key);

/** Adds a comma-separated list of names. */
PRECIP_MUST_USE struct precip_error *key_list_parse(const char *names, struct key_list *keys);

/** The value of `key_comm` is the interned name, of `key_dso` the binary, and of `key_symbol` a function_id. */
extern const struct sort_key key_comm, key_dso, key_symbol, key_srcline, key_tid;

/** The value of `key_typeoff` is a `const struct field *`, or below ACCESS_OUTCOME_COUNT where there is none. */
extern const struct sort_key key_type, key_typeoff, key_typecln, key_region;

/* Each family of keys ends with NULL. */
extern const struct sort_key *const basic_keys[];
extern const struct sort_key *const memory_keys[];
extern const struct sort_key *const branch_keys[];
extern const struct sort_key *const type_keys[];
