#include "binary/symbol_table.h"

#include "binary/demangle.h"

enum { RADIX_BITS = 10, RADIX = 1 << RADIX_BITS };

struct layout {
    PRECIP_VEC(struct symbol) symbols;
    PRECIP_VEC(char) names;
    /* The function that reaches furthest so far. It goes on after any that it encloses. */
    uint64_t outer_end;
    uint32_t outer_name;
};

void symbol_builder_add(struct symbol_builder *builder, struct symbol_candidate candidate)
{
    candidate.size = MIN(candidate.size, UINT64_MAX - candidate.start);
    candidate.room = MIN(candidate.room, UINT64_MAX - candidate.start);
    precip_vec_push(&builder->candidates, candidate);
}

void symbol_builder_fini(struct symbol_builder *builder)
{
    precip_vec_fini(&builder->candidates);
    precip_arena_fini(&builder->arena);
}

/* Fewer leading underscores win, and then the longer name. */
static bool name_wins(const char *later, const char *earlier)
{
    if (!strcmp(later, earlier))
        return false;
    precip_autofree char *plain_later = demangle(later);
    precip_autofree char *plain_earlier = demangle(earlier);
    later = plain_later ? plain_later : later;
    earlier = plain_earlier ? plain_earlier : earlier;
    int order = PRECIP_COMPARE(strspn(earlier, "_"), strspn(later, "_"));
    return order ? order > 0 : strlen(later) > strlen(earlier);
}

static unsigned rank(const struct symbol_candidate *candidate)
{
    return (candidate->name != NULL) << 4 | (candidate->size != 0) << 3 | (candidate->type != STT_NOTYPE) << 2 |
           (candidate->binding != STB_WEAK) << 1 | (candidate->binding == STB_GLOBAL);
}

bool symbol_candidate_wins(const struct symbol_candidate *later, const struct symbol_candidate *earlier)
{
    if (rank(later) != rank(earlier) || !later->name || !earlier->name)
        return rank(later) > rank(earlier);
    /* Of labels, which is all that kallsyms has, the last is shown. */
    return !later->size || name_wins(later->name, earlier->name);
}

static size_t digit_of(const struct symbol_candidate *candidate, unsigned shift)
{
    return (candidate->start >> shift) % RADIX;
}

/* A radix sort, since qsort took half of a first report on a large library. It keeps aliases in their order. */
static void sort_by_start(struct symbol_builder *builder)
{
    struct symbol_candidate *from = builder->candidates.items;
    size_t count = builder->candidates.len;
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= from[i].start ^ from[0].start;
        sorted &= from[i - 1].start <= from[i].start;
    }
    if (sorted)
        return;
    precip_autofree struct symbol_candidate *spare = precip_alloc(count, sizeof(*spare));
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += RADIX_BITS) {
        size_t next[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[digit_of(&from[i], shift) + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[next[digit_of(&from[i], shift)]++] = from[i];
        builder->candidates.items = spare;
        spare = from;
        from = builder->candidates.items;
    }
    builder->candidates.cap = count;
}

static uint64_t symbol_end(const struct symbol *symbol)
{
    return symbol->start + symbol->size;
}

/* Makes what is laid out so far end at `addr` at the latest. */
static void close_at(struct layout *layout, uint64_t addr)
{
    if (!layout->symbols.len)
        return;
    struct symbol *last = precip_vec_last(&layout->symbols);
    uint64_t end = symbol_end(last), resumed_end = MIN(layout->outer_end, addr);
    if (end > addr)
        last->size = addr - last->start;
    else if (end < resumed_end)
        precip_vec_push(&layout->symbols, (struct symbol){end, resumed_end - end, layout->outer_name});
}

/* `extent` is the size that any alias, or the call frame information, gives. */
static void place(struct layout *layout, const struct symbol_candidate *best, uint32_t extent)
{
    bool is_function = best->name && best->size;
    uint32_t size = best->size ? best->size : extent ? extent : best->room;
    if (!size || (!is_function && best->start < layout->outer_end))
        return;
    close_at(layout, best->start);
    struct symbol symbol = {best->start, size, best->name ? layout->names.len : SYMBOL_UNNAMED};
    if (best->name)
        precip_vec_append(&layout->names, best->name, strlen(best->name) + 1);
    precip_vec_push(&layout->symbols, symbol);
    if (is_function && symbol_end(&symbol) > layout->outer_end) {
        layout->outer_end = symbol_end(&symbol);
        layout->outer_name = symbol.name;
    }
}

void symbol_builder_finish(struct symbol_builder *builder, struct cache *cache, struct cache_entry *entry)
{
    struct layout layout = {0};
    sort_by_start(builder);
    const struct symbol_candidate *all = builder->candidates.items;
    for (size_t i = 0; i < builder->candidates.len;) {
        const struct symbol_candidate *best = &all[i];
        uint32_t extent = best->size;
        for (i++; i < builder->candidates.len && all[i].start == best->start; i++) {
            extent = MAX(extent, all[i].size);
            if (symbol_candidate_wins(&all[i], best))
                best = &all[i];
        }
        place(&layout, best, extent);
    }
    close_at(&layout, UINT64_MAX);
    entry->parts[0] = cache_adopt_vec(cache, &layout.symbols);
    entry->parts[1] = cache_adopt_vec(cache, &layout.names);
}

struct symbol_table symbol_table_from(const struct cache_entry *entry)
{
    return (struct symbol_table){(const struct symbol *)entry->parts[0].data,
                                 entry->parts[0].size / sizeof(struct symbol), entry->parts[1]};
}

const struct symbol *symbol_table_at(const struct symbol_table *table, uint64_t addr)
{
    size_t after = precip_upper_bound(table->items, table->len, start, addr);
    const struct symbol *symbol = after ? &table->items[after - 1] : NULL;
    return symbol && addr - symbol->start < symbol->size ? symbol : NULL;
}
