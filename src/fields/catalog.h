/* What one binary's debug information defines, found by address or by name. Units are read only as they are needed. */
#pragma once

#include "binary/binary.h"
#include "fields/type.h"

/** A variable, or the piece of one, that lies at a fixed place. */
struct catalog_variable {
    uint64_t key; /* its address, its offset among the thread-locals, or the hash of its name */
    Dwarf_Die die;
    uint64_t piece_offset, piece_size;
    struct type *type; /* NULL until it is found */
};

typedef PRECIP_MAP(struct catalog_variable) variable_map;
typedef PRECIP_MAP(struct {
    uint64_t key;
    Dwarf_Die die;
}) die_map;

struct catalog {
    struct binary *binary;
    struct types *types;
    variable_map globals, thread_locals, declarations;
    die_map functions;   /* by the start of each range */
    die_map definitions; /* of structs, by the hash of the qualified name */
    PRECIP_MAP(struct {
        const void *key;
        const struct name_scope *scope;
    }) scopes; /* of the types that lie in a namespace or class */
    PRECIP_MAP(struct {
        const Dwarf_CU *key;
        uint8_t reading;
    }) units;
    Dwarf_CU *last_searched; /* a search of all units goes on from here */
    bool searched_all;
    struct precip_arena arena;
};

void catalog_fini(struct catalog *catalog);

/** The function of which a range starts at `addr`. */
bool catalog_function(struct catalog *catalog, uint64_t addr, Dwarf_Die *function);

/* These find the variable of a symbol, with its type. It is valid until the next call. NULL if there is none. */
const struct catalog_variable *catalog_global(struct catalog *catalog, uint64_t start, const char *symbol);
const struct catalog_variable *catalog_thread_local(struct catalog *catalog, uint64_t start, const char *symbol);
/** A variable that another binary defines, by its symbol. */
const struct catalog_variable *catalog_declaration(struct catalog *catalog, const char *symbol);

/** The entry's name after its namespaces and classes, interned. NULL if it has none. */
const char *catalog_qualified_name(struct catalog *catalog, Dwarf_Die *die);

/** The definition of a struct that `declaration` only names. */
bool catalog_definition(struct catalog *catalog, Dwarf_Die *declaration, Dwarf_Die *definition);
