#include "fields/catalog.h"

#include "binary/debug_info.h"
#include "fields/location.h"

/** Reading the bodies of functions costs most, and serves only their static variables and nested functions. */
enum reading { READ_NOTHING, READ_OUTLINE, READ_BODIES };

struct name_scope {
    const struct name_scope *parent;
    const char *name;
    uint64_t hash;
};

void catalog_fini(struct catalog *catalog)
{
    precip_map_fini(&catalog->globals);
    precip_map_fini(&catalog->thread_locals);
    precip_map_fini(&catalog->declarations);
    precip_map_fini(&catalog->functions);
    precip_map_fini(&catalog->definitions);
    precip_map_fini(&catalog->scopes);
    precip_map_fini(&catalog->units);
    precip_arena_fini(&catalog->arena);
}

static uint64_t hash_in_scope(const struct name_scope *scope, const char *name)
{
    return precip_hash_mix(scope ? scope->hash * 3 : 0, precip_hash(name, strcspn(name, "@")));
}

static void add_die(die_map *map, uint64_t key, const Dwarf_Die *die)
{
    bool is_new;
    __auto_type entry = precip_map_put(map, key, &is_new);
    if (is_new)
        entry->die = *die;
}

static void add_declaration(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(die, DW_AT_linkage_name, &attribute)) ?: dwarf_diename(die);
    if (name)
        precip_map_put(&catalog->declarations, hash_in_scope(NULL, name), NULL)->die = *die;
}

/* Returns whether it has an address. */
static bool add_locations(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    struct location_reader reader = {.attribute = &attribute};
    bool has_address = false;
    if (!dwarf_attr(die, DW_AT_location, &attribute) || dwarf_formblock(&attribute, &block) ||
        dwarf_getlocation(&attribute, &reader.ops, &reader.left))
        return false;
    for (struct location location; location_next(&reader, &location);) {
        if (location.indirect || (location.kind != LOCATION_AT_ADDRESS && location.kind != LOCATION_AT_THREAD_DATA))
            continue;
        variable_map *map = location.kind == LOCATION_AT_ADDRESS ? &catalog->globals : &catalog->thread_locals;
        *precip_map_put(map, location.offset, NULL) =
            (struct catalog_variable){location.offset, *die, location.piece_offset, location.piece_size, NULL};
        has_address |= location.kind == LOCATION_AT_ADDRESS;
    }
    return has_address;
}

/* Thread-locals go by name too: they have no location on arm64, and a wrong one in gcc's split DWARF. */
static void add_variable(struct catalog *catalog, Dwarf_Die *die, bool is_outermost)
{
    if (!add_locations(catalog, die) && (is_outermost || dwarf_hasattr(die, DW_AT_external)) &&
        !dwarf_hasattr(die, DW_AT_const_value))
        add_declaration(catalog, die);
}

static void add_function(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        add_die(&catalog->functions, start, die);
}

/* An entry outside its class or namespace points at a declaration inside. */
static const struct name_scope *scope_of(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Die declaration;
    const void *key = die_follow(die, DW_AT_specification, &declaration) ? declaration.addr : die->addr;
    __auto_type entry = precip_map_find(&catalog->scopes, key);
    return entry ? entry->scope : NULL;
}

/* Returns the scope of what lies inside the entry. */
static const struct name_scope *add_named(struct catalog *catalog, Dwarf_Die *die, const struct name_scope *scope)
{
    int tag = dwarf_tag(die);
    const char *name = dwarf_diename(die);
    if (!name)
        return scope;
    if (scope)
        precip_map_put(&catalog->scopes, (const void *)die->addr, NULL)->scope = scope;
    else if (tag_is_record(tag))
        scope = scope_of(catalog, die);
    struct name_scope inside = {scope, name, hash_in_scope(scope, name)};
    if (tag_is_record(tag) && dwarf_hasattr(die, DW_AT_byte_size))
        add_die(&catalog->definitions, inside.hash, die);
    return dwarf_haschildren(die) > 0 ? precip_arena_copy(&catalog->arena, &inside, sizeof(inside)) : NULL;
}

struct walk {
    struct catalog *catalog;
    enum reading reading;
    bool has_scopes; /* the language lets a struct hold more than members */
};

static void read_children(const struct walk *walk, Dwarf_Die *parent, const struct name_scope *scope, unsigned depth)
{
    if (depth > DIE_DEPTH_MAX)
        return;
    die_each_child (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable) {
            add_variable(walk->catalog, &child, !depth || dwarf_tag(parent) == DW_TAG_namespace);
        } else if (tag == DW_TAG_subprogram || tag_is_code_scope(tag)) {
            if (walk->reading == READ_BODIES && tag == DW_TAG_subprogram)
                add_function(walk->catalog, &child);
            if (walk->reading == READ_BODIES)
                read_children(walk, &child, NULL, depth + 1);
        } else if (tag_is_record(tag) || tag == DW_TAG_namespace || tag == DW_TAG_enumeration_type) {
            const struct name_scope *inside = add_named(walk->catalog, &child, scope);
            if (walk->has_scopes)
                read_children(walk, &child, inside, depth + 1);
        }
    }
}

