/*
 * Runs the loops that tests/e2e/stall_loops.py writes, each for the same CPU time. usage: stalls MILLISECONDS
 * Prints a line for each: its name, and the addresses of its start, its culprit and its end.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { LINES = 1 << 22, TURNS = 2000 };

/** One cache line of a random cycle through more memory than any cache holds. */
struct line {
    struct line *next;
    void (*function)(void);
    char rest[48];
};

struct state {
    struct line *at;
    uint64_t random;
    struct line *lines;
    char scratch[1 << 14];
};

struct loop {
    void (*run)(struct state *state, long turns);
    void (*target)(void); /* where the loop's indirect jump or call goes */
    const char *name;
    const void *culprit, *end;
};

extern const struct loop loops[];

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    static struct state state = {.random = 0x2545f4914f6cdd1d};
    size_t size = LINES * sizeof(struct line);
    struct line *lines = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (argc != 2 || lines == MAP_FAILED)
        return 2;
    for (size_t i = 0; i < LINES; i++)
        lines[i].next = &lines[(i * 1664525 + 1013904223) % LINES];
    state.at = state.lines = lines;
    for (const struct loop *loop = loops; loop->run; loop++) {
        for (size_t i = 0; loop->target && i < LINES; i++)
            lines[i].function = loop->target;
        for (double end = cpu_ms() + strtod(argv[1], NULL); cpu_ms() < end;)
            loop->run(&state, TURNS);
        printf("%s %p %p %p\n", loop->name, (void *)loop->run, loop->culprit, loop->end);
    }
    return 0;
}
