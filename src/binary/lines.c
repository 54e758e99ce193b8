/* Source lines and inline frames at an address. */
#include <inttypes.h>

#include "binary/debug_info.h"
#include "binary/go_table.h"
#include "binary/jit.h"
#include "binary/unit_tables.h"

enum table_kind { LINE_TABLE, SCOPE_TABLE };

static void load_table(struct binary *binary, const struct unit *unit, enum table_kind kind, struct cache_entry *entry)
{
    precip_autofree char *name = precip_format("%s-1-%" PRIx64, kind == LINE_TABLE ? "lines" : "scopes", unit->offset);
    bool cached = debug_info_is_large(binary);
    Dwarf_Die die;
    if ((cached && binary_load_tables(binary, name, entry)) || !debug_info_unit_die(binary, unit, &die))
        return;
    if (kind == LINE_TABLE)
        unit_tables_read_lines(binary, &die, entry);
    else
        cached &= unit_tables_read_scopes(binary, &die, entry);
    if (cached)
        binary_save_tables(binary, name, entry);
}

static struct source_line unit_line_at(struct binary *binary, struct unit *unit, uint64_t addr)
{
    if (!unit->has_lines)
        load_table(binary, unit, LINE_TABLE, &unit->lines);
    unit->has_lines = true;
    const struct precip_bytes *parts = unit->lines.parts;
    const struct line_row *rows = (const struct line_row *)parts[TABLE_ROWS].data;
    size_t after = precip_upper_bound(rows, parts[TABLE_ROWS].size / sizeof(*rows), addr, addr);
    if (!after)
        return (struct source_line){0};
    return (struct source_line){pool_string(parts[TABLE_STRINGS], rows[after - 1].file), rows[after - 1].line};
}

struct source_line binary_line_at(struct binary *binary, uint64_t addr)
{
    if (binary->jit)
        return jit_line_at(binary, addr);
    struct unit *unit = debug_info_unit_at(binary, addr);
    if (unit)
        return unit_line_at(binary, unit, addr);
    return go_table_of(binary) ? go_table_line_at(binary->go, addr) : (struct source_line){0};
}

/* Adds a frame for each inlined call, and leaves in `frame` the function that they were inlined into. */
static void add_inlined_frames(struct binary *binary, struct unit *unit, uint64_t addr, struct inline_frame *frame)
{
    if (!unit->has_scopes)
        load_table(binary, unit, SCOPE_TABLE, &unit->scopes);
    unit->has_scopes = true;
    const struct precip_bytes *parts = unit->scopes.parts;
    const struct scope_row *rows = (const struct scope_row *)parts[TABLE_ROWS].data;
    const struct scope *scopes = (const struct scope *)parts[TABLE_SCOPES].data;
    size_t after = precip_upper_bound(rows, parts[TABLE_ROWS].size / sizeof(*rows), addr, addr);
    uint64_t limit = parts[TABLE_SCOPES].size / sizeof(*scopes);
    for (uint64_t id = after ? rows[after - 1].scope : NO_SCOPE; id < limit; limit = id, id = scopes[id].parent) {
        const char *name = pool_string(parts[TABLE_STRINGS], scopes[id].name);
        frame->function = name ? store_demangle(binary->store, name) : NULL;
        frame->raw_name = name;
        if (scopes[id].parent == NO_SCOPE)
            break;
        if (name)
            precip_vec_push(&binary->store->frames, *frame);
        frame->calls = true;
        frame->call =
            (struct source_line){pool_string(parts[TABLE_STRINGS], scopes[id].call_file), scopes[id].call_line};
    }
}

const struct inline_frame *binary_frames_at(struct binary *binary, uint64_t addr, size_t *count)
{
    struct binary_store *store = binary->store;
    struct inline_frame frame = {0};
    struct unit *unit = debug_info_unit_at(binary, addr);
    store->frames.len = 0;
    if (unit)
        add_inlined_frames(binary, unit, addr, &frame);
    /* The symbol's name, so that views with and without inline frames agree. */
    const struct symbol *symbol = binary_symbol_at(binary, addr);
    if (symbol && (binary_symbol_is_named(symbol) || !frame.function)) {
        frame.function = binary_symbol_name(binary, symbol);
        frame.raw_name = binary_symbol_raw_name(binary, symbol);
    }
    if (frame.function)
        precip_vec_push(&store->frames, frame);
    *count = store->frames.len;
    return store->frames.items;
}
