/*
 * Works on data structures of many shapes until it is killed, after it has listed the address, size and type of every
 * object in the file "objects".
 */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 24 };

static FILE *objects;
static volatile long sink;
static volatile int how_many = N;

static void *listed(void *object, size_t size, const char *type)
{
    fprintf(objects, "%zu %zu %s\n", (size_t)object, size, type);
    return object;
}

#define NEW(type, count) ((type *)listed(calloc(count, sizeof(type)), (count) * sizeof(type), #type))
#define WORK __attribute__((noinline)) static long

static unsigned draw(void)
{
    static unsigned state;
    return (state = state * 1664525 + 1013904223) >> 12;
}

struct tree {
    int key;
    short height;
    struct tree *left, *right;
};

WORK grow_tree(struct tree *nodes, int count)
{
    struct tree *root = NULL;
    for (struct tree *node = nodes; node < nodes + count; node++) {
        *node = (struct tree){.key = (int)draw()};
        struct tree **place = &root;
        for (; *place; node->height++)
            place = node->key < (*place)->key ? &(*place)->left : &(*place)->right;
        *place = node;
    }
    return nodes[count - 1].height;
}

struct ring {
    struct ring *next, *previous;
};

struct task {
    long deadline;
    struct ring queue;
    struct {
        unsigned ready : 1, priority : 5, tries : 10;
    } state;
};

struct scheduler {
    int ticks;
    struct ring waiting;
};

WORK schedule(struct scheduler *scheduler, struct task *tasks, int count)
{
    struct ring *head = &scheduler->waiting;
    long sum = 0;
    head->next = head->previous = head;
    for (int i = 0; i < count; i++) {
        tasks[i].queue = (struct ring){head, head->previous};
        head->previous = head->previous->next = &tasks[i].queue;
        tasks[i].state.priority = draw();
    }
    for (struct ring *at = head->next; at != head; at = at->next) {
        struct task *task = (struct task *)((char *)at - offsetof(struct task, queue));
        if (task->state.priority > 9)
            task->state.tries++;
        sum += task->deadline++;
        scheduler->ticks++;
    }
    return sum;
}

struct heap {
    int size;
    struct entry {
        long due;
        int id, owner;
        double cost;
    } entries[N + 1];
    int where[N];
    int history[N];
};

WORK fill_heap(struct heap *heap, int count)
{
    for (heap->size = 0; heap->size < count;) {
        int at = ++heap->size;
        struct entry added = {draw(), at - 1, at, at * 0.5};
        for (; at > 1 && heap->entries[at / 2].due > added.due; at /= 2) {
            heap->entries[at] = heap->entries[at / 2];
            heap->where[heap->entries[at].id] = at;
        }
        heap->entries[at] = added;
        heap->history[at - 1]++;
    }
    return heap->entries[1].owner;
}

struct shape {
    enum { CIRCLE, BOX, LABEL } kind;
    int uses;
};

struct circle {
    struct shape shape;
    double radius;
};

struct box {
    struct shape shape;
    int width, height;
};

struct label {
    struct shape shape;
    const char *text;
    size_t length;
};

WORK measure(struct shape **shapes, int count)
{
    long area = 0;
    for (int i = 0; i < count; i++) {
        struct shape *shape = shapes[i];
        shape->uses++;
        if (shape->kind == CIRCLE) {
            area += (long)((struct circle *)shape)->radius;
        } else if (shape->kind == BOX) {
            const struct box *box = (const struct box *)shape;
            area += box->width * box->height;
        } else {
            const struct label *label = (const struct label *)shape;
            for (size_t at = 0; at < label->length; at++)
                area += label->text[at];
        }
    }
    return area;
}

struct body {
    struct vector {
        float x, y, z;
    } position, velocity;
    float mass;
};

static inline void accumulate(struct vector *sum, const struct vector *more, float factor)
{
    sum->x += more->x * factor;
    sum->y += more->y * factor;
    sum->z += more->z * factor;
}

