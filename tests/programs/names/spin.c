/* Burns CPU in a named function, most of it in an inlined one. Builds differ by -DSPIN=name. */
#include <stdlib.h>
#include <time.h>

#ifndef SPIN
#define SPIN spin
#endif

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void churn(unsigned long rounds)
{
    for (unsigned long i = 0; i < rounds; i++)
        sink += i * i; /* HOT LINE */
}

static __attribute__((noinline)) void SPIN(clock_t until)
{
    while (clock() < until)
        churn(1000000);
}

int main(int argc, char **argv)
{
    SPIN((argc > 1 ? strtol(argv[1], NULL, 10) : 60) * (CLOCKS_PER_SEC / 1000));
    return 0;
}
