/* A function whose first instruction heads a loop. Its call is a little slow, so that some samples land there. */
#include <time.h>

__asm__(".text\n"
        ".type spin, @function\n"
        ".p2align 6\n"
        "spin: dec %rdi\n"
        "jne spin\n"
        "ret\n"
        ".size spin, . - spin\n"
        "call_slowly: lea spin(%rip), %rax\n"
        "push %rax\n"
        "clflush (%rsp)\n"
        "mfence\n"
        "call *(%rsp)\n"
        "pop %rax\n"
        "ret\n"
        ".type call_slowly, @function\n"
        ".size call_slowly, . - call_slowly\n");
void call_slowly(long rounds);

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        call_slowly(50000);
    return 0;
}