WORK move_bodies(struct body *bodies, double *energies, const int *order, int count)
{
    for (int i = 0; i < count; i++)
        accumulate(&bodies[i].position, &bodies[i].velocity, 0.25F);
    for (int i = 1; i < count; i++)
        energies[i] = bodies[order[i]].mass + bodies[i - 1].velocity.y;
    return (long)energies[1];
}

struct value {
    unsigned char tag;
    union {
        long integer;
        double real;
    };
};

struct machine {
    const struct operation {
        uint8_t code, slot;
        int16_t argument;
    } * program;
    struct value *top;
    struct value locals[4];
};

WORK interpret(struct machine *machine, struct value *stack)
{
    machine->top = stack + 1;
    for (const struct operation *operation = machine->program;; operation++) {
        switch (operation->code) {
        case 0:
            return machine->top[-1].integer;
        case 1:
            *machine->top++ = (struct value){.tag = 1, .integer = operation->argument};
            break;
        case 2:
            machine->top[-1].integer += machine->locals[operation->slot].integer;
            break;
        case 3:
            machine->locals[operation->slot] = machine->top[-1];
            break;
        case 4:
            machine->top[-1].real = operation->argument * 0.5;
            break;
        default:
            machine->locals[operation->slot].tag++;
        }
    }
}

static struct bucket {
    uint32_t hash, hits;
    struct bucket *chained;
} buckets[16];
static short lengths[N];
static struct {
    long lookups;
    int misses[4];
} totals;
static __thread struct cache {
    int last, recent[8];
} cache;

WORK look_up(int count)
{
    for (int i = 0; i < count; i++) {
        uint32_t hash = draw() % 40;
        struct bucket *bucket = &buckets[hash % 16];
        if (bucket->hash != hash && bucket->chained)
            bucket = bucket->chained;
        bucket->hits++;
        lengths[i] = (short)bucket->hash;
        totals.misses[hash % 4] += bucket->hash != hash;
        totals.lookups++;
        cache.recent[hash % 8] = cache.last++;
    }
    return lengths[count / 2] + cache.recent[count % 8];
}

static int by_mass(const void *left, const void *right)
{
    const struct body *a = left, *b = right;
    return (a->mass > b->mass) - (a->mass < b->mass);
}

static struct shape *new_shape(int kind)
{
    struct shape *shape = kind == CIRCLE ? &NEW(struct circle, 1)->shape
                          : kind == BOX  ? &NEW(struct box, 1)->shape
                                         : &NEW(struct label, 1)->shape;
    if ((shape->kind = kind) == LABEL)
        *(struct label *)shape = (struct label){*shape, NEW(char, 8), 5};
    return shape;
}

int main(void)
{
    objects = fopen("objects", "w");
    struct tree *nodes = NEW(struct tree, N);
    struct scheduler *scheduler = NEW(struct scheduler, 1);
    struct task *tasks = NEW(struct task, N);
    struct heap *heap = NEW(struct heap, 1);
    struct shape **shapes = NEW(struct shape *, N);
    struct body *bodies = NEW(struct body, N);
    double *energies = NEW(double, N);
    int *order = NEW(int, N);
    struct machine *machine = NEW(struct machine, 1);
    struct value *stack = NEW(struct value, N);
    struct operation *program = NEW(struct operation, N + 1);
    machine->program = program;
    for (int i = 0; i < N; i++) {
        shapes[i] = new_shape(i % 3);
        order[i] = (int)(draw() % N);
        program[i] = (struct operation){1 + i % 5, i % 4, (int16_t)i};
        buckets[i % 16].chained = i % 2 ? NEW(struct bucket, 1) : NULL;
    }
    listed(buckets, sizeof(buckets), "struct bucket");
    listed(lengths, sizeof(lengths), "short");
    listed(&cache, sizeof(cache), "struct cache");
    fclose(objects);
    for (;;) {
        int count = how_many;
        sink = grow_tree(nodes, count) + schedule(scheduler, tasks, count) + fill_heap(heap, count);
        sink = measure(shapes, count) + move_bodies(bodies, energies, order, count) + interpret(machine, stack);
        sink = look_up(count) + (long)bsearch(&bodies[1], bodies, count, sizeof(*bodies), by_mass);
    }
}
