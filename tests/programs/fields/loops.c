/* Loops that each stall on one known field. usage: loops STEPS */
#include "chase.h"

struct node {
    long before[3];
    struct node *next;
    long after[4];
};

LOOP static long by_pointer(const struct node *node, long steps)
{
    while (steps--)
        node = node->next;
    return node->after[0];
}

struct item {
    int weight;
    unsigned link;
    char label[32];
};

LOOP static long by_index(const struct item *items, long steps)
{
    unsigned i = 0;
    while (steps--)
        i = items[i].link;
    return i;
}

struct order {
    long id;
    struct limit {
        long quantity, price;
    } limit;
    char note[32];
};

LOOP static long nested(const struct order *orders, long steps)
{
    long i = 0;
    while (steps--)
        i = orders[i].limit.price;
    return i;
}

struct cell {
    long tag;
    union {
        double real;
        struct cell *pointer;
        int small;
    } as;
    long spare[6];
};

LOOP static long in_union(const struct cell *cell, long steps)
{
    long sum = 0;
    while (steps--) {
        cell = cell->as.pointer;
        sum ^= (long)cell->as.pointer;
    }
    return sum;
}

struct packed {
    long key;
    unsigned colour : 3, successor : 20, marks : 9;
    long spare[6];
};

LOOP static long in_bits(const struct packed *all, long steps)
{
    unsigned i = 0;
    while (steps--)
        i = all[i].successor;
    return i;
}

struct table {
    long count;
    struct slot {
        long hash, chain, spare[4];
    } slots[];
};

LOOP static long flexible(const struct table *table, long steps)
{
    long i = 0;
    while (steps--)
        i = table->slots[i].chain;
    return i;
}

typedef struct {
    float x, y, z;
    unsigned neighbour;
    float spare[12];
} particle;
typedef const particle *particle_list;

LOOP static long by_typedef(particle_list list, long steps)
{
    unsigned i = 0;
    while (steps--)
        i = list[i].neighbour;
    return i;
}

struct account {
    long balance, referrer, spare[5];
} accounts[COUNT];

LOOP static long in_global(long steps)
{
    long i = 0;
    while (steps--)
        i = accounts[i].referrer;
    return i;
}

static __thread struct visit {
    long when, then, spare[2];
} visits[COUNT];

LOOP static long in_thread_local(long steps)
{
    long i = 0;
    while (steps--)
        i = visits[i].then;
    return i;
}

struct frame {
    int depth, parent, spare[5];
};

LOOP static long on_stack(long steps)
{
    struct frame frames[COUNT];
    LINK(frames[i].parent, next);
    int at = 0;
    for (steps *= 2; steps--;)
        at = frames[at].parent;
    return at;
}

struct graph {
    long size;
    struct edge {
        long cost, spare[5], to;
    } * edges;
};

static inline long follow(const struct edge *edge)
{
    return edge->to;
}

LOOP static long inlined(const struct graph *graph, long steps)
{
    long i = 0;
    while (steps--)
        i = follow(&graph->edges[i]);
    return i;
}

LOOP static long after_cast(void *opaque, long steps)
{
    const struct item *items = opaque;
    unsigned i = 0;
    while (steps--)
        i = items[i].link;
    return i + 1;
}

static struct order *volatile book;

LOOP static struct order *find_book(void)
{
    return book;
}

LOOP static long after_call(long steps)
{
    const struct order *orders = find_book();
    long i = 0;
    while (steps--)
        i = orders[i].id;
    return i;
}

struct counter {
    long owner;
    _Atomic long hits;
};

LOOP static long atomically(struct counter *counter, long steps)
{
    for (steps *= 4; steps--;)
        counter->hits += 3;
    return counter->owner;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    long steps = steps_from(argv);
    void *memory = calloc(COUNT + 1, sizeof(struct node));
    struct node *nodes = memory;
    LINK(nodes[i].next, &nodes[next]);
    sink = by_pointer(nodes, steps);
    LINK(((struct item *)memory)[i].link, next);
    sink = by_index(memory, steps);
    sink = after_cast(memory, steps);
    LINK(((struct order *)memory)[i].limit.price, ((struct order *)memory)[i].id = next);
    sink = nested(memory, steps);
    book = memory;
    sink = after_call(steps);
    LINK(((struct cell *)memory)[i].as.pointer, (struct cell *)memory + next);
    sink = in_union(memory, steps);
    LINK(((struct packed *)memory)[i].successor, next);
    sink = in_bits(memory, steps);
    LINK(((struct table *)memory)->slots[i].chain, next);
    sink = flexible(memory, steps);
    LINK(((particle *)memory)[i].neighbour, next);
    sink = by_typedef(memory, steps);
    LINK(accounts[i].referrer, next);
    sink = in_global(steps);
    LINK(visits[i].then, next);
    sink = in_thread_local(steps);
    sink = on_stack(steps);
    static struct graph graph;
    graph.edges = memory;
    LINK(graph.edges[i].to, next);
    sink = inlined(&graph, steps);
    sink = atomically(memory, steps);
    free(memory);
    return 0;
}
