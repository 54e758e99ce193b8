#include "binary/unit_tables.h"

#include <dwarf.h>

#include "binary/debug_info.h"
#include "binary/line_program.h"

enum { DEEPEST_NESTING = 1024 };

struct pool {
    PRECIP_VEC(char) text;
    PRECIP_MAP(struct {
        const char *key; /* libdw returns one pointer for one string */
        uint32_t offset;
    }) offsets;
    const char *folder; /* of the compilation; NULL if unknown */
};

struct sequence {
    uint64_t start;
    size_t first_row, row_count;
};

struct line_reader {
    struct binary *binary;
    struct pool pool;
    Dwarf_Files *files;
    PRECIP_VEC(struct line_row) rows;
    PRECIP_VEC(struct sequence) sequences;
    size_t sequence_start; /* among the rows */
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
static uint32_t pool_add_file(struct pool *pool, Dwarf_Files *files, uint64_t number)
{
    const char *path = dwarf_filesrc(files, number, NULL, NULL), *folder = pool->folder;
    bool joined =
        !path || !folder || !*folder || *path == '/' || (starts_with(path, folder) && path[strlen(folder)] == '/');
    return pool_add(pool, joined ? NULL : folder, path);
}

static struct precip_bytes pool_finish(struct pool *pool, struct cache *cache)
{
    precip_map_fini(&pool->offsets);
    return cache_adopt_vec(cache, &pool->text);
}

static Dwarf_Files *unit_files(Dwarf_Die *unit)
{
    Dwarf_Files *files;
    return dwarf_getsrcfiles(unit, &files, NULL) ? NULL : files;
}

static void add_row(void *context, const struct line_state *state)
{
    struct line_reader *reader = context;
    struct line_row row = {state->addr, NO_STRING, 0};
    if (!state->ends_sequence)
        row = (struct line_row){state->addr, pool_add_file(&reader->pool, reader->files, state->file), state->line};
    /* Of several rows for one address, the last describes the instruction. */
    if (reader->rows.len > reader->sequence_start && precip_vec_last(&reader->rows)->addr == row.addr)
        reader->rows.len--;
    const struct line_row *last = reader->rows.len > reader->sequence_start ? precip_vec_last(&reader->rows) : NULL;
    if (!last || last->file != row.file || last->line != row.line)
        precip_vec_push(&reader->rows, row);
    if (!state->ends_sequence)
        return;
    uint64_t start = reader->rows.items[reader->sequence_start].addr;
    if (debug_info_is_live_range(reader->binary, start, row.addr))
        precip_vec_push(&reader->sequences,
                        (struct sequence){start, reader->sequence_start, reader->rows.len - reader->sequence_start});
    reader->sequence_start = reader->rows.len;
}

static struct precip_cursor line_program_of(const struct binary *binary, Dwarf_Die *unit)
{
    struct elf_section section = elf_file_section(binary->debug_file, ".debug_line");
    if (!section.handle)
        section = elf_file_section(binary->debug_file, ".zdebug_line");
    const Elf_Data *data = elf_getdata(section.handle, NULL);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (!data || dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
        return (struct precip_cursor){0};
    struct precip_cursor program =
        elf_file_cursor(binary->debug_file, (struct precip_bytes){data->d_buf, data->d_size});
    precip_cursor_take(&program, offset, 1);
    return program;
}

static int by_start(const void *a, const void *b)
{
    return PRECIP_COMPARE(((const struct sequence *)a)->start, ((const struct sequence *)b)->start);
}

void unit_tables_read_lines(struct binary *binary, Dwarf_Die *unit, struct cache_entry *entry)
{
    struct line_reader reader = {binary, pool_for(unit), .files = unit_files(unit)};
    line_program_run(line_program_of(binary, unit), add_row, &reader);
    precip_vec_sort(&reader.sequences, by_start);
    PRECIP_VEC(struct line_row) rows = {0};
    /* Functions that the linker folded into one have overlapping sequences. */
    precip_vec_each (sequence, &reader.sequences)
        if (!rows.len || precip_vec_last(&rows)->addr <= sequence->start)
            precip_vec_append(&rows, reader.rows.items + sequence->first_row, sequence->row_count);
    precip_vec_fini(&reader.sequences);
    precip_vec_fini(&reader.rows);
    entry->parts[TABLE_ROWS] = cache_adopt_vec(&binary->store->cache, &rows);
    entry->parts[TABLE_STRINGS] = pool_finish(&reader.pool, &binary->store->cache);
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
    if (!dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &value))
        scope.call_file = pool_add_file(&reader->pool, reader->files, value);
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
    struct scope_reader reader = {binary, pool_for(unit), .files = unit_files(unit)};
    bool found = debug_info_follow_split(unit);
    if (found)
        read_children(&reader, unit, NO_SCOPE, 0);
    entry->parts[TABLE_ROWS] = flatten(&reader);
    entry->parts[TABLE_STRINGS] = pool_finish(&reader.pool, &binary->store->cache);
    entry->parts[TABLE_SCOPES] = cache_adopt_vec(&binary->store->cache, &reader.scopes);
    bool lacks_shared_file = !binary->shared_dwarf && elf_file_section(binary->debug_file, ".gnu_debugaltlink").handle;
    return found && !lacks_shared_file;
}
