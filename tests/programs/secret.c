/* Works for a moment with a secret at the very top of its stack, and in no register. */
#include <alloca.h>

__attribute__((noinline)) void spin_on_secret(int bytes)
{
    volatile char *top = alloca(bytes);
    for (int i = 0; i < bytes; i++)
        top[i] = "PASSWORD"[i % 8];
    for (long i = 0; i < 100000000; i++)
        __asm__ volatile("");
}

int main(int argc, char **argv)
{
    (void)argv;
    spin_on_secret(256 * argc);
    return 0;
}
