#include "binary/unit_tables.h"

#include <dwarf.h>

#include "binary/debug_info.h"

enum { DEEPEST_NESTING = 1024 };

struct pool {
    PRECIP_VEC(char) text;
    PRECIP_MAP(struct {
        const char *key; /* libdw returns one pointer for one string */
        uint32_t offset;
    }) offsets;
    const char *folder; /* of the compilation; NULL if unknown */
};

struct scope_range {
    uint64_t start, end;
    uint32_t scope;
};

struct scope_reader {
    struct binary *binary;
    struct pool pool;
    Dwarf_Files *files;
    PRECIP_VEC(struct scope) scopes;
    PRECIP_VEC(struct scope_range) ranges;
};

static struct pool pool_for(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return (struct pool){.folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute))};
}

static uint32_t pool_add(struct pool *pool, const char *folder, const char *text)
{
    if (!text)
        return NO_STRING;
    bool is_new;
    __auto_type entry = precip_map_put(&pool->offsets, text, &is_new);
    if (!is_new)
        return entry->offset;
    entry->offset = pool->text.len;
    if (folder) {
        precip_vec_append(&pool->text, folder, strlen(folder));
        precip_vec_push(&pool->text, '/');
    }
    precip_vec_append(&pool->text, text, strlen(text) + 1);
    return entry->offset;
}

/* libdw has already joined some names to the compilation's folder, which may itself be relative. */
static uint32_t pool_add_file(struct pool *pool, const char *path)
{
    const char *folder = pool->folder;
    bool joined =
        !path || !folder || !*folder || *path == '/' || (starts_with(path, folder) && path[strlen(folder)] == '/');
    return pool_add(pool, joined ? NULL : folder, path);
}

static struct precip_bytes pool_finish(struct pool *pool, struct cache *cache)
{
    precip_map_fini(&pool->offsets);
    return cache_adopt_vec(cache, &pool->text);
}

static struct line_row read_row(struct pool *pool, Dwarf_Line *line)
{
    Dwarf_Addr addr = 0;
    int number = 0;
    bool ends_sequence = false;
    dwarf_lineaddr(line, &addr);
    dwarf_lineno(line, &number);
    dwarf_lineendsequence(line, &ends_sequence);
    if (ends_sequence)
        return (struct line_row){addr, NO_STRING, 0};
    return (struct line_row){addr, pool_add_file(pool, dwarf_linesrc(line, NULL, NULL)), number};
}

void unit_tables_read_lines(struct binary *binary, Dwarf_Die *unit, struct cache_entry *entry)
{
    struct pool pool = pool_for(unit);
    PRECIP_VEC(struct line_row) rows = {0};
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(unit, &lines, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct line_row row = read_row(&pool, dwarf_onesrcline(lines, i));
        /* Of several rows for one address, the last describes the instruction. */
        if (rows.len && precip_vec_last(&rows)->addr == row.addr)
            rows.len--;
        if (!rows.len || precip_vec_last(&rows)->file != row.file || precip_vec_last(&rows)->line != row.line)
            precip_vec_push(&rows, row);
    }
    entry->parts[TABLE_ROWS] = cache_adopt_vec(&binary->store->cache, &rows);
    entry->parts[TABLE_STRINGS] = pool_finish(&pool, &binary->store->cache);
}

/* The mangled name where there is one, as only that is qualified. */
static const char *function_name(Dwarf_Die *die)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    Dwarf_Attribute attribute;
    const char *name = NULL;
    for (size_t i = 0; i < PRECIP_COUNT(names) && !name; i++)
        name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
    return name;
}

static struct scope read_scope(struct scope_reader *reader, Dwarf_Die *die, uint32_t parent)
{
    const char *name = function_name(die);
    struct scope scope = {parent, pool_add(&reader->pool, NULL, name), NO_STRING, 0};
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    if (reader->files && !dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &value))
        scope.call_file = pool_add_file(&reader->pool, dwarf_filesrc(reader->files, value, NULL, NULL));
    if (!dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &value))
        scope.call_line = value;
    return scope;
}

/* NO_SCOPE if it has no code. */
static uint32_t add_scope(struct scope_reader *reader, Dwarf_Die *die, uint32_t parent)
{
    uint32_t id = reader->scopes.len;
    size_t ranges_before = reader->ranges.len;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (debug_info_is_live_range(reader->binary, start, end))
            precip_vec_push(&reader->ranges, (struct scope_range){start, end, id});
    if (reader->ranges.len == ranges_before)
        return NO_SCOPE;
    precip_vec_push(&reader->scopes, read_scope(reader, die, parent));
    return id;
}

static void read_children(struct scope_reader *reader, Dwarf_Die *parent, uint32_t enclosing, unsigned depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die))
        return;
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            read_children(reader, &die, add_scope(reader, &die, NO_SCOPE), depth + 1);
            break;
        case DW_TAG_inlined_subroutine:
            if (enclosing != NO_SCOPE) {
                uint32_t call = add_scope(reader, &die, enclosing);
                read_children(reader, &die, call == NO_SCOPE ? enclosing : call, depth + 1);
            }
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            read_children(reader, &die, enclosing, depth + 1);
            break;
        default:
            break;
        }
    } while (!dwarf_siblingof(&die, &die));
}

static int outer_first(const void *left, const void *right)
{
    const struct scope_range *a = left, *b = right;
    return a->start != b->start ? PRECIP_COMPARE(a->start, b->start) : PRECIP_COMPARE(a->scope, b->scope);
}

/* Sweeps over the nested ranges, and notes the innermost scope wherever that changes. */
static struct precip_bytes flatten(struct scope_reader *reader)
{
    PRECIP_VEC(struct scope_row) rows = {0};
    precip_autovec(struct scope_range) open = {0};
    precip_vec_sort(&reader->ranges, outer_first);
    for (size_t next = 0; next < reader->ranges.len || open.len;) {
        uint64_t addr;
        if (next < reader->ranges.len &&
            (!open.len || reader->ranges.items[next].start < precip_vec_last(&open)->end)) {
            addr = reader->ranges.items[next].start;
            precip_vec_push(&open, reader->ranges.items[next++]);
        } else {
            addr = precip_vec_last(&open)->end;
            while (open.len && precip_vec_last(&open)->end <= addr)
                open.len--;
        }
        if (rows.len && precip_vec_last(&rows)->addr == addr)
            rows.len--;
        precip_vec_push(&rows, (struct scope_row){addr, open.len ? precip_vec_last(&open)->scope : NO_SCOPE});
    }
    precip_vec_fini(&reader->ranges);
    return cache_adopt_vec(&reader->binary->store->cache, &rows);
}

bool unit_tables_read_scopes(struct binary *binary, Dwarf_Die *unit, struct cache_entry *entry)
{
    struct scope_reader reader = {binary, .pool = pool_for(unit)};
    if (dwarf_getsrcfiles(unit, &reader.files, NULL))
        reader.files = NULL;
    bool found = debug_info_follow_split(unit);
    if (found)
        read_children(&reader, unit, NO_SCOPE, 0);
    entry->parts[TABLE_ROWS] = flatten(&reader);
    entry->parts[TABLE_STRINGS] = pool_finish(&reader.pool, &binary->store->cache);
    entry->parts[TABLE_SCOPES] = cache_adopt_vec(&binary->store->cache, &reader.scopes);
    bool lacks_shared_file = !binary->shared_dwarf && elf_file_section(binary->debug_file, ".gnu_debugaltlink").handle;
    return found && !lacks_shared_file;
}
