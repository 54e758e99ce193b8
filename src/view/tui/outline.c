#include "view/tui/outline.h"

/* A path is hot while it carries this fraction of the opened entry's weight. */
enum { HOT_PATH_DIVISOR = 10, HOT_PATH_MAX_DEPTH = 64 };

static const char *key_text(const struct outline *outline, const struct row *row, size_t key, char buffer[KEY_TEXT_MAX])
{
    return outline->table->spec.keys.items[key]->text(outline->table->profile, row->values[key], buffer);
}

static uint64_t id_below(uint64_t parent, const char *name)
{
    return precip_hash_mix(precip_hash_mix(parent, 0), precip_hash(name, strlen(name)));
}

static struct call_nodes children_of(struct outline *outline, const struct outline_entry *entry)
{
    return table_call_children(outline->table,
                               entry->node ?: table_call_tree(outline->table, entry->row, outline->direction));
}

bool outline_can_open(struct outline *outline, const struct outline_entry *entry)
{
    return table_has_stacks(outline->table) && (!entry->node || children_of(outline, entry).len);
}

static bool was_opened(struct outline *outline, uint64_t id)
{
    const struct opened_entry *opened = precip_map_find(&outline->opened, id);
    return opened && opened->open;
}

/* Adds what is shown below an open entry. Below it, entries of at least `open_from` are opened too. */
static void add_descendants(struct outline *outline, struct outline_entry parent, uint64_t open_from, uint32_t levels,
                            entry_list *entries)
{
    struct call_nodes children = children_of(outline, &parent);
    for (size_t i = 0; i < children.len; i++) {
        struct call_node *node = children.items[i];
        struct outline_entry entry = {
            .row = parent.row,
            .node = node,
            .id = id_below(parent.id + outline->direction,
                           names_function(outline->table->profile->names, node->function).name),
            .depth = parent.depth + 1,
            .guides = parent.guides << 1 | (i + 1 < children.len),
        };
        if (levels && node->period >= open_from)
            precip_map_put(&outline->opened, entry.id, NULL)->open = true;
        entry.open = was_opened(outline, entry.id);
        precip_vec_push(entries, entry);
        if (entry.open)
            add_descendants(outline, entry, open_from, MAX(levels, 1) - 1, entries);
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct outline *outline = context;
    const struct row *a = left, *b = right;
    for (size_t key = outline->order == ORDER_NAME ? outline->table->spec.keys.len : 0; key--;) {
        char buffer_a[KEY_TEXT_MAX], buffer_b[KEY_TEXT_MAX];
        int order = strverscmp(key_text(outline, a, key, buffer_a), key_text(outline, b, key, buffer_b));
        if (order)
            return order;
    }
    int by_self = PRECIP_COMPARE(b->period, a->period), by_total = PRECIP_COMPARE(b->total_period, a->total_period);
    return (outline->order == ORDER_SELF ? by_self ?: by_total : by_total ?: by_self) ?: PRECIP_COMPARE(a->id, b->id);
}

static void add_row(struct outline *outline, const struct row *row, entry_list *entries)
{
    struct outline_entry entry = {.row = row, .id = 1};
    bool matches = !outline->search;
    for (size_t key = 0; key < outline->table->spec.keys.len; key++) {
        char buffer[KEY_TEXT_MAX];
        const char *text = key_text(outline, row, key, buffer);
        entry.id = id_below(entry.id, text);
        matches = matches || strcasestr(text, outline->search);
    }
    if (!matches)
        return;
    outline->shown_period += row->period;
    if (percent_of(row->total_period, outline->table->period) < outline->percent_limit)
        return;
    entry.open = was_opened(outline, entry.id);
    precip_vec_push(entries, entry);
    if (entry.open)
        add_descendants(outline, entry, 0, 0, entries);
}

void outline_rebuild(struct outline *outline)
{
    struct table *table = outline->table;
    if (table->rows.len)
        qsort_r(table->rows.items, table->rows.len, sizeof(*table->rows.items), compare_rows, outline);
    outline->entries.len = outline->shown_period = 0;
    precip_vec_each (row, &table->rows)
        add_row(outline, row, &outline->entries);
}

void outline_fini(struct outline *outline)
{
    table_free(outline->table);
    free(outline->search);
    precip_vec_fini(&outline->entries);
    precip_map_fini(&outline->opened);
}

void outline_close(struct outline *outline, size_t index)
{
    struct outline_entry *entry = &outline->entries.items[index];
    size_t end = index + 1;
    while (end < outline->entries.len && outline->entries.items[end].depth > entry->depth)
        end++;
    entry->open = precip_map_put(&outline->opened, entry->id, NULL)->open = false;
    (void)precip_vec_splice(&outline->entries, index + 1, end - index - 1, 0);
}

static void open_entry(struct outline *outline, size_t index, uint32_t levels)
{
    outline_close(outline, index);
    struct outline_entry *entry = &outline->entries.items[index];
    if (!outline_can_open(outline, entry))
        return;
    entry->open = precip_map_put(&outline->opened, entry->id, NULL)->open = true;
    uint64_t period = entry->node ? entry->node->period : entry->row->total_period;
    precip_scoped(precip_vec_fini) entry_list below = {0};
    add_descendants(outline, *entry, period / HOT_PATH_DIVISOR, levels, &below);
    if (below.len)
        memcpy(precip_vec_splice(&outline->entries, index + 1, 0, below.len), below.items, below.len * sizeof(*entry));
}

void outline_open(struct outline *outline, size_t index)
{
    open_entry(outline, index, 0);
}

void outline_open_hot_paths(struct outline *outline, size_t index)
{
    open_entry(outline, index, HOT_PATH_MAX_DEPTH);
}

size_t outline_reveal(struct outline *outline, size_t index)
{
    const struct outline_entry *entry = &outline->entries.items[index];
    size_t before = outline->entries.len;
    if (outline->opens_all && !entry->node && !precip_map_find(&outline->opened, entry->id))
        outline_open_hot_paths(outline, index);
    return outline->entries.len - before;
}

void outline_close_all(struct outline *outline)
{
    outline->opens_all = false;
    precip_map_fini(&outline->opened);
    outline_rebuild(outline);
}
