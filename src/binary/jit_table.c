/*
 * The functions' edges cut the address space into stretches, which are the leaves of a segment tree. A function is
 * listed in the few nodes that together cover it, so a lookup searches the lists on one path to the root, however
 * often and however unevenly a region is reused.
 */
#include "binary/jit_table.h"

#define FIRST_FRESH_ADDRESS (UINT64_C(1) << 63)
#define NO_FUNCTION UINT32_MAX

enum { KEPT_ALIGNMENT = 64, MOST_NODES_A_FUNCTION = 128 };

struct edge {
    uint64_t addr;
};

struct placed {
    uint64_t addr;
    uint32_t function;
};

struct jit_table {
    jit_functions functions; /* by time */
    PRECIP_VEC(struct edge) edges;
    uint32_t *list_starts; /* by node; node 1 is the root, and stretch i is node edges.len + i */
    uint32_t *lists;
    uint64_t *addrs;       /* own, by function */
    struct placed *placed; /* in the order of `symbols` */
    struct symbol *symbols;
    PRECIP_VEC(char) names;
};

static int by_addr(const void *a, const void *b)
{
    return PRECIP_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Names lie in the log, so their addresses give the order of its records. */
static int by_time(const void *left, const void *right)
{
    const struct jit_function *a = left, *b = right;
    return a->time_ns != b->time_ns ? PRECIP_COMPARE(a->time_ns, b->time_ns) : PRECIP_COMPARE(a->name, b->name);
}

static void find_edges(struct jit_table *table)
{
    precip_vec_each (function, &table->functions) {
        precip_vec_push(&table->edges, (struct edge){function->run_addr});
        precip_vec_push(&table->edges, (struct edge){function->run_addr + function->size});
    }
    precip_vec_sort(&table->edges, by_addr);
    size_t distinct = 0;
    precip_vec_each (edge, &table->edges)
        if (!distinct || edge->addr != table->edges.items[distinct - 1].addr)
            table->edges.items[distinct++] = *edge;
    table->edges.len = distinct;
}

/* 0 for an address before the first edge. */
static size_t leaf_at(const struct jit_table *table, uint64_t run_addr)
{
    size_t after = precip_upper_bound(table->edges.items, table->edges.len, addr, run_addr);
    return after ? table->edges.len + after - 1 : 0;
}

static size_t covering_nodes(const struct jit_table *table, const struct jit_function *function, size_t *nodes)
{
    size_t count = 0, low = leaf_at(table, function->run_addr),
           high = leaf_at(table, function->run_addr + function->size);
    for (; low < high; low /= 2, high /= 2) {
        if (low % 2)
            nodes[count++] = low++;
        if (high % 2)
            nodes[count++] = --high;
    }
    return count;
}

static void fill_lists(struct jit_table *table)
{
    size_t node_count = 2 * table->edges.len, nodes[MOST_NODES_A_FUNCTION];
    uint32_t *ends = table->list_starts = precip_alloc(node_count + 1, sizeof(*ends));
    precip_vec_each (function, &table->functions)
        for (size_t i = covering_nodes(table, function, nodes); i--;)
            ends[nodes[i]]++;
    for (size_t node = 1; node <= node_count; node++)
        ends[node] += ends[node - 1];
    /* Filling each list from its end leaves its start behind. */
    table->lists = precip_alloc(ends[node_count] + 1, sizeof(*table->lists));
    for (size_t function = table->functions.len; function--;)
        for (size_t i = covering_nodes(table, &table->functions.items[function], nodes); i--;)
            table->lists[--ends[nodes[i]]] = function;
}

/* Which functions were not the first to occupy all of their bytes. The caller frees. */
static bool *find_successors(const struct jit_table *table)
{
    size_t node_count = 2 * table->edges.len, nodes[MOST_NODES_A_FUNCTION];
    precip_autofree uint32_t *first = precip_alloc(node_count + 1, sizeof(*first));
    first[0] = NO_FUNCTION;
    for (size_t node = 1; node < node_count; node++) {
        bool empty = table->list_starts[node] == table->list_starts[node + 1];
        first[node] = MIN(first[node / 2], empty ? NO_FUNCTION : table->lists[table->list_starts[node]]);
    }
    for (size_t node = node_count; node-- > 2;)
        first[node / 2] = MIN(first[node / 2], first[node]);
    bool *is_successor = precip_alloc(table->functions.len + 1, sizeof(*is_successor));
    for (size_t function = 0; function < table->functions.len; function++)
        for (size_t i = covering_nodes(table, &table->functions.items[function], nodes); i--;)
            is_successor[function] |= first[nodes[i]] < function;
    return is_successor;
}

static void place_functions(struct jit_table *table)
{
    precip_autofree bool *is_successor = find_successors(table);
    uint64_t fresh = FIRST_FRESH_ADDRESS;
    table->addrs = precip_alloc(table->functions.len + 1, sizeof(*table->addrs));
    table->placed = precip_alloc(table->functions.len + 1, sizeof(*table->placed));
    for (size_t i = 0; i < table->functions.len; i++) {
        const struct jit_function *function = &table->functions.items[i];
        table->addrs[i] = is_successor[i] ? fresh + function->run_addr % KEPT_ALIGNMENT : function->run_addr;
        if (is_successor[i])
            fresh = roundup(table->addrs[i] + function->size + 1, KEPT_ALIGNMENT);
        table->placed[i] = (struct placed){table->addrs[i], i};
    }
    qsort(table->placed, table->functions.len, sizeof(*table->placed), by_addr);
}

/* Moved code shares its name with the original, so the pool grows no faster than the log. */
static void make_symbols(struct jit_table *table)
{
    precip_automap(struct {
        const char *key;
        uint32_t offset;
    }) pooled = {0};
    table->symbols = precip_alloc(table->functions.len + 1, sizeof(*table->symbols));
    for (size_t i = 0; i < table->functions.len; i++) {
        const struct jit_function *function = &table->functions.items[table->placed[i].function];
        bool is_new;
        __auto_type name = precip_map_put(&pooled, function->name, &is_new);
        if (is_new) {
            name->offset = function->name_size ? table->names.len : SYMBOL_UNNAMED;
            precip_vec_append(&table->names, function->name, function->name_size);
            precip_vec_push(&table->names, '\0');
        }
        table->symbols[i] = (struct symbol){table->placed[i].addr, function->size, name->offset};
    }
}

struct jit_table *jit_table_new(jit_functions *functions)
{
    struct jit_table *table = precip_new(struct jit_table);
    table->functions = *functions;
    *functions = (jit_functions){0};
    precip_vec_sort(&table->functions, by_time);
    find_edges(table);
    fill_lists(table);
    place_functions(table);
    make_symbols(table);
    return table;
}

void jit_table_free(struct jit_table *table)
{
    if (!table)
        return;
    precip_vec_fini(&table->functions);
    precip_vec_fini(&table->edges);
    precip_vec_fini(&table->names);
    free(table->list_starts);
    free(table->lists);
    free(table->addrs);
    free(table->placed);
    free(table->symbols);
    free(table);
}

struct symbol_table jit_table_symbols(const struct jit_table *table)
{
    return (struct symbol_table){
        table->symbols, table->functions.len, {(const uint8_t *)table->names.items, table->names.len}};
}

bool jit_table_resolve(const struct jit_table *table, uint64_t run_addr, uint64_t time_ns, uint64_t *addr)
{
    int64_t latest = -1;
    uint32_t earliest = NO_FUNCTION;
    for (size_t node = leaf_at(table, run_addr); node; node /= 2) {
        const uint32_t *list = table->lists + table->list_starts[node];
        size_t low = 0, high = table->list_starts[node + 1] - table->list_starts[node];
        if (high)
            earliest = MIN(earliest, list[0]);
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (table->functions.items[list[middle]].time_ns <= time_ns)
                low = middle + 1;
            else
                high = middle;
        }
        if (low)
            latest = MAX(latest, list[low - 1]);
    }
    if (earliest == NO_FUNCTION)
        return false;
    size_t function = latest < 0 ? earliest : latest;
    *addr = table->addrs[function] + (run_addr - table->functions.items[function].run_addr);
    return true;
}

const struct jit_function *jit_table_function_at(const struct jit_table *table, uint64_t addr, uint64_t *offset)
{
    struct symbol_table symbols = jit_table_symbols(table);
    const struct symbol *symbol = symbol_table_at(&symbols, addr);
    if (!symbol)
        return NULL;
    *offset = addr - symbol->start;
    return &table->functions.items[table->placed[symbol - table->symbols].function];
}
