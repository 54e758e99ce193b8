/* What the loops share: each follows a chain of indexes through one field, so that every step waits for that field. */
#pragma once

#include <stdlib.h>

enum { COUNT = 1 << 18 };

#define LOOP __attribute__((noinline))
#define NEXT(i) (((i)*1664525U + 1013904223U) % COUNT)

/* Makes `place`, an expression in `i`, hold `value`, an expression in `next`. */
#define LINK(place, value)                                                                                             \
    for (unsigned i = 0, next; next = NEXT(i), i < COUNT; i++)                                                         \
    (place) = (value)

static volatile unsigned long sink;

static inline long steps_from(char **argv)
{
    return argv[1] ? strtol(argv[1], NULL, 0) : 0;
}
