/* A list of event specs, and what the files that turn names into specs share. */
#pragma once

#include "event/kernel.h"

/** What a spec shares with its copies and with the events opened from them. The engine's lock guards it. */
struct precip_spec_origin {
    LIST_HEAD(, precip_event) events;
    size_t holders;
    struct precip_probe *probe;
    bool length_given, access_given; /* of a breakpoint */
};

/** Takes an event off its origin's list, and returns the origin to release once the event is closed, or NULL. */
struct precip_spec_origin *precip_origin_leave(struct precip_event *event);
/** Accepts NULL. */
void precip_origin_release(struct precip_spec_origin *origin);

typedef PRECIP_VEC(const struct precip_source *) precip_source_list;

struct precip_event_list {
    struct precip_list_options options;
    struct precip_pool pool;
    PRECIP_VEC(struct precip_event_spec *) specs;
    size_t last_text; /* the position of the first spec of the last text */
    size_t requests;
    const char *const *sysfs_names; /* NULL until they are needed */
    precip_source_list loaded;      /* from sysfs */
    precip_source_list cores;       /* only where there are several kinds */
    bool cores_known;
    struct precip_tracefs tracefs; /* its path is NULL until it is needed */
};

enum { PRECIP_MAX_SPECS = 1 << 16 };

/** Appends a spec as a part of the current request. */
PRECIP_MUST_USE struct precip_error *precip_list_add(struct precip_event_list *list, const char *name, const char *pmu,
                                                     uint32_t type, struct precip_event_spec **added);
void precip_list_truncate(struct precip_event_list *list, size_t length);

/** Sets all that the PMU decides but the attr. */
void precip_spec_set_source(struct precip_event_spec *spec, const struct precip_source *source);

/* ---- PMUs by name. When memory is short these find less, and the pool is exhausted. ---- */

/** In-process PMUs first. NULL if there is none. */
const struct precip_source *precip_source_find(struct precip_event_list *list, const char *name);

enum { PRECIP_SOURCES_DRIVERS = 1, PRECIP_SOURCES_SYSFS = 2, PRECIP_SOURCES_ALL = 3 };

/** Appends those that `pattern` names: by glob, or as uncore_imc and imc name uncore_imc_0. */
void precip_sources_match(struct precip_event_list *list, unsigned where, const char *pattern,
                          precip_source_list *found);

/** The PMUs of a hybrid processor's kinds of core; none on other machines. */
const precip_source_list *precip_sources_hybrid(struct precip_event_list *list);

const struct precip_pmu_event *precip_source_event(const struct precip_source *source, const char *name);

/* ---- Names ---- */

/** Sets the type and config of a hardware, software, cache or raw event. False for any other name. */
bool precip_generic_parse(const char *name, struct perf_event_attr *attr);

/** Whether a processor's own PMU counts it. */
bool precip_generic_is_hardware(const struct perf_event_attr *attr);

typedef void precip_visitor(void *context, const struct precip_event_info *info);

void precip_generic_catalog(unsigned kinds, precip_visitor *visit, void *context);

/** Decimal, or hexadecimal after 0x. */
bool precip_parse_number(const char *text, uint64_t *number);

/** Applies "term=value,..." to a spec. Without a `source`, only the terms that every event has. */
PRECIP_MUST_USE struct precip_error *precip_terms_apply(struct precip_event_list *list,
                                                        const struct precip_source *source, const char *text,
                                                        struct precip_event_spec *spec);

/** Makes a generic hardware event count on one kind of core. */
void precip_spec_bind_to_core(struct precip_event_spec *spec, const struct precip_source *core);

/** One event as it was typed: HEAD[/TERMS/][:MODIFIERS]. */
struct precip_name {
    const char *text;
    char *head;
    const char *terms;     /* NULL without slashes */
    const char *modifiers; /* "" for none */
};

/** Appends the specs that one name stands for, without applying its modifiers. */
PRECIP_MUST_USE struct precip_error *precip_name_resolve(struct precip_event_list *list, struct precip_name *name);

/** Ends a field at its colon and returns the next; NULL if it is the last. The :: of C++ and Rust parts nothing. */
char *precip_name_next_field(char *field);

/** `modifiers` may be NULL. */
void precip_name_add_modifiers(struct precip_event_list *list, struct precip_name *name, const char *modifiers);

/* These take what follows the first colon, and may set the name's modifiers from the end of it. */
PRECIP_MUST_USE struct precip_error *precip_name_breakpoint(struct precip_event_list *list, struct precip_name *name,
                                                            char *rest);
PRECIP_MUST_USE struct precip_error *precip_name_probe(struct precip_event_list *list, struct precip_name *name,
                                                       char *rest);
PRECIP_MUST_USE struct precip_error *precip_name_tracepoint(struct precip_event_list *list, struct precip_name *name,
                                                            char *rest);

/** Whether the text begins with uprobe:, uretprobe:, kprobe: or kretprobe:. */
bool precip_name_is_probe(const char *text);

/** Visits the tracepoints that two globs match. */
PRECIP_MUST_USE struct precip_error *precip_tracepoints_visit(struct precip_event_list *list, const char *systems,
                                                              const char *events, precip_visitor *visit, void *context);

/** The error for a name that nothing matched, with the nearest name of the given kinds. */
struct precip_error *precip_name_unknown(struct precip_event_list *list, const char *typed, unsigned kinds);

/** "; did you mean 'BEST'?", or `otherwise` if `best` is NULL. */
const char *precip_name_hint(struct precip_event_list *list, const char *best, const char *otherwise);

/* ---- Modifiers ---- */

bool precip_modifiers_valid(const char *modifiers);

/** Applies an event's modifiers and those of its group together. */
PRECIP_MUST_USE struct precip_error *precip_modifiers_apply(const char *modifiers, bool leads,
                                                            struct precip_event_spec *spec);
