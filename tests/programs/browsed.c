/*
 * A small program with something for every view to show: a call tree, a slow instruction, a hot field, a second
 * thread, a library call and a name in wide characters. Usage: browsed ROUNDS [THREAD-NAME]; 0 rounds never ends.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATE __attribute__((noinline))

enum { LINKS = 1 << 17, STRIDE = 40503, STEPS = 400000, TEXT_SIZE = 1 << 16 };

struct link {
    char tag;
    long weight;
    char padding[56];
    struct link *next;
};

static struct link links[LINKS];
static char text[TEXT_SIZE];
static volatile long sink, divisor = 7;
static long rounds;

SEPARATE long divide(long value, long by)
{
    for (long i = 0; i < 4 * STEPS; i++)
        value = value / by + 0x1e3779b97f4a7c15; /* the slow line */
    return value;
}

SEPARATE long chase(struct link *link)
{
    for (long i = 0; i < STEPS / 8; i++)
        link = link->next;
    return link->weight;
}

static inline long square_plus(long value, long more)
{
    return value * value + more;
}

SEPARATE long 計算する(long value)
{
    for (long i = 0; i < STEPS; i++)
        value = square_plus(value, i);
    return value;
}

SEPARATE long measure(void)
{
    long total = 0;
    for (long i = 0; i < STEPS / 400; i++)
        total += (long)strlen(text + (sink & 1));
    return total;
}

SEPARATE void one_round(void)
{
    sink = divide(sink, divisor);
    sink = chase(&links[sink & (LINKS - 1)]);
    sink = measure();
}

static void *work_aside(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (long round = 0; round != (rounds ?: -1); round++)
        sink = 計算する(sink) + 計算する(round);
    return NULL;
}

int main(int argc, char **argv)
{
    rounds = argc > 1 ? atol(argv[1]) : 1;
    memset(text, 'x', sizeof(text) - 1);
    for (size_t i = 0; i < LINKS; i++)
        links[i].next = &links[(i * (4 * STRIDE + 1) + 1) % LINKS];
    puts("browsed is running");
    fflush(stdout);
    pthread_t aside;
    pthread_create(&aside, NULL, work_aside, argc > 2 ? argv[2] : "aside");
    for (long round = 0; round != (rounds ?: -1); round++)
        one_round();
    return pthread_join(aside, NULL);
}
