/* Calls `free`, which the C library's symbols may name `cfree`, beside a more frequent indirect call. */
#include <stdlib.h>

static void nothing(void)
{
}

static void (*volatile hook)(void) = nothing;

int main(void)
{
    for (;;) {
        for (int i = 0; i < 5; i++)
            hook();
        free(malloc(1));
    }
}
