/*
 * Work in known proportions along known call paths:
 *   main > heavy > churn   3 parts     main > light > churn   1 part     main > descend (x20) > grind   2 parts
 * The arguments scale all of it, and grind alone, in percent.
 */
#include <stdlib.h>

#define FRAME __attribute__((noinline))
/* Keeps a call from becoming a jump. */
#define AFTER_CALL() __asm__ volatile("")

enum { PART = 900000, ROUNDS = 40 };

static volatile unsigned long sink;

__attribute__((always_inline)) static inline unsigned long mix(unsigned long value)
{
    return (value ^ value >> 7) * 0x9e3779b97f4a7c15;
}

FRAME void churn(long count)
{
    unsigned long value = sink;
    for (long i = 0; i < count; i++)
        value = mix(value + i);
    sink = value;
}

FRAME void grind(long count)
{
    unsigned long value = sink + 1;
    for (long i = 0; i < count; i++)
        value = mix(value - i);
    sink = value;
}

FRAME void heavy(void)
{
    churn(3L * PART);
    AFTER_CALL();
}

FRAME void light(void)
{
    churn(PART);
    AFTER_CALL();
}

FRAME void descend(int depth, long count)
{
    if (depth > 1)
        descend(depth - 1, count);
    else
        grind(count);
    AFTER_CALL();
}

int main(int argc, char **argv)
{
    long all = argc > 1 ? strtol(argv[1], NULL, 10) : 100, grinding = argc > 2 ? strtol(argv[2], NULL, 10) : 100;
    for (long round = 0; round < ROUNDS * all / 100; round++) {
        heavy();
        light();
        descend(20, 2L * PART * grinding / 100);
    }
    return 0;
}
