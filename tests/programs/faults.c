/* Spends its time in the page faults of one store. */
#include <sys/mman.h>
#include <time.h>

enum { SIZE = 16 << 20, PAGE = 4096 };

__attribute__((noinline)) void touch(volatile char *pages)
{
    for (long at = 0; at < SIZE; at += PAGE)
        pages[at] = 1;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 3) {
        char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED)
            return 1;
        touch(pages);
        munmap(pages, SIZE);
    }
    return 0;
}
