/*
 * Which data an instruction touches: a type and a field, from the debug information and the flow of types through
 * its function. Only functions that are asked about are analysed. Results live as long as `struct fields`.
 */
#pragma once

#include "binary/space.h"
#include "fields/type.h"

/** Whether a type was found and, from ACCESS_NO_CODE on, why not. */
enum access_outcome {
    ACCESS_TYPED,
    ACCESS_NONE,
    ACCESS_STACK_OPERATION,
    ACCESS_STACK_SPILL,
    ACCESS_STACK_CANARY,
    ACCESS_NO_CODE,
    ACCESS_NO_DEBUG_INFO,
    ACCESS_ASSEMBLY,
    ACCESS_NO_VARIABLE,
    ACCESS_UNTYPED_POINTER,
    ACCESS_OPAQUE_TYPE,
    ACCESS_PATHS_DISAGREE,
    ACCESS_OUTSIDE_TYPE,
    ACCESS_UNKNOWN_INDEX,
    ACCESS_UNNAMED_STACK,
    ACCESS_UNNAMED_STATIC,
    ACCESS_OUTCOME_COUNT
};

/** A phrase for people, and a name for programs. */
const char *access_outcome_text(enum access_outcome outcome);
const char *access_outcome_name(enum access_outcome outcome);

/** A part of a type. The elements of an array count as one. Equal fields are the same pointer. */
struct field {
    struct type *type;
    const char *path; /* `limit.price`, `slots[].key`; `a|b` for members that cannot be told apart; "" for a scalar */
    uint64_t offset, size;
    bool in_array;
};

enum data_region { REGION_UNKNOWN, REGION_STACK, REGION_HEAP, REGION_GLOBAL, REGION_THREAD_LOCAL, REGION_FILE };

struct access {
    enum access_outcome outcome;
    const struct field *field; /* NULL unless ACCESS_TYPED */
    int64_t position;          /* the offset with indexes counted in; -1 if they are not known */
    uint16_t size;
    bool is_open; /* the registers or the data address of a sample may tell more about the field */
    bool reads, writes;
    bool updates; /* it writes, or reads what the instructions after it write back */
    enum data_region region;
    const char *name; /* of the global, thread-local or file; may be NULL */
    uint64_t address; /* at run time; 0 unless a sample gave it */
};

struct fields;
struct access_site;

struct fields *fields_new(void);
void fields_free(struct fields *fields);

/** Never NULL. The caller keeps it, for each call analyses anew. */
const struct access_site *fields_site(struct fields *fields, struct code code);

/** What holds for every execution of the instruction. */
const struct access *access_site_access(const struct access_site *site);

struct access_evidence {
    const struct record *record;
    struct space *space;
    uint64_t ip, prev; /* run-time addresses of the site, and of the last instruction before the sample or 0 */
};

/** The access of one sample. */
struct access fields_settle(struct fields *fields, const struct access_site *site,
                            const struct access_evidence *evidence);
