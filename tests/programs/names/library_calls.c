/* Loops over short library calls: through the PLT, or with an argument into the vdso. */
#include <string.h>
#include <time.h>

static const char *volatile text = "";
static volatile size_t sink;

static __attribute__((noinline)) void measure(void)
{
    for (int i = 0; i < 1000000; i++)
        sink += strlen(text);
}

static __attribute__((noinline)) void tell_time(void)
{
    struct timespec now;
    for (int i = 0; i < 100000; i++)
        sink += clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        (argc > 1 ? tell_time : measure)();
    return 0;
}
