/* A loop whose time goes to one division. usage: idiv [MILLIONS OF TURNS] */
#include <stdlib.h>

int main(int argc, char **argv)
{
    unsigned long a = 1, sum = 0, b = 7, turns = (argc > 1 ? strtoul(argv[1], NULL, 10) : 50) * 1000000;
    for (unsigned long i = 0; i < turns; i++) {
        __asm__ volatile("xor %%rdx,%%rdx; idivq %2; add %%rax,%1; nop; nop; nop"
                         : "+a"(a), "+r"(sum)
                         : "r"(b)
                         : "rdx", "cc");
        a += 0x9e3779b97f4a7c15;
    }
    return 0;
}
