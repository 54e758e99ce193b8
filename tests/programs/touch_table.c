/* Faults in each page of one global array. */
#include <stddef.h>

enum { STEP = 64 << 10, STEPS = 100 };

volatile char table[STEP * STEPS] __attribute__((aligned(STEP))) = {1};

int main(void)
{
    for (size_t i = 0; i < STEPS; i++)
        table[i * STEP + 8] = 2;
    return 0;
}
