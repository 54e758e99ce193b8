/* The state behind fields.h. */
#pragma once

#include "fields/scene.h"

struct access_site {
    struct access access;
    struct program *program; /* NULL without code */
    struct step *step;
    struct usage usage;
    struct referent base; /* what the base register plus the displacement points into, if there is an index */
};

struct fields {
    struct sweeper sweeper;
    struct types types;
    PRECIP_MAP(struct {
        const struct binary *key;
        struct program *program;
    }) programs;
    PRECIP_MAP(struct {
        const void *key; /* the function's entry in the debug information */
        struct body *body;
    }) bodies;
    PRECIP_MAP(struct {
        struct field_key {
            const struct type *type;
            const char *path;
            uint64_t offset;
        } key;
        const struct field *field;
    }) interned;
};

/** NULL if the binary's code cannot be read. */
struct program *fields_program(struct fields *fields, struct binary *binary);

/** Sets the outcome, the field and the position. */
void fields_name_part(struct fields *fields, const struct part *part, struct access *access);
