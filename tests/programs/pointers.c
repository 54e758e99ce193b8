/* Calls through pointers that miss the cache. usage: pointers call|jump. Built with LIBRARY, it is the library. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct line {
    uint64_t (*function)(uint64_t);
    char rest[56];
};

uint64_t callee(uint64_t value);
uint64_t forward(const struct line *line, uint64_t value);

#ifdef LIBRARY

/* A tail jump through memory. */
__asm__(".text; .globl forward; .type forward,@function; forward: mov %rdi,%rax; mov %rsi,%rdi; jmp *(%rax);"
        ".size forward,.-forward");

uint64_t callee(uint64_t value)
{
    return value + 1;
}

#else

enum { LINE_BITS = 22, TURNS = 100000 };

static struct line *lines;

#define LOOP(name, factor, call)                                                                                       \
    __attribute__((noinline)) uint64_t name(uint64_t value)                                                            \
    {                                                                                                                  \
        uint64_t random = value;                                                                                       \
        for (int turn = 0; turn < TURNS; turn++) {                                                                     \
            random = random * UINT64_C(factor) + 1;                                                                    \
            const struct line *line = &lines[random >> (64 - LINE_BITS)];                                              \
            value = call;                                                                                              \
        }                                                                                                              \
        return value;                                                                                                  \
    }

LOOP(never_before, 2862933555777941757, line->function(value))
LOOP(call_often, 6364136223846793005, line->function(value))
LOOP(never_after, 3202034522624059733, line->function(value))
LOOP(jump_often, 6364136223846793005, forward(line, value))

int main(int argc, char **argv)
{
    lines = calloc(1 << LINE_BITS, sizeof(*lines));
    for (size_t i = 0; lines && i < 1 << LINE_BITS; i++)
        lines[i].function = callee;
    uint64_t value = 1;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; lines && argc == 2 && clock() < end;)
        value = strcmp(argv[1], "call") ? jump_often(value) : call_often(value);
    return !value;
}

#endif