static bool is_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

static void read_unit(struct catalog *catalog, Dwarf_Die *unit, enum reading reading)
{
    uint8_t *done = &precip_map_put(&catalog->units, (const Dwarf_CU *)unit->cu, NULL)->reading;
    if (*done >= reading)
        return;
    *done = reading;
    read_children(&(struct walk){catalog, reading, !is_c(unit)}, unit, NULL, 0);
}

/* False once every unit has been read. */
static bool read_another_unit(struct catalog *catalog)
{
    Dwarf *dwarf = binary_dwarf(catalog->binary);
    Dwarf_Die unit;
    if (!catalog->searched_all)
        catalog->searched_all =
            !dwarf || dwarf_get_units(dwarf, catalog->last_searched, &catalog->last_searched, NULL, NULL, &unit, NULL);
    if (catalog->searched_all)
        return false;
    if (unit.addr && debug_info_follow_split(&unit))
        read_unit(catalog, &unit, READ_OUTLINE);
    return true;
}

bool catalog_function(struct catalog *catalog, uint64_t addr, Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (binary_unit_at(catalog->binary, addr, &unit))
        read_unit(catalog, &unit, READ_BODIES);
    __auto_type entry = precip_map_find(&catalog->functions, addr);
    if (entry)
        *function = entry->die;
    return entry;
}

static const struct catalog_variable *find_variable(struct catalog *catalog, variable_map *map, uint64_t key)
{
    struct catalog_variable *variable = precip_map_find(map, key);
    if (!variable || variable->type)
        return variable;
    /* Finding the type may read units, which moves the variables. */
    size_t id = variable - map->items;
    Dwarf_Die die = variable->die;
    struct type *type = type_of_global(catalog, &die);
    map->items[id].type = type;
    return &map->items[id];
}

const struct catalog_variable *catalog_declaration(struct catalog *catalog, const char *symbol)
{
    return find_variable(catalog, &catalog->declarations, hash_in_scope(NULL, symbol));
}

/* No unit describes vtables, guards and the tables that stand for switches, so none need be searched. */
static bool is_compiler_made(const char *symbol)
{
    static const char *const starts[] = {"_ZT", "_ZG", "CSWTCH.", "switch.table.", "anon.", ".L"};
    for (size_t i = 0; i < PRECIP_COUNT(starts); i++)
        if (!strncmp(symbol, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static const struct catalog_variable *search_variable(struct catalog *catalog, variable_map *map, uint64_t start,
                                                      const char *symbol)
{
    const struct catalog_variable *variable;
    do
        variable = find_variable(catalog, map, start) ?: catalog_declaration(catalog, symbol);
    while (!variable && !is_compiler_made(symbol) && read_another_unit(catalog));
    return variable;
}

const struct catalog_variable *catalog_global(struct catalog *catalog, uint64_t start, const char *symbol)
{
    return search_variable(catalog, &catalog->globals, start, symbol);
}

const struct catalog_variable *catalog_thread_local(struct catalog *catalog, uint64_t start, const char *symbol)
{
    return search_variable(catalog, &catalog->thread_locals, start, symbol);
}

static const struct name_scope *find_scope(struct catalog *catalog, Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL) || is_c(&unit))
        return NULL;
    read_unit(catalog, &unit, READ_OUTLINE);
    return scope_of(catalog, die);
}

const char *catalog_qualified_name(struct catalog *catalog, Dwarf_Die *die)
{
    if (!dwarf_diename(die))
        return NULL;
    precip_autofree char *name = precip_strdup(dwarf_diename(die));
    for (const struct name_scope *scope = find_scope(catalog, die); scope; scope = scope->parent) {
        precip_autofree char *inner = name;
        name = precip_format("%s::%s", scope->name, inner);
    }
    return precip_string_intern(&catalog->types->names, name);
}

bool catalog_definition(struct catalog *catalog, Dwarf_Die *declaration, Dwarf_Die *definition)
{
    uint64_t hash = hash_in_scope(find_scope(catalog, declaration), dwarf_diename(declaration) ?: "");
    do {
        __auto_type entry = precip_map_find(&catalog->definitions, hash);
        if (entry) {
            *definition = entry->die;
            return true;
        }
    } while (read_another_unit(catalog));
    return false;
}
